"""Examples with weights, and with spans that overlap."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx

from alner import AlnerError, Span
from alner.corpus import Tagset
from alner.taggers import HMM, SVM, Bagging, BiLSTMCRF, Example, Examples, FrozenTransformerCRF, MaxEnt, NaiveBayes
from alner.taggers.features import ABSENT, WordFeatures, rows_of
from alner.taggers.linear.loss import LinearLoss
from alner.taggers.linear.model import LinearModel
from alner.taggers.neural.training import NetworkLoss
from tests.taggers.samples import CITIES, corpus_of, fit, marginals

ITEMS = Examples.of(CITIES).items
WEIGHTS = [2, 1, 1, 3, 3, 1, 2, 1, 4]
WEIGHTED = Examples([replace(item, weight=weight) for item, weight in zip(ITEMS, WEIGHTS, strict=True)])
REPEATED = Examples([item for item, weight in zip(ITEMS, WEIGHTS, strict=True) for _ in range(weight)])


def fitted_on(tagger, examples):
    tagger.fit(examples, np.random.default_rng(0))
    return tagger


def linear_loss(examples, tagset):
    words, rng = examples.words, np.random.default_rng(0)
    keys = WordFeatures("en").keys(words.vocabulary)
    model = LinearModel(tagset, np.unique(keys[keys != ABSENT]), *rng.random((2, 7), dtype=np.float32))
    vectors = torch.from_numpy(rng.normal(size=(len(keys), 7))[words.ids]).bfloat16().view(torch.uint16).numpy()
    features, allowed = rows_of(keys, model.features), examples.allowed(tagset)
    loss = LinearLoss(model, words, features, vectors, allowed, 0.5, 1.5, examples.weights)
    return *loss(rng.normal(0, 0.2, len(model.zeros())).astype(np.float32)), loss.inverse_curvature(7)


@pytest.mark.parametrize("transitions", [True, False])
def test_the_linear_loss_counts_a_weight_as_repeats(transitions, monkeypatch):
    monkeypatch.setattr("alner.taggers.linear.loss._MAX_BLOCKS", 4)
    tagset = Tagset(("City",)) if transitions else Examples(ITEMS, "tags", ("Other",)).tagset("BIOES", False)
    for found, expected in zip(linear_loss(WEIGHTED, tagset), linear_loss(REPEATED, tagset), strict=True):
        assert found == approx(expected, rel=1e-4, abs=1e-4)


def test_the_neural_loss_counts_a_weight_as_repeats(tiny):
    tagger = fit(BiLSTMCRF(**tiny["bilstm_crf"] | {"min_steps": 1}), CITIES)
    network = tagger._network.eval()

    def gradient(examples):
        loss = NetworkLoss(examples.words, [examples.allowed(tagger.tagset)], examples.weights)
        parts = torch.autograd.grad(loss(network, np.arange(len(examples.items))), list(network.parameters()))
        return torch.cat([part.ravel() for part in parts])

    torch.testing.assert_close(gradient(WEIGHTED), gradient(REPEATED))
    assert not torch.allclose(gradient(WEIGHTED), gradient(Examples(ITEMS)), atol=1e-3)


@pytest.mark.parametrize("kind", [FrozenTransformerCRF, MaxEnt, NaiveBayes, SVM, HMM])
def test_a_fit_with_weights_equals_one_with_repeats(kind, tiny):
    weighted, repeated, plain = (
        marginals(fitted_on(kind(**tiny[kind.name]), examples), corpus_of("Oslo Quito rain in Lima").words)
        for examples in (WEIGHTED, REPEATED, Examples(ITEMS))
    )
    assert (weighted - repeated).abs().max() < (plain - repeated).abs().max() / 10


def test_the_heavier_of_two_contrary_examples_wins_and_weight_0_is_left_out(new):
    entity, nothing, other = Examples.of(corpus_of("Oslo/City", "Oslo", "an otter/Animal")).items
    for heavy, light, expected in ((entity, nothing, [(0, 4, "City")]), (nothing, entity, [])):
        items = [replace(heavy, weight=5), replace(light, weight=0.2), replace(light, weight=0.2)] * 16
        tagger = fitted_on(new(), Examples(items))
        assert tagger.predict(["Oslo"]) == [expected]
    with_zero = fitted_on(new(), Examples([replace(other, weight=0), *items]))
    assert torch.equal(marginals(with_zero, CITIES.words), marginals(tagger, CITIES.words))


def test_members_agree_on_the_tags_when_a_type_has_only_weight_0():
    (otter,) = Examples.of(corpus_of("an otter/Animal")).items
    committee = fitted_on(Bagging(HMM()), Examples([*ITEMS, replace(otter, weight=0)]))
    assert {tagger.tagset.types for tagger in (committee.tagger, *committee.taggers)} == {("City",)}


def test_unweighted_repeats_by_rounded_weight_and_keeps_a_share_of_light_examples():
    assert sorted(item.words for item in WEIGHTED.unweighted().items) == sorted(item.words for item in REPEATED.items)
    assert set(WEIGHTED.unweighted().weights) == {1}
    assert len(Examples([replace(ITEMS[0], weight=0.3)] * 10).unweighted().items) == 3
    lone = Examples([replace(ITEMS[0], weight=0.1), replace(ITEMS[-1], weight=0.2)]).unweighted()
    assert ([item.words for item in lone.items], lone.types) == ([ITEMS[-1].words], ("City",))


@pytest.mark.parametrize("weight", [-1, float("nan"), float("inf")])
def test_a_weight_that_means_nothing_is_refused(weight):
    with pytest.raises(AlnerError, match="`weight` is"):
        replace(ITEMS[0], weight=weight)


def test_a_fit_needs_some_weight():
    with pytest.raises(AlnerError, match="nothing to learn"):
        fitted_on(HMM(), Examples([replace(ITEMS[0], weight=0)]))


def test_the_tokens_of_a_span_that_is_dropped_for_overlap_are_never_learnt_as_outside():
    (sentence,) = corpus_of("at New York University Press today")
    spans = [Span(3, 22, "ORG"), Span(3, 11, "LOC"), Span(12, 28, "PUB")]
    example = Example.of(sentence, spans, (), weight=0.5, source="hint")
    tagset = Tagset(("LOC", "ORG", "PUB"))
    tags = [tagset.names[tag] if tag >= 0 else "?" for tag in Examples([example]).single_tags(tagset)]
    assert tags == ["O", "B-ORG", "I-ORG", "E-ORG", "?", "O"]
    assert (example.weight, example.source) == (0.5, "hint")
