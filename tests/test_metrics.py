import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from seqeval.metrics import classification_report

from alner import AlnerError, evaluate, read

TAGS = st.sampled_from(["O", "O", "B-X", "I-X", "B-Y-z", "I-Y-z", "B-W"])


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=8), min_size=1, max_size=5))
def test_scores_equal_seqevals(tmp_path_factory, sentences):
    sentences = [[("B-X", "O")], *sentences]
    sides = [[[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1)]
    paths = [tmp_path_factory.getbasetemp() / name for name in ("gold.tsv", "predicted.tsv")]
    for path, side in zip(paths, sides, strict=True):
        path.write_text("\n".join("".join(f"w\t{tag}\n" for tag in tags) for tags in side))
    ours, theirs = evaluate(*map(read, paths)), classification_report(*sides, output_dict=True, zero_division=0)
    assert ours.macro_f1 == approx(theirs.pop("macro avg")["f1-score"])
    del theirs["weighted avg"]
    assert {name: list(row.values()) for name, row in theirs.items()} == {
        name: approx([s.precision, s.recall, s.f1, s.support])
        for name, s in {**ours.per_type, "micro avg": ours}.items()
    }


def test_plain_tags_score_their_accuracy(file):
    gold, predicted = file("a N\nb N\nc V\nd V", "gold.conll"), file("a N\nb V\nc V\nd V", "predicted.conll")
    assert evaluate(read(gold), read(predicted)).f1 == 0.75


def test_layout_and_the_order_of_spans_do_not_matter(file):
    gold = read(file("New B-X\nYork I-X\n, O\n\nOslo B-X\n"))
    other = read(file('{"text": "New  York,\\nOslo", "spans": [[11, 15, "X"], [0, 9, "X"]]}', "p.jsonl"))
    assert evaluate(gold, other).f1 == 1


def test_predictions_where_gold_has_no_labels_do_not_count(file):
    scores = evaluate(read(file("a B-X\nb _\nc O")), read(file("a B-X\nb B-X\nc B-X")))
    assert (scores.precision, scores.recall) == (0.5, 1)


def test_different_texts_and_unlabelled_gold_are_refused(file):
    with pytest.raises(AlnerError, match=r"differ after 1 characters.*gold document 1"):
        evaluate(read(file("a O\nb O")), read(file("a O\nc O")))
    with pytest.raises(AlnerError, match="no labels"):
        evaluate(read(file("a\nb")), read(file("a O\nb B-X")))


def test_a_type_that_nobody_looked_for_does_not_count(file):
    gold = read(file('{"text": "a b", "spans": [[0, 1, "X"]], "known_types": ["X"]}', "gold.jsonl"))
    assert evaluate(gold, read(file("a B-X\nb B-New"))).f1 == 1
    assert evaluate(gold, read(file("a B-X\nb B-X"))).precision == 0.5
