import numpy as np
import pytest
import torch
from pytest import approx

from alner import Corpus, evaluate, registry
from alner.corpus import Span
from alner.crf import Chain
from alner.taggers import Example, Examples
from alner.taggers.features import ABSENT, WIDTH, WordFeatures, rows_of
from alner.taggers.linear import products
from alner.taggers.linear.lbfgs import minimise
from alner.taggers.linear.loss import LinearLoss
from alner.taggers.linear.model import LinearModel
from tests.taggers.samples import CITIES, corpus_of, fit


def test_the_loss_and_its_gradient_equal_those_of_plain_torch():
    rng = np.random.default_rng(0)
    examples = Examples(
        [
            Example(["in", "New", "York", "now", "IL-2"], [Span(1, 3, "X"), Span(4, 5, "Y")], np.ones(5, bool)),
            Example(["York"], [], np.ones(1, bool), known=frozenset({"Y"})),
            Example(["now", "in", "Oslo"], [Span(2, 3, "X")], np.array([True, False, True])),
        ]
        * 9
    )
    words, tagset = examples.words, examples.tagset("BIOES")
    allowed, keys = examples.allowed(tagset), WordFeatures("en").keys(words.vocabulary)
    model = LinearModel(tagset, np.unique(keys[keys != ABSENT]), *rng.random((2, 11), dtype=np.float32))
    features, vectors = (
        rows_of(keys, model.features),
        torch.from_numpy(rng.normal(size=(len(words.ids), 11))).bfloat16(),
    )
    flat = rng.normal(0, 0.2, len(model.zeros())).astype(np.float32)
    value, gradient = LinearLoss(model, words, features, vectors.view(torch.uint16).numpy(), allowed, 0.5, 1.5)(flat)

    weights = torch.tensor(flat, dtype=torch.float64, requires_grad=True)
    sparse, dense, table = model.view(weights)
    parts = ((vectors.double() - torch.from_numpy(model.mean)) * torch.from_numpy(model.scale)) @ dense.T
    for first, last in zip(words.offsets, words.offsets[1:], strict=False):
        for t in range(first, last):
            for place, u in enumerate((t - 1, t, t + 1)):
                if first <= u < last:
                    rows = features[words.ids[u]]
                    parts[t] += sparse[rows[rows >= 0]].sum(0).view(3, -1)[place]
    mixing = [[part in (f"type {label}", f"role {role}") for role, label in tagset.tags] for part in model.parts]
    emissions = parts @ torch.tensor(mixing).double()
    emissions[:, 0] += 1.5 * torch.from_numpy(~allowed[:, 0])
    table = table.masked_fill(~torch.from_numpy(tagset.legal), -torch.inf)
    chain = Chain(emissions, words.lengths, table[:-1, :-1], table[-1, :-1], table[:-1, -1], "torch")
    expected = 0.25 * weights.square().sum() - chain.log_likelihood(torch.from_numpy(allowed)).sum()
    expected.backward()
    assert value == approx(expected.item(), rel=1e-5)
    assert gradient == approx(weights.grad.numpy(), abs=2e-3)


def test_mean_and_deviation_of_bfloat16():
    vectors = (torch.randn(50, 7, generator=torch.Generator().manual_seed(0)) + 3).bfloat16()
    mean, deviation = products.mean_and_deviation(vectors.view(torch.uint16).numpy())
    assert mean == approx(vectors.double().mean(0).numpy())
    assert deviation == approx(vectors.double().std(0, correction=0).numpy())


def test_lbfgs_crosses_a_curved_valley():
    def rosenbrock(point):
        x, y = point.astype(float)
        gradient = [-2 * (1 - x) - 400 * x * (y - x * x), 200 * (y - x * x)]
        return (1 - x) ** 2 + 100 * (y - x * x) ** 2, np.array(gradient, dtype=np.float32)

    assert minimise(rosenbrock, np.zeros(2, np.float32), np.ones(2, np.float32), 0, 200) == approx([1, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("language", "word", "some"),
    [
        ("en", "IL2", {"shape=AA0", "short_shape=A0", "all_capitals", "letters_and_digits"}),
        ("en", "Running", {"stem=run", "prefix=run", "suffix=ing", "initial_capital"}),
        ("de", "Ha\u0308user", {"word=Häuser", "stem=haus", "shape=Aaaaaa"}),
        ("ru", "Москва-2", {"shape=Aaaaaa-0", "has_dash"}),
        ("zh", "京", {"stem=京", "shape=x"}),
    ],
)
def test_features(language, word, some):
    assert some <= set(WordFeatures(language).names(word))
    assert WordFeatures(language).keys([word, "Ab-C1"]).shape == (2, WIDTH)


@pytest.fixture(params=["feature_crf", "frozen_transformer_crf"])
def new(request, tiny):
    return lambda **options: registry.taggers[request.param](**tiny[request.param] | options)


@pytest.mark.parametrize("scheme", ["BIOES", "IOB2"])
def test_learns_its_examples_and_generalises(new, demo, scheme):
    tagger = fit(new(scheme=scheme), demo[0])
    assert evaluate(demo[0], tagger.label(demo[0])).f1 > 0.98
    assert evaluate(demo[1], tagger.label(demo[1])).f1 > 0.7


def test_the_number_of_threads_changes_no_bit(new, demo, on_threads):
    one, two = (on_threads(n, lambda: fit(new(), demo[0]).weights()) for n in (1, 2))
    assert all(np.array_equal(one[name], two[name]) for name in one)


def test_a_warm_start_keeps_what_was_learnt_when_types_and_words_come(new, monkeypatch):
    more = Corpus([*CITIES.documents, *corpus_of("an otter/Animal").documents])
    warm = fit(new(), CITIES)
    monkeypatch.setattr("alner.taggers.linear.crf.minimise", lambda loss, start, *_: start)
    assert evaluate(CITIES, fit(warm, more).label(CITIES)).f1 == 1
    assert evaluate(CITIES, fit(new(), more).label(CITIES)).f1 == 0
