"""What holds, from events alone."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alner.labels import Edit, Labels, Reset, Retraction, Statement, TypeChange, in_force, standing, what_holds
from alner.labels.matching import transferred
from alner.labels.merging import merge

TEXT = (0, 20)
X, Y = (0, 3, "X"), (8, 12, "Y")


def said(number, *spans, by="", extent=TEXT, asked=None, types=None, mends=None, self_tags=None, **others):
    return Statement(number, by, Labels.of(extent, spans, asked, types, self_tags, mends=mends), **others)


def spans(*events, extent=TEXT):
    holding = what_holds(events, extent)
    return holding and holding.labels.spans


RANKINGS = {
    "the later holds": ([said("a"), said("b")], "ba"),
    "a correction withdraws": ([said("a"), said("b", supersedes={"a"})], "b"),
    "even if it comes first": ([said("b", supersedes={"a"}), said("a")], "b"),
    "a settlement outranks later answers": ([said("a", status="settled"), said("b")], "ab"),
    "a person outranks a later machine": ([said("a"), said("b", source="model")], "ab"),
    "a machine cannot settle": ([said("a"), said("b", source="model", status="settled")], "ab"),
    "a join outranks less text": ([said("a", is_join=True), said("b", extent=(0, 4))], "ab"),
    "an imported page does not": ([said("a", source="imported"), said("b", extent=(0, 4))], "ba"),
    "nor a join a settlement": ([said("a", is_join=True), said("b", extent=(0, 4), status="settled")], "ba"),
    "a plain skip withdraws nothing": ([said("a"), said("b", status="skip")], "a"),
    "nor does a draft": ([said("a"), said("b", status="draft", supersedes={"a"})], "a"),
    "a skip withdraws its author's answers alone": (
        [said("a", by="1"), said("b", by="2"), said("c", by="2"), said("d", by="2", status="skip", supersedes={"c"})],
        "a",
    ),
}


@pytest.mark.parametrize(("statements", "expected"), RANKINGS.values(), ids=RANKINGS)
def test_statements_are_ranked_with_the_strongest_first(statements, expected):
    assert "".join(statement.id for statement in standing(statements)) == expected


def test_a_later_answer_decides_only_the_types_and_ranges_that_it_looked_at():
    assert spans(said(1, X, Y), said(2, types=["X"])) == (Y,)
    assert spans(said(1, X, Y), said(2, asked=[(5, 20)])) == (X,)
    assert spans(said(1, X, Y), said(2)) == ()


def test_a_span_that_gives_way_in_part_leaves_the_rest_of_its_text_unlabelled():
    labels = what_holds([said(1, Y), said(2, asked=[(0, 10)])], TEXT).labels
    assert (labels.spans, labels.gaps) == ((), ((10, 12),))


def test_two_partial_answers_keep_their_own_types():
    labels = what_holds([said(1, asked=[(0, 5)], types=["X"]), said(2, asked=[(5, 20)], types=["Y"])], TEXT).labels
    assert labels.scope == ((0, 5, {"X"}), (5, 20, {"Y"}))


def test_a_mended_break_stays_unless_it_is_settled_or_inside_a_stronger_span():
    def breaks(*later):
        return what_holds([said(1, mends=[(10, True)]), *later], TEXT).labels.breaks([])

    assert (breaks(said(2)), breaks(said(2, mends=[(5, True)]))) == ([10], [5, 10])
    assert breaks(said(2, status="settled")) == breaks(said(2, Y)) == breaks(said(2, mends=[(10, False)])) == []


def test_self_tags_give_way_to_anybody_who_has_looked():
    partial = said(2, asked=[(0, 5)], self_tags=[Y])
    assert what_holds([partial], TEXT).labels.all_spans == (Y,)
    assert what_holds([said(1), partial], TEXT).labels.all_spans == ()


def test_an_edit_corrects_the_earlier_statements_that_it_fits():
    edit = Edit(3, (X,), ((0, 3, "Y"),))
    assert spans(said(1, X), said(2, X), edit, Retraction(4, {2})) == ((0, 3, "Y"),)
    assert in_force([said(1, (0, 3, "Z")), said(2, X), edit])[0].labels.spans == ((0, 3, "Z"),)
    assert spans(edit, said(4, X)) == (X,)
    assert spans(said(1, (0, 5, "X")), Edit(2, (), (X,))) == ((0, 5, "X"),)


def test_an_edit_outlasts_the_undoing_of_an_earlier_change_of_its_spans_type():
    assert spans(said(1, X), TypeChange(2, "X", "Y"), Edit(3, ((0, 3, "Y"),), ()), Retraction(4, {2})) == ()


@pytest.mark.parametrize("change", [TypeChange(3, "Y", "X"), Edit(3, (Y,), ((*Y[:2], "X"),))])
def test_a_span_with_a_new_type_is_not_hidden_by_an_answer_that_never_saw_the_old_one(change):
    assert spans(said(1, X, Y), said(2, types=["X"]), change) == ((*Y[:2], "X"),)


def test_marking_one_span_of_a_type_hides_no_other_of_a_weaker_answer():
    assert spans(said(1, Y), said(2, types=["X"]), Edit(3, (), ((14, 16, "Y"),))) == (Y, (14, 16, "Y"))


def test_a_change_of_types_reaches_answers_that_were_under_way():
    assert spans(TypeChange(1, "X", "Y"), said(2, X)) == ((0, 3, "Y"),)
    assert spans(TypeChange(1, "X"), said(2, X)) == ()
    assert spans(TypeChange(1, "X"), said(2, X), Retraction(3, {1})) == (X,)


def test_a_reset_sets_aside_what_people_were_asked_before_it():
    assert spans(Reset(5, 5), said(6, X, question=1)) is None
    assert spans(said(2, X, source="imported"), Reset(5, 5)) == (X,)


SPANS = st.lists(st.tuples(st.integers(0, 4), st.sampled_from("XY")), max_size=3).map(
    lambda drawn: tuple((4 * at, 4 * at + 3, label) for at, label in dict(drawn).items())
)
EVENTS = st.one_of(
    st.builds(lambda own, types: said(0, *own, types=types), SPANS, st.sampled_from([None, ["X", "Y"]])),
    st.builds(Edit, st.just(0), SPANS, SPANS),
    st.builds(TypeChange, st.just(0), st.just("X"), st.sampled_from(["Y", None])),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(EVENTS, max_size=6), st.sets(st.integers(0, 5)))
def test_retracted_events_are_as_if_they_had_never_been_and_can_be_brought_back(events, gone):
    events = [replace(event, id=number) for number, event in enumerate(events)]
    retraction = Retraction(10, frozenset(gone))
    assert what_holds([*events, retraction], TEXT) == what_holds([e for e in events if e.id not in gone], TEXT)
    assert what_holds([*events, retraction, Retraction(11, frozenset({10}))], TEXT) == what_holds(events, TEXT)


def test_a_merge_takes_the_files_changes_and_leaves_the_others():
    other = (0, 3, "Z")
    edits, conflicts = merge([X, Y], [X], [other, Y])
    assert ([(edit.removed, edit.added) for edit in edits], conflicts) == ([((Y,), ())], [])
    assert merge([X], [], [other]) == ([], [(0, 3)])
    assert merge([X], [other], [other]) == ([], [])


def test_labels_move_to_a_text_with_other_white_space():
    labels = Labels.of((0, 11), [(0, 8, "X")], [(0, 8)])
    moved = transferred(labels, "New York , ", "New  York,")
    assert (moved.spans, moved.gaps) == (((0, 9, "X"),), ((9, 10),))
