"""Building on an initial model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from alner import AlnerError, evaluate, load_model
from alner.taggers import HMM, Examples, FeatureCRF, FrozenTransformerCRF, Heterogeneous
from tests.taggers.samples import CITIES, corpus_of, fit, marginals


def built_on(initial, model, corpus):
    model.fit(replace(Examples.of(corpus), initial=initial), np.random.default_rng(0))
    return model


@pytest.fixture(scope="module", params=[FeatureCRF, FrozenTransformerCRF], ids=lambda kind: kind.name)
def initial(request, tiny, demo):
    return fit(request.param(**tiny[request.param.name]), demo[0])


def test_after_five_answers_it_still_finds_what_it_found(initial, demo, tmp_path):
    before = {name: array.copy() for name, array in initial.weights().items()}
    found, five = initial.label(demo[1]), demo[1].take(range(5))
    tagger = built_on(initial, initial.unfitted(), five)
    assert evaluate(found, tagger.label(demo[1])).f1 > 0.95
    assert evaluate(found, fit(initial.unfitted(), five).label(demo[1])).f1 < 0.6
    assert all(np.array_equal(array, before[name]) for name, array in initial.weights().items())
    assert np.isin(before["features"], tagger.weights()["features"]).all()
    tagger.save(tmp_path)
    assert torch.equal(marginals(load_model(tmp_path), demo[1].words), marginals(tagger, demo[1].words))


def test_answers_overrule_it_and_add_types(initial, demo):
    answers = corpus_of(*["we saw an otter/Animal", "an otter/Animal swam"] * 2)
    tagger = built_on(initial, initial.unfitted(), answers)
    assert tagger.tagset.types == tuple(sorted([*initial.tagset.types, "Animal"]))
    assert tagger.predict(["we saw an otter"]) == [[(10, 15, "Animal")]]
    assert evaluate(initial.label(demo[1]), tagger.label(demo[1])).f1 > 0.9


def test_a_new_type_takes_no_span_before_it_has_examples(initial, demo):
    tagger = initial.unfitted()
    tagger.fit(Examples([], more_types=("Animal", "Vehicle"), initial=initial), None)
    assert tagger.spans(demo[1]) == initial.spans(demo[1])


def test_the_last_fit_is_only_a_place_to_start(initial, demo):
    five = demo[1].take(range(5))
    fresh, used = initial.unfitted(), fit(initial.unfitted(), CITIES)
    fresh.tolerance = used.tolerance = 1e-6
    expected = marginals(built_on(initial, fresh, five), demo[1].words)
    for _ in range(2):
        torch.testing.assert_close(marginals(built_on(initial, used, five), demo[1].words), expected, atol=0.02, rtol=0)


def test_with_no_answers_it_is_the_initial_model_whatever_the_vector_norm(tiny):
    initial = fit(FrozenTransformerCRF(**tiny["frozen_transformer_crf"]), CITIES)
    tagger = FrozenTransformerCRF(**tiny["frozen_transformer_crf"], vector_norm=2)
    tagger.fit(Examples([], initial=initial), None)
    torch.testing.assert_close(marginals(tagger, CITIES.words), marginals(initial, CITIES.words), atol=1e-5, rtol=0)


def test_only_a_linear_crf_of_the_same_kind_can_build_on_it(fitted, tiny):
    options = tiny["frozen_transformer_crf"]
    frozen = fit(FrozenTransformerCRF(**options), CITIES)
    assert FeatureCRF(l2=3).can_build_on(fitted)
    assert FrozenTransformerCRF(**options).can_build_on(frozen)
    others = [FeatureCRF("de"), FeatureCRF(scheme="IOB2"), FrozenTransformerCRF(**options), HMM()]
    assert not any(tagger.can_build_on(fitted) for tagger in others)
    assert not any(
        tagger.can_build_on(frozen) for tagger in (FeatureCRF(), FrozenTransformerCRF(**options, layers=[0]))
    )
    assert not FeatureCRF().can_build_on(FeatureCRF())


def test_a_committees_members_build_on_it_if_they_can(demo):
    initial = fit(FeatureCRF(), demo[0])
    committee = built_on(initial, Heterogeneous(FeatureCRF(), ["feature_crf", "hmm"]), CITIES)
    crf, hmm = (evaluate(initial.label(demo[1]), member.label(demo[1])).f1 for member in committee.taggers)
    assert crf > 0.8
    assert hmm == 0
    assert {member.tagset for member in committee.taggers} == {committee.tagger.tagset}


def test_misuse_is_explained(fitted):
    with pytest.raises(AlnerError, match="`initial` has not been fitted"):
        Examples([], initial=FeatureCRF())
    with pytest.raises(AlnerError, match="`initial` finds spans, but the labels are tags"):
        Examples([], "tags", initial=fitted)
    with pytest.raises(AlnerError, match=r"clone\(\)"):
        built_on(fitted, fitted, CITIES)
