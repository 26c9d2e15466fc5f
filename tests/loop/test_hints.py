"""Hints in a learner."""

import pytest

from alner import ActiveLearner, AlnerError, Answer, Corpus, Span, load_model
from alner.acquisition import VoteEntropy
from alner.corpus.prediction import ScoredSpan
from alner.hints import Predictions, Terms
from alner.loop import Evaluator, Monitor, Partial, SimulatedOracle
from alner.metrics import score_spans
from alner.taggers import Bagging, FeatureCRF, MaxEnt


@pytest.fixture(scope="module")
def names(demo):
    return {s.text[start:end]: label for s in demo[0].take(range(150)) for start, end, label in s.spans}


@pytest.fixture
def make(demo):
    def learner(*hints, tagger=None, **options):
        return ActiveLearner(demo[0], demo[0].types, tagger=tagger or FeatureCRF(), hints=hints, **options)

    return learner


def go_on(learner, gold, rounds=1, size=20):
    for _ in range(rounds):
        learner.teach(SimulatedOracle(gold)(learner.propose(size)))
        learner.fit()
    return learner


def f1(learner, demo):
    return Evaluator(demo[1])(learner.tagger).f1


@pytest.mark.parametrize("tagger", [FeatureCRF, MaxEnt, lambda: Bagging(FeatureCRF())])
def test_hints_give_a_model_and_suggestions_before_any_answer(make, names, demo, tagger):
    learner = make(Terms(names), tagger=tagger())
    audit, queries = learner.propose_audit(10), learner.propose(20)
    assert any(query.suggested for query in queries)
    assert not any(query.suggested for query in audit)
    alone = [[scored.span for scored in spans] for spans in learner.hints[0].find_spans(demo[1])]
    margin = 0.3 if tagger is MaxEnt else 0.01  # which has only the hint's labels to go by
    assert f1(learner, demo) > score_spans([sentence.spans for sentence in demo[1]], alone).f1 - margin
    assert (len(learner.labelled()), learner.engine.labelled_count, learner.engine.unfinished) == (0, 0, len(demo[0]))


def test_a_good_list_helps_and_one_with_swapped_types_fades(make, names, demo):
    swap = {"Place": "Species", "Species": "Gear", "Gear": "Date", "Date": "Place"}
    lists = [], [Terms(names)], [Terms({name: swap[label] for name, label in names.items()})]
    plain, good, swapped = (go_on(make(*hints), demo[0]) for hints in lists)
    assert f1(good, demo) > f1(plain, demo) + 0.3
    for learner in (plain, good, swapped):
        go_on(learner, demo[0], 6)
    assert min(f1(good, demo), f1(swapped, demo)) > f1(plain, demo) - 0.025  # three of the test set's 120 spans
    assert swapped.hints[0].trust < 0.2 < good.hints[0].trust == 1
    assert (swapped.hint_reports()[0].precision, good.hint_reports()[0].precision > 0.7) == (0, True)


def test_a_report_counts_matches_and_compares_with_people():
    pool = Corpus.from_texts(["Ann saw Oslo.", "Oslo saw Bob.", "Rome is old.", "In Oslo."])
    hint = Terms({"Oslo": "City", "old": "City"})
    learner = ActiveLearner(pool, ["City", "Person"], tagger=FeatureCRF(), hints=[hint])
    assert (learner.hint_reports()[0].precision, learner.hint_reports()[0].recall) == (None, None)
    spans = [[(0, 3, "Person"), (8, 12, "City")], [(0, 4, "City")], [(0, 4, "City")]]
    learner.teach([*map(Answer, [s.id for s in pool][:2], spans), Answer(pool[2].id, spans[2], asked=[(0, 7)])])
    (report,) = learner.hint_reports()
    assert (report.sentences, report.matches, report.labelled, report.precision, report.recall) == (4, 4, 3, 1, 2 / 3)
    assert [match[:3] for match in report.examples] == [("Oslo", "City", 3), ("old", "City", 1)]
    assert report.examples[1][3:] == ("Rome is ", ".")


@pytest.mark.parametrize(("kind", "message"), [("terms", "finds nothing in 300"), ("predictions", "about other text")])
def test_a_hint_that_is_of_no_use_says_so_once_and_annotation_goes_on(make, demo, caplog, kind, message):
    known = {sentence.text for sentence in demo[0]}
    other = demo[1].take([row for row, sentence in enumerate(demo[1]) if sentence.text not in known])
    learner = go_on(make(Terms({"zzz": "Place"}) if kind == "terms" else Predictions(other)), demo[0], 3)
    assert message in learner.hint_reports()[0].problem
    assert caplog.text.count(message) == 1
    assert f1(learner, demo) > 0.4


def test_hints_are_added_combined_and_removed_at_any_time(make, names, demo):
    learner = go_on(make(), demo[0])
    scores = [f1(learner, demo)]
    for label in ("Place", "Species"):
        learner.add_hint(Terms({name: own for name, own in names.items() if own == label}, label))
        learner.refit()
        scores.append(f1(learner, demo))
    assert scores[0] + 0.05 < scores[1] < scores[2] - 0.05
    for hint in learner.hints:
        learner.remove_hint(hint.name)
    learner.propose(1)
    assert (learner.tagger.hints, f1(learner, demo)) == ((), pytest.approx(scores[0], abs=0.05))


def test_without_labels_no_model_outlives_its_hint(make, names):
    learner = make(Terms(names))
    learner.fit()
    learner.remove_hint("terms")
    assert not any(query.suggested for query in learner.propose(20))
    assert not learner.tagger.is_fitted


@pytest.mark.parametrize("keep_hints", [True, False])
def test_terms_are_saved_in_the_model_unless_it_is_to_do_without(make, names, demo, tmp_path, keep_hints):
    learner = go_on(make(Terms(names | {"Xq Zzyzx": "Place"}), keep_hints=keep_hints), demo[0])
    learner.tagger.save(tmp_path)
    model = load_model(tmp_path)
    assert model.spans(demo[1]) == learner.tagger.spans(demo[1])
    assert ((0, 8, "Place") in model.predict(["xq zzyzx ."])[0], bool(model.hints)) == (keep_hints, keep_hints)
    assert f1(learner, demo) > 0.75
    assert [hint.name for hint in go_on(make(tagger=model), demo[0]).tagger.hints] == ["terms"] * keep_hints


def test_any_span_predictor_is_a_hint_that_is_asked_about_few_sentences(make, demo, monkeypatch, tmp_path):
    monkeypatch.setattr("alner.loop.hinting.SAMPLE", 100)
    gold, asked = {sentence.text: sentence.spans for sentence in demo[0]}, []

    class Mine:
        def find_spans(self, sentences):
            asked.extend(sentence.text for sentence in sentences)
            return [[ScoredSpan(*span, 1.0) for span in gold[sentence.text]] for sentence in sentences]

    learner = go_on(make(Mine(), monitor=Monitor(), annotation=Partial()), demo[0], 2, size=10)
    assert len(set(asked)) == len(asked) <= 100 + 20 + 20  # the sample, the queries, and those set aside from it
    learner.tagger.save(tmp_path)
    assert Evaluator(demo[1])(load_model(tmp_path)).f1 > 0.6


def test_a_learner_with_hints_resumes_exactly(make, names, fitted, demo, tmp_path):
    def new():
        return make(Terms(names), Predictions(fitted.label(demo[0])), utility=VoteEntropy(), monitor=Monitor())

    first, second = go_on(new(), demo[0], 2), new()
    first.save(tmp_path)
    second.load(tmp_path)
    for _ in range(2):
        assert second.tagger.find_spans(demo[1]) == first.tagger.find_spans(demo[1])
        assert second.rank(5) == first.rank(5)
        go_on(first, demo[0]), go_on(second, demo[0])
    assert second.monitor.history == first.monitor.history


def test_misuse_is_explained(make, names, demo):
    with pytest.raises(AlnerError, match="a hint named terms already"):
        make(Terms(names), Terms(names))
    with pytest.raises(AlnerError, match=r"no hint named 'x'\. The hints are: terms"):
        make(Terms(names)).remove_hint("x")
    with pytest.raises(AlnerError, match="must be a list of hints"):
        ActiveLearner(demo[0], hints=Terms(names))
    with pytest.raises(AlnerError, match="have no type"):
        ActiveLearner(demo[0], tagger=FeatureCRF(), hints=[Terms({"Oslo": ""})])


def test_a_report_before_any_fit_reads_the_labelled_sentences_as_they_are_written():
    pool = Corpus.from_texts([f"Call (Ann) on day {day}." for day in range(20)])
    learner = ActiveLearner(pool, ["X"], tagger=FeatureCRF())
    learner.teach([Answer(query.id, [Span(5, 10, "X")], audit=True) for query in learner.propose_audit(3)])
    learner.add_hint(Terms({r"/\(\w+\)/": "X"}))
    assert learner.hint_reports()[0].recall == 1


def test_an_examples_context_is_cut_between_words():
    pool = Corpus.from_texts([f"{'yesterday ' * 9}in Oslo and {'tomorrow ' * 9}too"])
    [report] = ActiveLearner(pool, ["X"], tagger=FeatureCRF(), hints=[Terms({"Oslo": "X"})]).hint_reports()
    assert report.examples[0][3:] == (f"… {'yesterday ' * 4}in ", f" and {'tomorrow ' * 5}…")
