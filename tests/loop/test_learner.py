from dataclasses import replace

import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Answer, Corpus, Span, read, write
from alner.acquisition import Margin, Top
from alner.loop import SimulatedOracle
from alner.taggers import FeatureCRF

TEXTS = ["An otter near Oslo", "Rain in Lima", "An otter again", "Nothing here", "Snow in Quito"]
FIRST = "1:0-18"
OSLO, OTTER = Span(14, 18, "City"), Span(3, 8, "Animal")


def new(pool=TEXTS, types=None, **options):
    return ActiveLearner(pool, types, tagger=FeatureCRF(), **options)


def ids(queries):
    return [query.id for query in queries]


def labels(learner):
    return {document.id: list(document.spans) for document in learner.labelled().documents}


def test_a_query_says_where_it_stands():
    query = new(["First one. Rain in Lima."]).query("1:11-24")
    assert (query.text, query.document, query.start) == ("Rain in Lima.", "1", 11)
    assert [query.text[start:end] for start, end in query.tokens] == ["Rain", "in", "Lima", "."]


def test_pending_queries_are_left_out_until_released():
    learner = new()
    first, second = learner.propose(2), learner.propose(10)
    assert len({*ids(first), *ids(second)}) == 5
    assert learner.propose(1) == []
    learner.release(ids(first))
    assert learner.pending == second
    assert set(learner.propose(10)) == set(first)


def test_finished_and_skipped_sentences_are_never_asked_again():
    learner = new()
    empty, skipped = learner.propose(2)
    learner.teach([Answer(empty.id), Answer(skipped.id, skip=True)])
    learner.release([empty.id, skipped.id])
    learner.fit()
    assert len(rest := learner.propose(10)) == 3
    assert not {empty, skipped} & set(rest)
    assert labels(learner) == {empty.id: []}


def test_a_late_answer_counts_for_the_round_that_asked():
    learner = new()
    learner.release(ids(learner.propose(5)))
    learner.fit()
    learner.fit()
    assert learner.teach([Answer(FIRST, [OSLO], "a1", 4.5)]) == 1
    made = learner.labelled().documents[0].provenance
    assert (made.round, made.annotator, made.seconds, made.source) == (0, "a1", 4.5, "person")
    assert FIRST not in ids(learner.propose(5))


def test_a_repeat_is_harmless_even_after_a_correction():
    learner = new()
    assert learner.teach([Answer(FIRST, [OSLO, OTTER]), Answer(FIRST, [tuple(OTTER), list(OSLO)])]) == 1
    learner.teach([Answer(FIRST, [OSLO])])
    assert learner.teach([Answer(FIRST, [OSLO, OTTER])]) == 0
    assert labels(learner) == {FIRST: [OSLO]}
    assert len(learner.log) == 2


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0, 1), (2, 0, 1)])
def test_corrections_hold_in_any_order_and_can_go_back(order):
    answers = [Answer(FIRST, [OSLO])]
    answers.append(Answer(FIRST, [OTTER], supersedes=answers[0].id))
    answers.append(Answer(FIRST, [OSLO], supersedes=answers[1].id))
    learner = new()
    learner.teach(answers[i] for i in order)
    assert learner.log.current()[FIRST].id == answers[2].id


def test_a_correction_reaches_the_model():
    learner = new()
    for spans in ([OSLO], [OTTER]):
        learner.teach([Answer(FIRST, spans)])
        learner.fit()
        assert learner.tagger.predict(TEXTS[:1]) == [spans]


def test_a_skip_withdraws_labels_only_by_naming_them():
    learner, answer = new(), Answer(FIRST, [OSLO])
    learner.teach([answer, Answer(FIRST, skip=True)])
    assert labels(learner) == {FIRST: [OSLO]}
    learner.teach([Answer(FIRST, skip=True, supersedes=answer.id)])
    assert labels(learner) == {}


def test_the_order_of_arrival_changes_nothing(demo):
    results = []
    for step in (1, -1):
        learner = new(demo[0])
        learner.teach(SimulatedOracle(demo[0])(learner.propose(20))[::step])
        learner.fit()
        results.append((learner.tagger.weights()["sparse"].tobytes(), learner.propose(10)))
    assert results[0] == results[1]


def test_teaching_fits_nothing_and_audits_are_never_trained_on():
    learner = new()
    learner.teach([Answer(FIRST, [OTTER], audit=True), Answer("2:0-12", [(8, 12, "City")])])
    assert learner.tagger.tagset is None
    learner.fit()
    assert learner.tagger.tagset.types == ("City",)


@pytest.mark.parametrize(("types", "found"), [(["City"], True), (["City", "Animal"], False)])
def test_earlier_sentences_are_no_negatives_for_an_added_type(types, found):
    learner = new([f"An otter near Oslo {i}" for i in range(9)], types)
    *early, last = learner.propose(9)
    learner.add_type("Animal")
    learner.teach([*(Answer(query.id, [OSLO]) for query in early), Answer(last.id, [OSLO, OTTER])])
    learner.fit()
    assert (OTTER in learner.tagger.predict([last.text])[0]) == found


def test_a_partial_answer_and_a_split_token_are_exported_as_given(tmp_path):
    learner = new(["OsloLima is far"], ["City"])
    spans = [Span(0, 4, "City"), Span(4, 8, "City")]
    learner.teach([Answer("1:0-15", spans, asked=[(0, 8)])])
    learner.fit()
    write(learner.labelled(), tmp_path / "out.jsonl")
    (sentence,) = read(tmp_path / "out.jsonl")
    assert (list(sentence.spans), sentence.unlabelled) == (spans, ((8, 15),))
    assert learner.tagger.predict(["Oslo Lima"]) == [[(0, 4, "City"), (5, 9, "City")]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"query_id": "nowhere"}, "no sentence 'nowhere'"),
        ({"spans": [(0, 99, "City")]}, "marks nothing"),
        ({"spans": [(0, 2)]}, r"\(start, end, label\)"),
        ({"spans": [(0, 2, "city")]}, "'city', which is not among City"),
        ({"seconds": -1}, "`seconds` is -1"),
        ({"asked": [(0, 99)]}, "`asked` must be"),
        ({"skip": True}, "is a skip"),
        ({"source": "rumour"}, "Choose one of"),
    ],
)
def test_one_bad_answer_logs_none(change, message):
    learner, good = new(types=["City"]), Answer(FIRST, [OSLO])
    with pytest.raises(AlnerError, match=message):
        learner.teach([good, replace(good, **change)])
    assert len(learner.log) == 0


def test_an_empty_pool():
    learner = new([])
    learner.fit()
    assert learner.propose(3) == []


def test_the_pool_holds_no_labels(demo):
    assert demo[0].types
    assert not any(document.spans for document in new(demo[0]).pool.documents)


def test_a_subsample_bounds_what_is_scored_and_differs_by_round(demo):
    scored = []

    class Watched(Margin):
        def __call__(self, tagger, words, rng):
            scored.append(words.keys)
            return super().__call__(tagger, words, rng)

    learner = new(demo[0], utility=Watched(), selection=Top(), subsample=30)
    for _ in range(3):
        learner.teach(SimulatedOracle(demo[0])(learner.propose(5)))
        learner.fit()
    assert [len(keys) for keys in scored] == [30, 30]
    assert len(np.intersect1d(*scored)) < 15


def test_a_subsample_of_duplicates_does_not_end_the_run():
    learner = new([TEXTS[0]] * 30_000 + TEXTS[1:3], subsample=20)
    learner.teach([Answer(FIRST, [OSLO])])
    learner.fit()
    assert {query.text for query in learner.propose(2)} == set(TEXTS[1:3])


def test_a_saved_learner_goes_on_as_the_original(demo, tmp_path):
    learner, oracle = new(demo[0], demo[0].types), SimulatedOracle(demo[0])
    answers = oracle(learner.propose(20))
    learner.teach(answers[:15])
    learner.fit()
    learner.save(tmp_path)
    loaded = new(demo[0])
    loaded.load(tmp_path)
    assert (loaded.pending, loaded.types) == (learner.pending, learner.types)
    for each in (learner, loaded):
        assert each.teach(answers) == 5
        each.fit()
    assert loaded.propose(10) == learner.propose(10)
    with pytest.raises(AlnerError, match="not in this pool"):
        new(Corpus.from_texts(TEXTS)).load(tmp_path)


@pytest.mark.parametrize(
    ("second", "spans", "unlabelled", "types"),
    [
        (Answer(FIRST, [OTTER], asked=[(0, 8)], types=["Animal"]), [OTTER, OSLO], ((8, 14),), None),
        (Answer(FIRST, [OTTER], asked=[(0, 8)], types=["Animal", "City"]), [OTTER, OSLO], ((8, 14),), ("City",)),
        (Answer(FIRST, [], asked=[(14, 18)], types=["Animal"]), [OSLO], ((0, 14),), ("Animal", "City")),
        (Answer(FIRST, [OTTER], types=["Animal"]), [OTTER, OSLO], (), ("Animal",)),
        (Answer(FIRST, [OTTER]), [OTTER], (), ("Animal", "City")),
    ],
)
def test_an_answer_replaces_only_what_it_was_asked(second, spans, unlabelled, types):
    learner = new(types=["Animal", "City"])
    learner.teach([Answer(FIRST, [OSLO], asked=[(14, 18)], types=["City"]), second])
    (document,) = learner.labelled().documents
    assert (list(document.spans), document.unlabelled) == (spans, unlabelled)
    assert document.known_types == tuple(types or ())


def test_spans_may_come_from_an_iterator():
    learner = new()
    learner.teach(Answer(FIRST, iter([OSLO])))
    assert labels(learner) == {FIRST: [OSLO]}
    with pytest.raises(AlnerError, match="Give a list"):
        Answer(FIRST, types="City")


def test_withdrawn_labels_leave_no_model():
    learner, second = new(), Answer(FIRST, [OTTER])
    learner.teach([Answer(FIRST, [OSLO]), second])
    learner.fit()
    learner.teach([Answer(FIRST, skip=True, supersedes=second.id)])
    learner.fit()
    assert (labels(learner), learner.tagger.tagset) == ({}, None)


def test_saving_and_loading_lose_no_answer(tmp_path):
    first, second = new(), new()
    first.teach([Answer(FIRST, [OSLO])])
    first.save(tmp_path)
    with pytest.raises(AlnerError, match="would lose 1 answers"):
        second.save(tmp_path)
    second.teach([Answer(FIRST, [OTTER])])
    with pytest.raises(AlnerError, match="would lose this learner's answers"):
        second.load(tmp_path)


def test_the_taggers_language_must_be_the_pools():
    pool = Corpus.from_texts(["Guten Tag"], "de")
    assert new(pool).tagger.language == "de"
    with pytest.raises(AlnerError, match="The pool's language is de, and the tagger's fr"):
        ActiveLearner(pool, tagger=FeatureCRF("fr"))
