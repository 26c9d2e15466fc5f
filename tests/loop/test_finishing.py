import json
from dataclasses import replace

import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Answer, Corpus, Goal, Span, evaluate
from alner.certification import write_certificate
from alner.certification.result import result_hash
from alner.corpus.demo import demo_corpus
from alner.loop import SimulatedOracle
from alner.loop.finishing.assessment import assess
from alner.taggers import SVM, FeatureCRF

GOLD = demo_corpus(700)
GOAL = Goal(0.9)


def new(goal=GOAL, pool=GOLD, **options):
    return ActiveLearner(pool, GOLD.types, tagger=FeatureCRF(), self_training=False, goal=goal, **options)


def go_on(learner, until="certified", oracle=None):
    oracle = oracle or SimulatedOracle(GOLD)
    while learner.outlook().stage != until and (queries := learner.propose(40)):
        learner.teach(oracle(queries))
        learner.fit()
    assert learner.outlook().stage == until
    return learner


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Gives a learner as it was when its sample began, or when it was certified."""
    folder, learner = tmp_path_factory.mktemp("finishing"), new()
    for stage in ("sampling", "certified"):
        go_on(learner, stage).save(folder / stage)

    def load(stage, goal=GOAL):
        loaded = new(goal)
        loaded.load(folder / stage)
        return loaded

    return load


def test_the_result_is_whole_and_as_good_as_its_certificate_says(saved):
    learner = saved("certified")
    certificate, result = learner.certificate(), list(learner.finished())
    assert [(each.id, each.text) for each in result] == [(each.id, each.text) for each in GOLD.documents]
    scores = evaluate(GOLD, Corpus(result))
    assert scores.recall >= certificate["recall"] >= 0.9
    assert scores.precision >= certificate["precision"] > 0.5
    assert certificate["sha256"] == result_hash(result)
    assert 0 < certificate["samples"][0]["sentences"] < certificate["collection"]["unread"]
    assert sum(reader["sentences"] for reader in certificate["readers"]) == len(list(learner.log))
    assert learner.propose(10) == []


def test_each_span_has_its_source_and_a_machines_are_never_learnt(saved):
    learner = saved("certified")
    result, read = list(learner.finished()), {learner.query(each.answer.query_id).document for each in learner.log}
    sources = {(each.id in read, about["source"]) for each in result for about in each.details.values()}
    assert sources - {(False, "twin")} == {(True, "imported"), (False, "model")}
    learnt = Corpus(result).without_machines_labels()
    assert sum(sentence.has_labels for sentence in learnt) == len(read)


def test_the_sample_has_no_suggestions_and_later_fits_leave_the_frozen_labels(saved):
    learner = saved("sampling")
    learner.engine.suggest = True
    before = {each.id: each.spans for each in learner.finished()}
    queries = learner.propose(30)
    assert not any(query.suggested for query in queries)
    learner.teach(SimulatedOracle(GOLD)(queries))
    learner.fit()
    changed = {each.id for each in learner.finished() if each.spans != before[each.id]}
    assert changed <= {query.document for query in queries}


def test_a_loaded_learner_goes_on_with_the_same_sample(saved):
    assert go_on(saved("sampling")).certificate() == saved("certified").certificate()


def test_a_skipped_sentence_of_the_sample_holds_it_up_until_it_is_labelled(saved):
    learner, oracle = saved("sampling"), SimulatedOracle(GOLD)
    first, *others = learner.propose(300)
    learner.teach([Answer(first.id, skip=True), *oracle(others)])
    outlook = learner.outlook()
    assert (outlook.stage, outlook.awaited, outlook.sampled) == ("waiting", (first.id,), 0)
    with pytest.raises(AlnerError, match="waits for 1 skipped sentence"):
        learner.certificate()
    learner.teach(oracle([first]))
    assert learner.outlook().stage == "certified"


def test_a_withdrawn_answer_voids_the_certificate_until_its_text_is_read_again(saved):
    learner = saved("certified")
    entry = next(iter(learner.log))
    learner.engine.mirror(entry.answer.query_id, None, is_finished=False)
    with pytest.raises(AlnerError, match="no certificate yet"):
        learner.certificate()
    assert [query.id for query in learner.rank(5)] == [entry.answer.query_id]
    assert go_on(learner).certificate() == saved("certified").certificate()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda learner: learner.extend(Corpus.from_texts(["More text."], "en")), "The text has changed"),
        (lambda learner: learner.add_type("Weather"), "The types have changed"),
    ],
)
def test_other_text_or_types_void_the_certificate(saved, change, cause):
    learner = saved("certified")
    change(learner)
    assert learner.outlook().stage == "reading"
    with pytest.raises(AlnerError, match=f"{cause}, so .* void"):
        learner.certificate()


@pytest.mark.parametrize(("stage", "risk"), [("sampling", 0.008), ("certified", 0.04)])
def test_a_change_gives_a_failing_sample_no_second_try_for_free(saved, stage, risk):
    learner = saved(stage)
    learner.teach(SimulatedOracle(GOLD)(learner.propose(10)))
    learner.fit()
    learner.extend(more := Corpus.from_texts(["Thanks."], "en"))
    learner.teach([Answer(more[0].id)])
    assert go_on(learner).certificate()["samples"][-1]["risk"] == risk


def test_even_a_little_unread_text_needs_a_sample():
    learner = new(Goal(0.5))
    learner.teach(SimulatedOracle(GOLD)(learner.propose(600)))
    learner.fit()
    certificate = go_on(learner).certificate()
    assert not certificate["collection"]["unread"] or certificate["samples"][-1]["sentences"] >= 20


def test_a_higher_goal_goes_on_with_the_sample_and_another_measure_does_not(saved):
    sampled = saved("certified").outlook().sampled
    higher = saved("certified", Goal(0.95)).outlook()
    assert (higher.stage, higher.sampled) == ("sampling", sampled)
    masked = saved("certified", Goal(0.9, measure="masked")).outlook()
    assert (masked.stage, masked.sampled) == ("reading", 0)


def test_a_sample_that_shows_the_model_to_be_wrong_is_given_up_and_its_risk_is_spent(saved):
    def with_more(queries):
        """People now find an entity that the model knows nothing of."""
        answers = SimulatedOracle(GOLD)(queries)
        extra = [[Span(a, b, "Gear") for a, b in query.tokens if query.text[a:b] == "."] for query in queries]
        return [replace(answer, spans=[*answer.spans, *own]) for answer, own in zip(answers, extra, strict=True)]

    learner = go_on(saved("sampling"), "reading", with_more)
    first, *later = go_on(learner, oracle=with_more).certificate()["samples"]
    assert first["misses"] > 10
    assert [first["risk"], *(each["risk"] for each in later)] == [0.04, 0.008, 0.0016][: 1 + len(later)]


@pytest.mark.parametrize("goal", [Goal(1.0), Goal(0.5, precision=1.0)])
def test_a_share_of_1_has_people_read_everything(goal):
    learner = new(goal, GOLD.take(range(150)))
    assert learner.outlook().read_it_all
    certificate = go_on(learner).certificate()
    assert (certificate["recall"], certificate["collection"]["unread"], certificate["samples"]) == (1, 0, [])


def test_a_collection_without_entities_is_read_whole_and_its_certificate_says_so(tmp_path):
    learner = new(pool=[f"It rained for {count} days." for count in range(90)])
    go_on(learner, oracle=lambda queries: [Answer(query.id) for query in queries])
    write_certificate(learner.certificate(), tmp_path / "c.html")
    assert "they found no entity" in (tmp_path / "c.html").read_text()
    assert [each.spans for each in learner.finished()] == [()] * 90


def test_only_the_goals_types_count():
    learner = go_on(new(Goal(0.8, types=["Place"])))
    certificate = learner.certificate()
    places = sum(span.label == "Place" for each in learner.labelled() for span in each.spans)
    assert certificate["collection"]["peoples_spans"] == places
    assert evaluate(GOLD, Corpus(list(learner.finished()))).per_type["Place"].recall >= certificate["recall"] >= 0.8


def test_a_higher_recall_is_forecast_to_cost_more_and_never_much_more_than_by_hand(saved):
    for outlook in (new(pool=demo_corpus(5000)).outlook(), saved("sampling").outlook()):
        lows, highs = zip(*outlook.costs.values(), strict=True)
        assert list(outlook.costs) == [0.95, 0.98, 0.99]
        assert 0 < outlook.hours_left[0] < lows[0] < lows[1] <= lows[2] < highs[2] <= 1.11 * outlook.hours_by_hand


def test_a_name_that_is_marked_in_a_document_is_evidence_there_alone(fitted):
    pool = Corpus.from_texts(["We like Zork. We saw it near Zork today.", "We saw it near Zork today."], "en")
    name = (int(pool.words.ids[2]),)
    plain, informed = (
        assess(fitted, pool, np.array([1, 2]), GOAL, None, names).entities for names in ({}, {0: {name: "Place"}})
    )
    assert informed[0] > plain[0] + 0.05
    assert informed[1] == pytest.approx(plain[1])


def test_without_a_goal_the_whole_collection_has_the_models_labels(demo):
    learner = ActiveLearner(demo[0], tagger=FeatureCRF())
    learner.teach(SimulatedOracle(demo[0])(learner.propose(60)))
    learner.fit()
    assert evaluate(demo[0], Corpus(list(learner.finished()))).f1 > 0.7
    with pytest.raises(AlnerError, match="has no goal"):
        learner.certificate()


def test_peoples_words_stay_text_in_the_certificates_page(saved, tmp_path):
    certificate = saved("certified").certificate()
    certificate["readers"][0]["name"] = "<script>"
    for name in ("c.html", "c.json"):
        write_certificate(certificate, tmp_path / name)
    assert "<script>" not in (page := (tmp_path / "c.html").read_text())
    assert certificate["sha256"] in page
    assert json.loads((tmp_path / "c.json").read_text()) == certificate | {"format_version": 1}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Goal(98), "above 0 and at most 1"),
        (lambda: Goal(0.9, precision=0), "`precision` is 0"),
        (lambda: Goal(0.9, measure="overlap"), "exact"),
        (lambda: Goal(0.9, types="Place"), "must be a list"),
        (lambda: new(Goal(0.9, types=["Town"])), "'Town', which is not among"),
        (lambda: new(0.9), "must be a Goal"),
        (lambda: ActiveLearner(GOLD, tagger=SVM(), goal=GOAL), "probabilities"),
    ],
)
def test_a_goal_that_cannot_be_is_refused(make, message):
    with pytest.raises(AlnerError, match=message):
        make()
