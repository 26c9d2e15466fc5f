import pytest
import torch
import torchcrf
from torch.testing import assert_close

from alner.corpus import Tagset
from alner.crf import CRF


def batch(tags=5, lengths=(6, 1, 4, 6)):
    torch.manual_seed(0)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return torch.randn(*mask.shape, tags), torch.randint(tags, mask.shape), mask


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "token_mean"])
@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.filterwarnings("ignore:where received a uint8")
def test_equals_pytorch_crf(backend, batch_first, reduction, masked):
    emissions, tags, mask = (x if batch_first else x.transpose(0, 1) for x in batch())
    mask = mask if masked else None
    theirs, ours = torchcrf.CRF(5, batch_first), CRF(5, batch_first, backend=backend)
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours.load_state_dict(theirs.state_dict())
    results = []
    for layer in (theirs, ours):
        leaf = emissions.clone().requires_grad_()
        value = layer(leaf, tags, mask, reduction)
        (value * torch.arange(1, value.numel() + 1)).sum().backward()
        results.append([value, leaf.grad, *(parameter.grad for parameter in layer.parameters())])
    assert isinstance(ours, torchcrf.CRF)
    assert_close(results[1], results[0], rtol=1e-4, atol=1e-4)
    assert ours.decode(emissions, mask) == theirs.decode(emissions, mask)


def test_a_hole_in_the_mask_is_skipped():
    emissions, tags, _ = batch(lengths=(5,))
    mask = torch.tensor([[False, True, False, True, True]])
    layer = CRF(5, batch_first=True)
    assert_close(layer(emissions, tags.masked_fill(~mask, 99), mask), layer(emissions[mask][None], tags[mask][None]))
    assert layer.decode(emissions, mask) == layer.decode(emissions[mask][None])


def test_an_unlabelled_token_is_summed_out():
    emissions, tags, _ = batch(lengths=(3,))
    layer = CRF(5, batch_first=True)
    each = torch.stack([layer(emissions, tags.index_fill(1, torch.tensor(1), tag)) for tag in range(5)])
    assert_close(layer(emissions, tags.index_fill(1, torch.tensor(1), -100)), each.logsumexp(0))
    allowed = torch.nn.functional.one_hot(tags, 5).bool()
    allowed[0, 1] = torch.tensor([True, True, False, False, False])
    assert_close(layer(emissions, allowed), each[:2].logsumexp(0))


@pytest.mark.parametrize("backend", ["numba", "torch"])
def test_legal_transitions_hold_in_decoding_and_in_the_likelihood(backend):
    layer = CRF(3, batch_first=True, legal=Tagset(("X",), "IOB2").legal, backend=backend)
    emissions = torch.tensor([[[0.0, -1.0, 50.0]]])
    assert layer.decode(emissions) == [[0]]
    values = torch.stack([layer(emissions, torch.tensor([[tag]])) for tag in (0, 1)])
    assert_close(values.exp().sum(), torch.tensor(1.0))
    layer(emissions.repeat(1, 2, 1), torch.tensor([[1, 2]])).backward()
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())
    assert layer.state_dict().keys() == torchcrf.CRF(3).state_dict().keys()


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_is_summed_in_float32(backend, dtype):
    emissions, tags, mask = batch()
    half, layer = emissions.to(dtype).requires_grad_(), CRF(5, batch_first=True, backend=backend)
    value = layer(half, tags, mask)
    value.backward()
    assert_close(value, layer(half.float(), tags, mask))
    assert half.grad.dtype == dtype


def test_bad_arguments_are_named():
    emissions, tags, mask = batch()
    layer = CRF(5, batch_first=True)
    for arguments, message in [
        ((emissions[0], tags), "3 axes"),
        ((emissions, tags[:2]), "Tags must have the shape"),
        ((emissions, tags + 5), "between 0 and 4"),
        ((emissions, tags, mask[:2]), "mask must have"),
        ((emissions, tags, mask & False), "no sentence may be empty"),
        ((emissions, tags, mask, "median"), "token_mean"),
    ]:
        with pytest.raises(ValueError, match=message):
            layer(*arguments)
