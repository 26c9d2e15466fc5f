import json

import numpy as np
import pytest
from scipy.special import expit

from alner import ActiveLearner, AlnerError, Answer, Corpus, Provenance, Span, read, write
from alner.corpus.alignment import covered
from alner.loop import Evaluator, Partial, Schedule, SelfTagging, SimulatedOracle, Simulation
from alner.loop.answers import Query
from alner.loop.self_tagging.calibration import Calibration
from alner.taggers import HMM, SVM, FeatureCRF, NaiveBayes
from tests.taggers.samples import corpus_of


def started(demo, annotation, sentences=40):
    learner = ActiveLearner(demo[0], tagger=FeatureCRF(), annotation=annotation)
    learner.teach(SimulatedOracle(demo[0])(learner.propose(sentences)))
    learner.fit()
    return learner


def asked(query):
    return covered(np.array(query.tokens), query.asked or [(0, len(query.text))])


def test_calibration_finds_the_true_probability_from_doubtful_tokens_and_a_few_spot_checks():
    rng = np.random.default_rng(0)
    odds = rng.uniform(0, 12, 6000)
    right, paid = rng.random(6000) < expit(0.5 * odds - 0.5), (odds < 5) | (rng.random(6000) < 0.05)
    found = Calibration.fitted(expit(odds[paid]), right[paid]).error_probability(expit(np.array([2.0, 7.0])))
    assert found == pytest.approx(1 - expit(np.array([0.5, 3.0])), rel=0.3)


@pytest.mark.parametrize("kind", [Partial, SelfTagging])
@pytest.mark.parametrize("threshold", [0.97, 0.99])
def test_a_run_asks_less_and_keeps_to_its_threshold(demo, kind, threshold):
    learner = ActiveLearner(demo[0], tagger=FeatureCRF(), annotation=kind(threshold))
    *_, last = Simulation(
        learner, SimulatedOracle(demo[0]), Evaluator(demo[1]), Schedule(200, "sentences", 20)
    ).rounds()
    assert last["tokens_asked"] + last["self_tagged"] == last["tokens_read"] > 1.25 * last["tokens_asked"]
    assert last["self_tag_errors"] <= (1 - threshold) * last["self_tagged"]
    assert last["seconds_reading_asked"] < last["seconds_reading_sentence"] == last["seconds"]
    assert last["f1"] > 0.75


def test_without_calibration_exactly_the_tokens_up_to_the_threshold_are_asked(demo):
    learner = started(demo, Partial(0.9, calibrate=False, spot_checks=0))
    for query in learner.propose(10):
        posterior = learner.engine.selector.tagger.posterior(demo[0].take([learner.engine.ledger.row(query.id)]).words)
        confidence = posterior.marginals()[range(len(query.tokens)), posterior.best_path()].numpy()
        assert asked(query).tolist() == (confidence <= max(0.9, confidence.min())).tolist()


@pytest.mark.parametrize("annotation", [Partial(1.0), Partial(1.0, calibrate=False), Partial(delay=10_000)])
def test_a_threshold_of_1_or_a_delay_asks_everything(demo, annotation):
    assert {query.asked for query in started(demo, annotation).propose(20)} == {None}


def test_spot_checks_ask_about_sure_tokens(demo):
    none, half = (
        np.concatenate([*map(asked, started(demo, Partial(0.9, spot_checks=s)).propose(30))]) for s in (0, 0.5)
    )
    assert half[none].all()
    assert 0.35 < half[~none].mean() < 0.65


@pytest.mark.parametrize("unit", ["entity", "chunk"])
def test_a_unit_is_asked_whole_or_not_at_all(demo, unit):
    chunks = demo[0].with_spans([[Span(0, int(s.tokens[2, 1]), "NP"), Span(*s.tokens[-1], "VP")] for s in demo[0]])
    partly = {}
    for name in (unit, "token"):
        queries = started(demo, Partial(0.5, spot_checks=0.3, unit=name, chunks=chunks)).propose(60)
        units = [
            (q, span[:2]) for q in queries for span in (q.suggested if unit == "entity" else [(0, q.tokens[2][1])])
        ]
        partly[name] = sum(len(set(asked(q)[covered(np.array(q.tokens), [extent])])) == 2 for q, extent in units)
    assert partly[unit] == 0 < partly["token"]


@pytest.mark.parametrize(("kind", "trained_on_all"), [(Partial, False), (SelfTagging, True)])
def test_unasked_tokens_in_training_and_on_export(demo, kind, trained_on_all, tmp_path):
    learner = started(demo, kind(0.9))
    queries = learner.propose(40)
    learner.teach(SimulatedOracle(demo[0])(queries))
    learner.fit()
    assert all(example.asked.all() for example in learner.examples().items) == trained_on_all
    for name in ("labels.jsonl", "labels.tsv"):
        write(learner.labelled(), tmp_path / name)
        assert [s.spans for s in read(tmp_path / name)] == [s.spans for s in learner.labelled()]
    records = [json.loads(line) for line in (tmp_path / "labels.jsonl").read_text().splitlines()]
    given = {(entry.answer.query_id, span) for entry in learner.log for span in entry.spans}
    sources = {
        (span.get("source", r["source"]), (r["id"], Span(*[*span.values()][:3])) in given)
        for r in records
        for span in r["spans"]
    }
    assert sources == {("imported", True), ("self_tagged", False)}
    assert not any("unlabelled" in record for record in records)
    assert "\tO\tself_tagged\n" in (tmp_path / "labels.tsv").read_text()


def test_a_person_who_contradicts_a_self_tag_wins_even_with_a_new_type(demo):
    learner = started(demo, SelfTagging(0.5, calibrate=False, spot_checks=0))
    query = next(
        q
        for q in learner.propose(200)
        if q.suggested and not asked(q)[covered(np.array(q.tokens), [q.suggested[0][:2]])].any()
    )
    correction = query.suggested[0]._replace(label="Other")
    learner.teach([Answer(query.id, [correction])])
    learner.fit()
    document = next(document for document in learner.labelled().documents if document.id == query.id)
    assert [span for span in document.spans if span.start < correction.end and span.end > correction.start] == [
        correction
    ]
    assert document.source_at(correction.start) == "person"
    assert document.provenance.self_tagged


def test_a_query_is_the_same_after_a_release_a_fit_and_a_reload(demo, tmp_path):
    learner = started(demo, SelfTagging(0.9))
    first, *others = learner.propose(10)
    learner.release([first.id])
    learner.teach(SimulatedOracle(demo[0])(others))
    learner.fit()
    learner.save(tmp_path)
    loaded = ActiveLearner(demo[0], tagger=FeatureCRF(), annotation=SelfTagging(0.9))
    loaded.load(tmp_path)
    assert loaded.pose([first.id]) == [first]
    assert [s.spans for s in loaded.labelled()] == [s.spans for s in learner.labelled()]


@pytest.mark.parametrize("recorded", [None, 100.0])
def test_the_oracle_marks_whole_entities_and_bills_by_kind(recorded):
    (document,) = corpus_of("a b c d e f g h i j").documents
    spans = (Span(0, 3, "X"), Span(6, 7, "X"), Span(10, 11, "X"), Span(14, 17, "Y"))
    gold = Corpus([document.relabelled(spans, Provenance(seconds=recorded))])
    suggested = (Span(8, 9, "X"), Span(10, 11, "Y"), Span(14, 15, "Y"), Span(16, 17, "Y"))
    query, oracle = Query(gold[0].id, document.text, (), "0", 0, [(2, 3), (18, 19)], suggested), SimulatedOracle(gold)
    (answer,) = oracle([query])
    bill, scale = oracle.bill(query, answer, True), (recorded or 15.66) / 15.66
    assert (answer.spans, answer.asked) == (spans[:1], ((0, 3), (18, 19)))
    assert [bill[f"seconds_reading_{r}"] / scale for r in ("sentence", "asked")] == pytest.approx([7.26, 5.727])
    assert [bill[name] for name in ("tokens_asked", "units_asked", "self_tagged", "self_tag_errors")] == [3, 2, 7, 4]
    assert [value for name, value in bill.items() if name.startswith("errors_")] == [1, 1, 1, 1]


def test_the_svm_cannot_self_tag(demo):
    with pytest.raises(AlnerError, match="Leave out `annotation`"):
        ActiveLearner(demo[0], tagger=SVM(), annotation=Partial())


@pytest.mark.parametrize(("kind", "ever"), [(HMM, True), (NaiveBayes, False)])
def test_an_overconfident_tagger_is_checked_before_it_self_tags(demo, kind, ever):
    learner = ActiveLearner(demo[0], tagger=kind(), annotation=Partial())
    schedule = Schedule(270, "sentences")
    _, second, *_, last = Simulation(learner, SimulatedOracle(demo[0]), Evaluator(demo[1]), schedule).rounds()
    assert (second["self_tagged"], last["self_tagged"] > 0) == (0, ever)
    assert last["self_tag_errors"] <= 0.01 * last["self_tagged"]


def test_a_sentence_that_was_asked_whole_stays_so_and_out_of_the_calibration(demo):
    learner = started(demo, Partial(0.9))
    assert {query.asked for query in learner.pose([entry.answer.query_id for entry in learner.log])} == {None}
    assert not learner.engine.annotation.questions
