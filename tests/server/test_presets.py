"""A project's `tagger`, `strategy` and `committee` reach its learner. Only what the API shows is looked at."""

import pytest

from alner import acquisition, registry, taggers
from alner.server.projects.choices import PRESETS, abilities_of
from alner.server.projects.settings import Settings
from alner.settings import build_learner, compose
from tests.server.conftest import sqlite_only

FROZEN = {"tagger": "frozen_transformer_crf"}
CHANGES = {
    "strategies": [{"strategy": name} for name in PRESETS["strategy"] if name != "uncertainty"],
    "committees": [{"committee": "bagging"}, {"committee": "heterogeneous"}],
    "taggers": [FROZEN, FROZEN | {"committee": "mc_dropout"}],
}


@pytest.fixture
def asked(project, work, demo):
    """Gives the texts that a new project with these settings asks once it has learnt from its first answers."""
    pool = demo[0].take(range(80))
    records = [{"id": s.id, "text": s.text, "tokens": s.words} for s in pool]
    gold = {sentence.text: sentence.spans for sentence in pool}
    names = []

    def call(**settings):
        names.append(f"p{len(names)}")
        lead, person, _ = project(records, types=pool.types, name=names[-1], audit_size=0, **settings)
        person.answer_from(gold, 25)
        work()
        assert lead.get("/status")["worker"]["error"] == ""
        texts = tuple(item["text"] for item in person.answer_from(gold, 10))
        lead.send("DELETE", "", status=204)
        return texts

    return call


@pytest.mark.slow
@sqlite_only
@pytest.mark.parametrize("changes", CHANGES.values(), ids=CHANGES)
def test_presets_work(asked, changes):
    default = asked()
    assert asked() == default, "projects differ by chance, so a difference would show nothing"
    batches = [default, *(asked(**settings) for settings in changes)]
    assert all(len(batch) == 10 for batch in batches)
    assert len(set(batches)) == len(batches)


@pytest.mark.slow
@sqlite_only
def test_plugins_choose_sentences_too(asked, plugins):
    for path in plugins:
        registry.add_plugin(path)
    batches = [asked(), asked(strategy="gini"), asked(tagger="word_counts")]
    assert [len(batch) for batch in set(batches)] == [10] * 3


@pytest.mark.parametrize(
    ("settings", "model", "utility"),
    [
        ({}, taggers.FeatureCRF, acquisition.Margin),
        ({"strategy": "uncertainty_per_second"}, taggers.FeatureCRF, acquisition.BenefitCostRatio),
        ({"strategy": "rare_types"}, taggers.FeatureCRF, acquisition.BoostedDisagreement),
        ({"strategy": "disagreement"}, taggers.Bagging, acquisition.VoteEntropy),
        ({"strategy": "random"}, taggers.FeatureCRF, acquisition.Random),
        ({"committee": "bagging"}, taggers.Bagging, acquisition.Margin),
        ({"committee": "heterogeneous"}, taggers.Heterogeneous, acquisition.Margin),
        ({"tagger": "bilstm_crf", "committee": "mc_dropout"}, taggers.MCDropout, acquisition.Margin),
    ],
)
def test_a_preset_stands_for_what_its_title_says(settings, model, utility, demo):
    overrides = Settings(**{"tagger": "feature_crf"} | settings).overrides()
    selector = build_learner(compose(overrides), demo[1]).engine.selector
    assert (type(selector.model), type(selector.utility)) == (model, utility)


@pytest.mark.parametrize("name", PRESETS["tagger"])
def test_a_preset_declares_the_abilities_of_its_tagger(name, tiny):
    assert PRESETS["tagger"][name].gives == abilities_of(registry.taggers[name](**tiny[name]))


@sqlite_only
def test_the_choices_are_listed_and_no_others_are_taken(project):
    lead, person, _ = project([])
    listed = lead.client.get("/api/choices", headers=lead.headers).json()
    assert {setting: list(titles) for setting, titles in listed.items()} == {s: list(c) for s, c in PRESETS.items()}
    assert lead.client.get("/api/choices", headers=person.headers).status_code == 403
    for settings, cause in [
        ({"tagger": "svm"}, "choose one of frozen_transformer_crf, feature_crf"),
        ({"strategy": "margin loop.budget=1"}, "choose one of uncertainty"),
        ({"committee": "mc_dropout"}, "feature_crf has no dropout"),
    ]:
        assert cause in lead.send("PATCH", "", {"settings": settings}, status=400)
