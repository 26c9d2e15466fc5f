"""Simulated mistakes, finding them, and the analysis of a tagger's errors."""

from collections import Counter

import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Answer, Corpus, Document, Span, evaluate
from alner.loop import Annotator, SimulatedOracle
from alner.metrics.errors import Judged, analyse, differences
from alner.metrics.spans import side_by_side
from alner.taggers import FeatureCRF


def answered(pool, *annotators, seed=0):
    learner = ActiveLearner(pool, tagger=FeatureCRF())
    answers = SimulatedOracle(pool, annotators=annotators, seed=seed)(learner.query(s.id) for s in pool)
    learner.teach(answers)
    return learner, answers


@pytest.mark.parametrize(("mistake", "kind"), [("miss", "missed"), ("swap", "type"), ("shift", "boundary")])
def test_each_annotator_makes_their_own_mistakes_at_their_rate(demo, mistake, kind):
    people = Annotator("careful"), Annotator("careless", **{mistake: 0.4})
    _, answers = answered(demo[0], *people)
    errors, spans = Counter(), 0
    for sentence, answer in zip(demo[0], answers, strict=True):
        errors.update((answer.annotator, each.kind) for each in differences(sentence.spans, answer.spans))
        spans += len(sentence.spans) * (answer.annotator == "careless")
    assert list(errors) == [("careless", kind)]
    assert 0.3 < errors.total() / spans < 0.5
    assert answers == answered(demo[0], *people)[1] != answered(demo[0], *people, seed=1)[1]


def test_impossible_rates_are_refused():
    with pytest.raises(AlnerError, match="add up to 1 at most"):
        Annotator(miss=0.6, swap=0.6)


def test_most_mistakes_are_near_the_top_with_their_right_correction(demo):
    learner, answers = answered(demo[0], Annotator("a", 0.02, 0.02, 0.02))
    given = {answer.query_id: set(answer.spans) for answer in answers}
    gold = {s.id: set(s.spans) for s in demo[0] if set(s.spans) != given[s.id]}
    top = [error for error in learner.label_errors()[: 2 * len(gold)] if error.sentence.id in gold]
    mended = [given[e.sentence.id].difference(e.given).union(e.proposed) == gold[e.sentence.id] for e in top]
    assert len(top) >= 0.75 * len(gold) > 10
    assert np.mean(mended) > 0.8


def test_what_nobody_was_asked_is_not_flagged():
    pool = Corpus.from_texts(f"On day {n} we saw Oslo again." for n in range(10, 40))
    learner = ActiveLearner(pool, ["X", "Y"], tagger=FeatureCRF())
    ids = [sentence.id for sentence in pool]
    learner.teach(Answer(key, [(17, 21, "X")]) for key in ids[4:])
    learner.teach(
        [Answer(ids[0], asked=[(0, 9)]), Answer(ids[1], types=["Y"]), Answer(ids[2]), Answer(ids[3], [(17, 20, "X")])]
    )
    found = {e.sentence.id: (e.reason, e.proposed, e.elsewhere) for e in learner.label_errors()}
    assert (found.keys(), found[ids[2]]) == ({ids[2], ids[3]}, ("missed", (Span(17, 21, "X"),), 26))


def test_errors_by_kind_type_and_familiarity():
    gold = [Span(0, 3, "P"), Span(8, 12, "L"), Span(17, 25, "L"), Span(29, 32, "P")]
    predicted = [Span(0, 3, "P"), Span(4, 7, "P"), Span(8, 12, "P"), Span(21, 25, "L")]
    found = analyse([Judged("Ann saw Oslo and New York or Bob", gold, predicted)] * 2, {"ann", "oslo"})
    assert {kind: each["count"] for kind, each in found["kinds"].items()} == dict.fromkeys(found["kinds"], 2)
    assert [(e["count"], e["gold"][0]["start"]) for e in found["kinds"]["missed"]["examples"]] == [(2, 29)]
    assert (found["types"]["P"]["precision"].value, found["types"]["L"]["recall"].value) == (1 / 3, 0)
    assert (found["mentions"]["seen"]["recall"].value, found["mentions"]["unseen"]["support"]) == (0.5, 4)
    cells = {(cell["gold"], cell["predicted"]): cell["count"] for cell in found["confusion"]}
    assert cells == dict.fromkeys([("P", "P"), ("L", "P"), ("L", None), ("P", None), (None, "P"), (None, "L")], 2)


def test_the_analysis_has_the_scores_of_evaluate_however_the_text_is_split(demo, fitted):
    labelled = fitted.label(demo[1])
    shifts = np.cumsum([0, *(len(s.text) + 2 for s in labelled)]).tolist()
    spans = [Span(a + at, b + at, t) for s, at in zip(labelled, shifts, strict=False) for a, b, t in s.spans]
    predicted = Corpus([Document.from_text("all", "\n\n".join(s.text for s in labelled), spans)])
    f1 = analyse(side_by_side(demo[1], predicted))["all"]["f1"]
    assert f1.low < f1.value == pytest.approx(evaluate(demo[1], labelled).f1)
    assert 0.05 < f1.high - f1.low < 0.3
