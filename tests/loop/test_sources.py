"""Labels of people and of machines: which hold, what is trained on, and when a sentence leaves the pool."""

import json

import pytest

from alner import ActiveLearner, AlnerError, Answer, Span
from alner.taggers import FeatureCRF

TEXT = "She left New York University early"
ID = "1:0-34"
ORG, LOC, SHE = Span(9, 28, "ORG"), Span(9, 17, "LOC"), Span(0, 3, "PER")


def new():
    return ActiveLearner([TEXT, "Rain in Lima"], ["LOC", "ORG", "PER"], tagger=FeatureCRF())


def spans_of(learner):
    (document,) = learner.labelled().documents
    return list(document.spans)


def is_in_pool(learner):
    return ID in [query.id for query in learner.rank(9)]


@pytest.mark.parametrize("step", [1, -1])
def test_answers_about_different_types_are_both_kept_though_they_overlap(step):
    learner = new()
    learner.teach([Answer(ID, [ORG], types=["ORG"]), Answer(ID, [LOC], types=["LOC"])][::step])
    assert spans_of(learner) == [LOC, ORG]
    (example,) = learner.examples().items
    assert (example.spans, example.known) == ([(2, 5, "ORG")], {"LOC", "ORG"})


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("source", ["self_tagged", "hint", "model"])
def test_a_persons_answer_holds_against_a_machines(source, step):
    learner = new()
    learner.teach([Answer(ID, [ORG]), Answer(ID, [LOC, SHE], source=source)][::step])
    assert spans_of(learner) == [ORG]
    assert learner.labelled().documents[0].provenance.source == "person"
    assert [(each.spans, each.weight, each.source) for each in learner.examples().items] == [
        ([(2, 5, "ORG")], 1, "person")
    ]


def test_a_machine_can_neither_correct_nor_withdraw_a_persons_answer():
    learner, answer = new(), Answer(ID, [ORG])
    learner.teach([answer, Answer(ID, [LOC], source="hint", supersedes=answer.id)])
    learner.teach(Answer(ID, skip=True, source="hint", supersedes=answer.id))
    assert spans_of(learner) == [ORG]


def test_a_machines_labels_are_trained_on_with_their_weight_and_leave_the_sentence_in_the_pool():
    learner = new()
    learner.teach(Answer(ID, [LOC], source="hint", weight=0.25))
    assert [(each.weight, each.source) for each in learner.examples().items] == [(0.25, "hint")]
    assert learner.labelled().documents[0].provenance.source == "hint"
    assert (is_in_pool(learner), learner.engine.labelled_count, learner.remaining) == (True, 0, 2)
    learner.pose([ID])
    learner.teach(Answer(ID, [ORG], source="model"))
    assert [query.id for query in learner.pending] == [ID]


def test_a_machine_fills_only_what_a_person_left_open_and_the_persons_part_keeps_its_weight():
    learner = new()
    learner.teach([Answer(ID, [LOC, SHE], source="hint", weight=0.25), Answer(ID, [ORG], asked=[(9, 28)])])
    together, alone = learner.examples().items
    assert (together.spans, together.asked.all(), together.weight) == ([(0, 1, "PER"), (2, 5, "ORG")], True, 0.25)
    assert (alone.spans, alone.asked.sum(), alone.weight) == ([(2, 5, "ORG")], 3, 0.75)
    assert spans_of(learner) == [ORG]


def test_nothing_is_learnt_from_a_machines_labels_on_an_audit_sentence():
    learner = new()
    learner.teach([Answer(ID, [LOC], source="hint"), Answer(ID, [ORG], audit=True)])
    assert not learner.examples().items


def test_a_settlement_outranks_later_answers():
    learner = new()
    learner.teach([Answer(ID, [LOC], "a"), Answer(ID, [ORG], "lead", settles=True), Answer(ID, [SHE], "b")])
    assert spans_of(learner) == [ORG]


def test_withdrawing_one_persons_answer_lets_anothers_hold():
    learner, second = new(), Answer(ID, [ORG], "b")
    learner.teach([Answer(ID, [LOC], "a"), second, Answer(ID, (), "b", skip=True, supersedes=second.id)])
    assert spans_of(learner) == [LOC]


@pytest.mark.parametrize(
    ("first", "rest"),
    [({"asked": [(0, 8)]}, {"asked": [(9, 34)]}), ({"types": ["PER"]}, {"types": ["LOC", "ORG"]})],
    ids=["ranges", "types"],
)
def test_a_sentence_leaves_the_pool_when_people_have_covered_it(first, rest):
    learner = new()
    learner.teach(Answer(ID, [SHE], **first))
    assert is_in_pool(learner)
    learner.teach(Answer(ID, **rest))
    assert not is_in_pool(learner)
    learner.add_type("DATE")
    assert not is_in_pool(learner)


def test_a_final_answer_ends_the_asking_and_so_does_one_that_adds_nothing():
    learner = new()
    learner.teach(Answer(ID, asked=[(0, 8)], final=True))
    assert not is_in_pool(learner)
    learner, asked = new(), []
    while queries := learner.propose(9):
        asked += [query.id for query in queries]
        learner.teach(Answer(query.id, asked=[(0, 4)]) for query in queries)
    assert asked.count(ID) == 2


def test_sources_weights_and_what_is_left_to_ask_are_saved(tmp_path):
    learner, loaded = new(), new()
    learner.teach([Answer(ID, [LOC], source="hint", weight=0.5), Answer(ID, [SHE], asked=[(0, 3)])])
    learner.save(tmp_path)
    loaded.load(tmp_path)
    assert [example.weight for example in loaded.examples().items] == [0.5, 0.5]
    assert is_in_pool(loaded)


def test_in_format_version_1_every_answered_sentence_stays_finished(tmp_path):
    learner, loaded = new(), new()
    learner.teach(Answer(ID, [SHE], asked=[(0, 3)]))
    learner.save(tmp_path)
    state = json.loads((tmp_path / "state.json").read_text()) | {"format_version": 1}
    for name in ("finished", "held_for_audit", "held_for_validation"):
        del state[name]
    (tmp_path / "state.json").write_text(json.dumps(state))
    loaded.load(tmp_path)
    assert (spans_of(loaded), is_in_pool(loaded)) == ([SHE], False)


@pytest.mark.parametrize("weight", [0, -1, float("nan"), "heavy"])
def test_an_impossible_weight_is_refused(weight):
    with pytest.raises(AlnerError, match="`weight` is"):
        new().teach(Answer(ID, weight=weight))


def test_an_import_about_another_type_leaves_a_persons_labels_their_weight_and_source():
    learner = ActiveLearner(["Otters swim in Oslo"], ["Animal", "City"], tagger=FeatureCRF())
    (query,) = learner.propose(1)
    learner.teach([Answer(query.id, [(0, 6, "Animal")], types=["Animal"])])
    learner.teach([Answer(query.id, [(15, 19, "City")], types=["City"], source="imported", weight=0.01)])
    assert [(example.weight, example.source) for example in learner.examples().items] == [(1, "person")]
    learner.teach([Answer(query.id, [], source="imported", weight=0.5)])
    assert [(example.weight, example.source) for example in learner.examples().items] == [(0.5, "imported")]


def test_no_x_here_and_no_y_there_are_both_learnt():
    learner = ActiveLearner(["Ann saw Oslo", "Bob met Rome"], ["X", "Y"], tagger=FeatureCRF())
    first, second = (sentence.id for sentence in learner.pool)
    learner.teach([Answer(first, asked=[(0, 3)], types=["X"]), Answer(first, asked=[(8, 12)], types=["Y"])])
    learner.teach([Answer(second, [(0, 3, "X"), (8, 12, "Y")])])
    examples = learner.examples()
    tagset = examples.tagset("BIOES")
    left_open = [
        {tag.label for tag, is_open in zip(tagset.tags, row, strict=True) if is_open}
        for row in examples.allowed(tagset)
    ]
    assert left_open[:3] == [{"", "Y"}, {"", "X", "Y"}, {"", "X"}]


def test_a_repeated_sentence_is_exported_with_its_twins_labels_and_trained_on_once():
    learner = ActiveLearner(["Ann saw Oslo.", "It rained.", "Ann  saw Oslo.", "Ann saw Oslo."], tagger=FeatureCRF())
    first, _, third, fourth = (sentence.id for sentence in learner.pool)
    learner.teach([Answer(first, [(8, 12, "X")]), Answer(fourth, skip=True)])
    own, twin = learner.labelled().documents
    assert (own.provenance.source, twin.provenance.source, twin.spans) == ("person", "twin", ((9, 13, "X"),))
    assert len(learner.examples().items) == 1
    learner.teach([Answer(third, [])])
    assert [document.spans for document in learner.labelled().documents] == [own.spans, ()]
