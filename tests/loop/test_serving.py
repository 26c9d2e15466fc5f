"""What a learner offers to a server: ranking, refitting, a seed set, holdouts, more text and an initial model."""

import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Answer, Corpus, Document, evaluate
from alner.acquisition import VoteEntropy
from alner.corpus.demo import demo_corpus
from alner.loop import Cascade, Monitor, Partial, Shortlist, SimulatedOracle, VariedSeed
from alner.metrics import score_spans
from alner.taggers import HMM, Bagging, FeatureCRF, MaxEnt


def ids(queries):
    return [query.id for query in queries]


def taught(pool, rounds=1, tagger=None, size=20, **options):
    learner = ActiveLearner(pool, tagger=tagger or FeatureCRF(), **options)
    for _ in range(rounds):
        learner.teach(SimulatedOracle(pool)(learner.propose(size)))
        learner.fit()
    return learner


def saved(learner):
    state = learner.engine.state()
    return state.values, {name: array.tolist() for name, array in state.arrays.items() if "/score" not in name}


STRATEGIES = {
    "whole pool": dict,
    "shortlist": lambda: {"subsample": Shortlist(60, rescore=0.5)},
    "cascade": lambda: {"subsample": Cascade()},
    "self-tagging": lambda: {"annotation": Partial(), "monitor": Monitor()},
}


@pytest.mark.parametrize("options", STRATEGIES.values(), ids=STRATEGIES)
def test_ranking_changes_nothing_and_posing_it_is_proposing(demo, options):
    ranking, proposing = (taught(demo[0], 2, **options()) for _ in range(2))
    before = saved(ranking)
    ranking.rank(30)
    queries = ranking.rank(5)
    assert (saved(ranking), ranking.pending) == (before, [])
    assert ranking.pose(queries) == proposing.propose(5) == ranking.pending
    assert ranking.rank(5) == proposing.rank(5)


def test_a_refit_learns_and_estimates_but_takes_no_reading(demo):
    learner = ActiveLearner(demo[0], tagger=FeatureCRF())
    learner.teach(SimulatedOracle(demo[0])([*learner.propose(20), *learner.propose_audit(30)]))
    learner.refit()
    assert (learner.tagger.is_fitted, learner.monitor.estimate.sentences) == (True, 30)
    assert (learner.round, learner.monitor.history) == (0, [])


def test_suggestions_come_whenever_there_is_a_model_if_they_are_asked_for(demo):
    assert not any(query.suggested for query in taught(demo[0], 0, suggest=True).propose(9))
    assert not any(query.suggested for query in taught(demo[0]).propose(9))
    learner = taught(demo[0], suggest=True)
    queries = learner.propose(9)
    sentences = demo[0].take(demo[0].row_of(query.id) for query in queries)
    assert [list(query.suggested) for query in queries] == learner.tagger.spans(sentences)
    assert any(query.suggested for query in queries)
    assert (learner.pending, learner.query(queries[0].id)) == (queries, queries[0])
    assert not any(query.suggested for query in learner.propose_audit(9))


def test_a_varied_seed_set_starts_with_the_names_and_avoids_repeats():
    texts = ["The same again."] * 200 + ["Otters swim past Oslo.", "Snow falls on Quito.", "An OTTER sleeps."]
    learner = ActiveLearner(texts, tagger=FeatureCRF(), seed_sampler=VariedSeed(["otter"]))
    first = [query.text for query in learner.propose(4)]
    assert (first[0], set(first)) == (texts[200], set(texts))
    assert len({*ids(learner.propose(100)), *ids(learner.pending)}) == 104


def test_holdouts_are_never_selected_and_the_audit_is_asked_from_them(demo):
    pool = demo[0].take(range(300))
    learner = ActiveLearner(pool, tagger=FeatureCRF())
    learner.draw_holdouts(audit_size=20)
    selectable = set(ids(learner.rank(999)))
    audit = learner.propose_audit(20)
    assert (len(selectable), selectable & set(ids(audit))) == (300 - 20 - 30, set())
    learner.teach(SimulatedOracle(pool)([*audit, *learner.propose(20)]))
    learner.fit()
    assert {"vsa", "f1_estimate"} <= learner.monitor.history[-1].keys()
    loaded = ActiveLearner(pool, tagger=FeatureCRF())
    loaded.engine.restore(learner.engine.state())
    for each in (learner, loaded):
        each.fit()
    assert (loaded.remaining, loaded.monitor.history) == (230, learner.monitor.history)


def test_a_pool_can_grow_and_keeps_its_answers():
    learner = ActiveLearner(["Rain in Lima", "Snow in Quito"], tagger=FeatureCRF())
    learner.teach(Answer(query.id, [(8, 12, "City")]) for query in learner.propose(2))
    learner.fit()
    learner.extend(["Fog in Oslo. Sun in Rome."])
    assert sorted(ids(learner.propose(9))) == ["3:0-12", "3:13-25"]
    assert len(learner.labelled()) == 2
    with pytest.raises(AlnerError, match="same id"):
        learner.extend(Corpus.from_texts(["Hail in Kyiv"]))
    assert len(learner.pool) == 4


def test_a_learner_resumes_from_readings_and_a_model(demo):
    earlier = taught(demo[0], 2, self_training=False)
    learner = ActiveLearner(demo[0], tagger=FeatureCRF())
    learner.teach(entry.answer for entry in earlier.log)
    learner.engine.resume(earlier.monitor.history, earlier.tagger)
    assert learner.rank(9) == earlier.rank(9)


@pytest.mark.parametrize("kind", ["itself", "in a committee", "another kind", "no weights to build on"])
def test_a_fitted_model_is_built_on_and_left_alone(demo, kind, tmp_path):
    pool, test = demo_corpus(1000).take(range(400, 1000)), demo[1]
    model = taught(demo[0], tagger=HMM() if kind.startswith("no") else None, size=300).tagger
    before, weights = evaluate(test, model.label(test)).f1, {k: v.copy() for k, v in model.weights().items()}

    def new():
        tagger = {"in a committee": Bagging(model), "another kind": MaxEnt()}.get(kind, model)
        learner = ActiveLearner(pool, tagger=tagger, suggest=True)
        if kind == "another kind":
            learner.start_from(model)
        return learner

    learner = new()
    queries = learner.propose(5)
    some = pool.take(range(50))
    assert score_spans(model.spans(some), [learner.query(sentence.id).suggested for sentence in some]).f1 > 0.9
    learner.teach(SimulatedOracle(pool)(queries))
    learner.fit()
    learner.save(tmp_path)
    (loaded := new()).load(tmp_path)
    loaded.fit()
    alone = taught(pool, size=5).tagger
    assert evaluate(test, alone.label(test)).f1 < before - 0.15
    for each in (learner, loaded):
        assert evaluate(test, each.tagger.label(test)).f1 > before - 0.05
    assert all(np.array_equal(weights[name], array) for name, array in model.weights().items())
    assert (len(learner.labelled()), learner.remaining) == (5, len(pool) - 5)


def test_without_labels_the_model_is_the_initial_one(demo, fitted):
    learner = ActiveLearner(demo[0], tagger=fitted)
    answer = Answer(learner.propose(1)[0].id)
    for given in ([], [answer], [Answer(answer.query_id, skip=True, supersedes=answer.id)]):
        learner.teach(given)
        learner.fit()
    assert learner.tagger.spans(demo[1]) == fitted.spans(demo[1])
    with pytest.raises(AlnerError, match="has not been fitted"):
        learner.start_from(FeatureCRF())


def test_a_committee_selects_by_an_initial_model_from_the_first_query(demo, fitted):
    pool = demo[0].take(range(100, 300))
    learner = ActiveLearner(pool, tagger=fitted, utility=VoteEntropy())
    assert ids(learner.rank(5)) != ids(ActiveLearner(pool, tagger=FeatureCRF(), utility=VoteEntropy()).rank(5))
    assert learner.tagger.spans(demo[1]) == fitted.spans(demo[1])


def test_a_weak_initial_model_does_not_replace_what_the_labels_taught(demo):
    learner = taught(demo[0], size=100)
    weak = taught(demo[0], size=3).tagger
    own_f1, weak_f1 = (evaluate(demo[1], tagger.label(demo[1])).f1 for tagger in (learner.tagger, weak))
    learner.start_from(weak)
    f1 = evaluate(demo[1], learner.tagger.label(demo[1])).f1
    assert own_f1 - f1 < (own_f1 - weak_f1) / 5


def test_released_audit_queries_are_not_selected_but_asked_again(demo):
    learner = taught(demo[0])
    audit = learner.propose_audit(100)
    learner.release(audit)
    assert not any(query.audit for query in learner.propose(50))
    assert learner.propose_audit(100) == audit


def test_added_texts_take_the_pools_kind_and_free_ids():
    learner = ActiveLearner(Corpus([Document.from_text("2", "a b")], kind="tags"), tagger=FeatureCRF())
    learner.extend(["c d"])
    assert sorted(query.document for query in learner.propose(9)) == ["2", "3"]


@pytest.mark.parametrize("slip", [{"tagger": FeatureCRF}, {"tagger": "feature_crf"}, {"utility": VoteEntropy}])
def test_a_class_or_a_name_in_place_of_a_part_is_refused_at_once(slip):
    with pytest.raises(AlnerError, match="must be an object"):
        ActiveLearner(["a b"], **slip)
