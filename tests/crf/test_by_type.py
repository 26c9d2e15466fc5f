import itertools

import numpy as np
import pytest
import torch

from alner.corpus import Span, Tagset, Words
from alner.crf import Chain, by_type
from alner.crf.tying import Tying
from alner.taggers import Example, Examples, FeatureCRF
from alner.taggers.linear import products
from alner.taggers.linear.loss import LinearLoss
from alner.taggers.linear.many_types import TiedChain, TiedLoss
from alner.taggers.linear.model import LinearModel

TYPES = tuple("ABCDEFGHI")


def test_marginals_equal_those_of_enumeration():
    rng, tagset, tying = np.random.default_rng(0), Tagset(TYPES[:3]), Tying(3)
    table, scores = tying.tied(rng.normal(size=(14, 14))), rng.normal(size=(4, 7)).astype(np.float32)
    expected = np.zeros((4, 13))
    for first, last in ((0, 1), (1, 4)):
        for path in itertools.product(range(13), repeat=last - first):
            steps = list(itertools.pairwise([13, *path, 13]))
            if all(tagset.legal[step] for step in steps):
                parts = ((t, (tag - 1) // 4, 3 + (tag - 1) % 4) for t, tag in enumerate(path, first) if tag)
                emitted = sum(float(scores[t, label]) + float(scores[t, role]) for t, label, role in parts)
                expected[range(first, last), path] += np.exp(emitted + sum(table[step] for step in steps))
    found = by_type.marginals(scores, np.array([0, 1, 4]), tying.phi(table))
    np.testing.assert_allclose(found, expected / expected.sum(1, keepdims=True), atol=1e-6)


def test_tying_is_an_orthogonal_projection():
    (one, other), tying = np.random.default_rng(0).normal(size=(2, 22, 22)), Tying(5)
    np.testing.assert_allclose(tying.tied(tying.tied(one)), tying.tied(one), atol=1e-12)
    assert ((one - tying.tied(one)) * tying.tied(other)).sum() == pytest.approx(0, abs=1e-9)
    assert tying.phi(one) is None


@pytest.fixture(scope="module")
def examples():
    """Whole and partial ones, with weights, and with entities side by side."""
    rng, items = np.random.default_rng(0), []
    for number in range(60):
        labels = rng.choice(TYPES, 3).tolist()
        words = ["so", f"{labels[0]}a", "x", f"{labels[1]}b", "and", f"{labels[2]}c"][: 4 + number % 3]
        spans = [Span(*span) for span in zip((1, 3, 5), (3, 4, 6), labels, strict=True) if span[1] <= len(words)]
        asked = np.arange(len(words)) >= number % 4 // 3
        items.append(Example(words, spans, asked, None if number % 5 else frozenset(labels), 1 + number % 2 / 2))
    return Examples(items)


@pytest.mark.parametrize("spread", [1, 200], ids=["by probabilities", "too far apart for those"])
def test_the_tied_loss_is_the_plain_one_on_tied_weights(examples, spread):
    tagset, words, tying, nothing = Tagset(TYPES), examples.words, Tying(len(TYPES)), np.zeros(0, np.float32)
    features = np.arange(len(words.vocabulary))
    model = LinearModel(tagset, features, nothing, nothing)
    given = model, words, features[:, None], np.empty((words.size, 0), np.uint16), examples.allowed(tagset), 0.4, 0.7
    flat = np.random.default_rng(0).normal(size=len(model.zeros())).astype(np.float32)
    model.view(flat).sparse[:] *= spread
    model.view(flat).transitions[:] = tying.tied(model.view(flat).transitions)
    (tied, gradient), (plain, expected) = (kind(*given, examples.weights)(flat) for kind in (TiedLoss, LinearLoss))
    model.view(expected).transitions[:] = tying.tied(model.view(expected).transitions)
    assert tied == pytest.approx(plain, rel=1e-6)
    np.testing.assert_allclose(gradient, expected, atol=1e-3)


def test_a_fit_with_many_types_is_tied_whatever_the_threads_and_a_full_table_stays_whole(examples, on_threads):
    def fitted():
        (tagger := FeatureCRF()).fit(examples, np.random.default_rng(0))
        return tagger

    one, two = (on_threads(count, fitted) for count in (1, 2))
    assert all(np.array_equal(weights, two.weights()[name]) for name, weights in one.weights().items())
    posterior = one.posterior(Words.of([["so", "Ca", "x", "Hb"]]))
    assert isinstance(posterior, TiedChain)
    torch.testing.assert_close(posterior.marginals(), Chain.marginals(posterior), atol=1e-5, rtol=0)
    assert one.predict(["so Ca x Hb"]) == [[(3, 7, "C"), (8, 10, "H")]]
    one.weights()["transitions"][4, 5] += 1
    assert type(one.posterior(examples.words)) is Chain


def test_dense_products_with_many_parts():
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(999, 20)).astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    weights, scores = rng.normal(size=(14, 20)).astype(np.float32), np.zeros((999, 14), np.float32)
    products.add_dense_scores(vectors, weights, scores)
    np.testing.assert_allclose(scores, products.widened(vectors) @ weights.T, atol=1e-4)
    scores[np.abs(scores) < 3] = 0
    expected = scores.T @ products.widened(vectors)
    np.testing.assert_allclose(products.dense_gradients(vectors, scores).sum(0), expected, atol=0.01)
