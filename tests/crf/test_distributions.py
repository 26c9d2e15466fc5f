import math
from collections import Counter

import numpy as np
import pytest
import torch
from pytest import approx

from alner.corpus import Span, Tagset
from alner.crf import Chain, Independent
from tests.crf.enumeration import Enumeration

LENGTHS = [3, 1, 5, 2, 4]
BACKENDS = ["numba", "torch"]


def scores(lengths, tags, scale=1.0, legal=None, seed=0, transition_scale=None):
    generator = torch.Generator().manual_seed(seed)
    emissions = torch.randn(sum(lengths), tags, generator=generator, dtype=torch.float64) * scale
    table = torch.randn(tags + 1, tags + 1, generator=generator, dtype=torch.float64) * (transition_scale or scale)
    if legal is not None:
        table[~torch.from_numpy(legal)] = -math.inf
    return emissions, table[:-1, :-1].clone(), table[-1, :-1].clone(), table[:-1, -1].clone()


CASES = {
    "plain": scores(LENGTHS, 3),
    "one tag": scores(LENGTHS, 1),
    "IOB2": scores(LENGTHS, 3, legal=Tagset(("X",), "IOB2").legal),
    "BIOES": scores(LENGTHS, 5, 3.0, legal=Tagset(("X",), "BIOES").legal),
    "near underflow": scores(LENGTHS, 5, 120.0, legal=Tagset(("X",), "BIOES").legal, transition_scale=20.0),
    "extreme emissions": scores(LENGTHS, 5, 1e4, legal=Tagset(("X",), "BIOES").legal, transition_scale=1.0),
    "all extreme": scores(LENGTHS, 3, 1e4, legal=Tagset(("X",), "IOB2").legal),
}


@pytest.fixture(scope="module", params=[(case, kind) for case in CASES for kind in [*BACKENDS, "independent"]], ids=str)
def pair(request):
    """A distribution, and the enumeration of each of its sentences."""
    case, kind = request.param
    emissions, *table = CASES[case]
    if kind == "independent":
        table = [torch.zeros_like(part) for part in table]
    built = Independent(emissions, LENGTHS) if kind == "independent" else Chain(emissions, LENGTHS, *table, kind)
    return built, [Enumeration(part.tolist(), *(t.tolist() for t in table)) for part in emissions.split(LENGTHS)]


def by_sentence(values):
    return [part.tolist() for part in values.split(LENGTHS)]


def some_allowed(shape, seed=1):
    allowed = torch.rand(shape, generator=torch.Generator().manual_seed(seed)) < 0.6
    allowed[:, 0] = True
    return allowed


def test_log_partition(pair):
    assert pair[0].log_partition().tolist() == approx([truth.log_z for truth in pair[1]])


def test_marginals(pair):
    expected = np.concatenate([truth.marginals() for truth in pair[1]])
    assert pair[0].marginals().numpy() == approx(expected, abs=1e-9)


def test_entropy(pair):
    assert pair[0].entropy().tolist() == approx([truth.entropy() for truth in pair[1]], abs=1e-6)


def test_best_path_and_its_probability(pair):
    distribution, truths = pair
    path = distribution.best_path()
    assert by_sentence(path) == [list(truth.ranked()[0]) for truth in truths]
    assert distribution.log_prob(path).tolist() == approx([max(truth.log_p.values()) for truth in truths], abs=1e-9)


@pytest.mark.parametrize("k", [1, 2, 7])
def test_top_k(pair, k):
    paths, log_probs = pair[0].top_k(k)
    for rank in range(k):
        for path, log_p, truth in zip(by_sentence(paths[rank]), log_probs[rank].tolist(), pair[1], strict=True):
            if rank < len(truth.log_p):
                assert tuple(path) == truth.ranked()[rank]
                assert log_p == approx(truth.log_p[tuple(path)], abs=1e-8)
            else:
                assert log_p == -math.inf


def test_constrained_likelihood_and_decoding(pair):
    distribution, truths = pair
    allowed = some_allowed(distribution.emissions.shape)
    masses = [truth.log_mass(rows) for truth, rows in zip(truths, by_sentence(allowed), strict=True)]
    assert distribution.log_likelihood(allowed).tolist() == approx(masses, abs=1e-8)
    decoded = by_sentence(distribution.constrain(allowed).best_path())
    for path, truth, rows in zip(decoded, truths, by_sentence(allowed), strict=True):
        assert tuple(path) == next(p for p in truth.ranked() if all(row[y] for row, y in zip(rows, p, strict=True)))


def test_span_probability(pair):
    distribution, truths = pair
    firsts, patterns, expected = [], [], []
    for offset, truth in zip(distribution.offsets, truths, strict=False):
        for first in range(truth.length):
            for size in (1, 2, 3):
                firsts.append(offset + first)
                patterns.append(some_allowed((size, truth.tags), seed=len(firsts)).numpy())
                expected.append(math.exp(truth.log_mass(patterns[-1], first)))
    assert distribution.span_probability(firsts, patterns).tolist() == approx(expected, abs=1e-8)


def test_samples_are_legal_and_follow_the_distribution(pair):
    samples = pair[0].sample(4000, np.random.default_rng(0))
    for drawn, truth in zip(samples.split(LENGTHS, dim=1), pair[1], strict=True):
        counts = Counter(map(tuple, drawn.tolist()))
        assert counts.keys() <= truth.log_p.keys()
        assert max(abs(counts[path] / 4000 - math.exp(log_p)) for path, log_p in truth.log_p.items()) < 0.03


@pytest.mark.parametrize("scheme", ["IOB2", "BIOES"])
def test_an_entitys_probability_is_that_of_exactly_its_span(scheme):
    tagset = Tagset(("X",), scheme)
    emissions, *table = scores([4], len(tagset), legal=tagset.legal)
    truth = Enumeration(emissions.tolist(), *(part.tolist() for part in table))
    for span in [Span(0, 1, "X"), Span(1, 3, "X"), Span(2, 4, "X")]:
        holding = [p for p in truth.log_p if span in tagset.spans(np.array(p), np.array([0, 4]))[0]]
        found = Chain(emissions, [4], *table).span_probability(
            [span.start], [tagset.pattern(span.end - span.start, "X")]
        )
        assert found.item() == approx(sum(math.exp(truth.log_p[path]) for path in holding))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("case", ["plain", "BIOES", "near underflow", "extreme emissions"])
@pytest.mark.parametrize("labels", ["none", "partial", "full"])
def test_gradients(backend, case, labels):
    inputs = [tensor.clone().requires_grad_() for tensor in CASES[case]]
    allowed = some_allowed(inputs[0].shape)
    if labels == "full":
        path = Chain(inputs[0], LENGTHS, *inputs[1:]).constrain(allowed).best_path()
        allowed = torch.nn.functional.one_hot(path, allowed.shape[1]).bool()

    def value(emissions, *table):
        chain = Chain(emissions, LENGTHS, *table, backend)
        return chain.log_partition() if labels == "none" else chain.log_likelihood(allowed)

    assert torch.autograd.gradcheck(value, inputs, eps=1e-5, atol=1e-4, fast_mode=backend == "torch")


@pytest.mark.parametrize("backend", BACKENDS)
def test_labels_that_no_legal_path_fits_have_no_probability(backend):
    emissions, *table = scores([2, 2], 3, legal=Tagset(("X",), "IOB2").legal)
    chain = Chain(emissions, [2, 2], *table, backend)
    assert chain.log_prob(torch.tensor([0, 2, 1, 2])).isinf().tolist() == [True, False]
    allowed = torch.tensor([[1, 0, 0], [0, 0, 1], [0, 0, 1], [1, 1, 1]]).bool()
    assert chain.log_likelihood(allowed).tolist() == [-math.inf, -math.inf]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_start_far_below_underflow_can_still_win(backend):
    """B-X trails O by 800, and the 100 tokens after it pay that back only to a path through it."""
    emissions = torch.tensor([[0.0, -800.0, 0.0]] + [[0.0, -900.0, 10.0]] * 100, dtype=torch.float64)
    _, *table = scores([1], 3, 0.0, legal=Tagset(("X",), "IOB2").legal)
    chain = Chain(emissions, [101], *table, backend)
    assert chain.marginals()[0, 1].item() == approx(1.0)
    assert chain.log_partition().item() == approx(200, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1.0, 300.0])
def test_back_ends_agree_on_5000_tokens(scale):
    lengths = [5000, 1, 17]
    emissions, *table = scores(lengths, 5, scale, legal=Tagset(("X",), "BIOES").legal, transition_scale=1.0)
    compiled, plain = (Chain(emissions, lengths, *table, backend) for backend in BACKENDS)
    for quantity in ("log_partition", "marginals", "best_path"):
        torch.testing.assert_close(getattr(compiled, quantity)(), getattr(plain, quantity)())
    torch.testing.assert_close(compiled.entropy(), plain.entropy(), rtol=0, atol=0.01)
    torch.testing.assert_close(compiled.top_k(2).log_probs, plain.top_k(2).log_probs, rtol=0, atol=1e-6)
    single = Chain(emissions.float(), lengths, *(part.float() for part in table), "torch")
    torch.testing.assert_close(single.marginals().double(), compiled.marginals(), rtol=0, atol=1e-3)


def test_the_number_of_threads_changes_no_bit(on_threads):
    lengths = list(range(1, 60))
    emissions, *table = scores(lengths, 9)
    one, two = (on_threads(n, Chain(emissions, lengths, *table).marginals) for n in (1, 2))
    assert torch.equal(one, two)


@pytest.mark.parametrize("lengths", [[2, 2], [3, 0], [4]])
def test_lengths_must_fit_the_emissions(lengths):
    with pytest.raises(ValueError, match="lengths add up"):
        Chain(torch.zeros(3, 2), lengths, torch.zeros(2, 2))
