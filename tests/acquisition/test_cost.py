from dataclasses import replace

import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Answer, Corpus, Provenance, Span
from alner import acquisition as a
from alner.acquisition.timing import TimeModel, Timing, modelled_seconds
from alner.loop import Partial, SimulatedOracle
from alner.taggers import Examples, FeatureCRF

TRUTH = TimeModel(10, 0.5, 2, {"quick": 0.5, "slow": 2})


def timings(count, breaks=0):
    rng, found = np.random.default_rng(0), []
    for number in range(count):
        tokens, entities, who = rng.integers(3, 80), rng.integers(0, 8), ("quick", "slow")[number % 2]
        seconds = TRUTH.seconds(tokens, entities, who) * rng.lognormal(0, 0.2) + 1200 * (number < breaks)
        found.append(Timing(tokens, tokens, entities, seconds, who))
    return found


@pytest.mark.parametrize(("count", "breaks", "error"), [(400, 0, 0.05), (400, 40, 0.08), (20, 1, 0.25)])
def test_rates_and_paces_are_learnt_despite_coffee_breaks_and_times_of_0(count, breaks, error):
    model = TimeModel.fitted([*timings(count, breaks), Timing(9, 9, 0, 0.0)])
    for case in [(10, 0, "quick"), (60, 5, "slow"), (30, 2, "newcomer")]:
        assert model.seconds(*case) == pytest.approx(TRUTH.seconds(*case), rel=error)


def test_without_times_it_is_the_formula():
    assert TimeModel.fitted([]).seconds(10, 2) == pytest.approx(2.27 + 2.19 + 5.6)


def test_seconds_use_the_expected_entities(fitted, demo):
    cost, known = a.Cost(source="formula"), demo[0].take(range(40))
    cost.update(a.Experience(Examples([]), fitted, timings(50)))
    assert cost.seconds(known.words) == pytest.approx([modelled_seconds(len(s), len(s.spans)) for s in known], abs=1)


def second_batch(corpus, seconds=None, **parts):
    learner = ActiveLearner(corpus, tagger=FeatureCRF(), selection=a.Top(), **parts)
    learner.teach(SimulatedOracle(corpus)(learner.propose(40)))
    learner.fit()
    return learner, np.array(
        [learner.engine.ledger.row(query.id) for query in learner.propose(100 if seconds else 20, seconds)]
    )


@pytest.fixture(scope="module")
def timed(demo):
    """Every other sentence is slow."""
    documents = [s.alone() for s in {s.text: s for s in demo[0]}.values()]
    return Corpus([replace(d, provenance=Provenance(seconds=50 if row % 2 else 5)) for row, d in enumerate(documents)])


@pytest.mark.parametrize("annotation", [None, Partial])
@pytest.mark.parametrize(
    ("method", "slow"),
    [("blind", range(6, 15)), ("ranks", range(5)), ("ratio", range(3)), ("peak", range(3)), ("constrained", [0])],
)
def test_each_method_avoids_slow_sentences(timed, method, slow, annotation):
    _, rows = second_batch(timed, cost=a.Cost(method, "recorded"), annotation=annotation and annotation())
    assert (rows % 2).sum() in slow


def test_the_ratio_is_the_summed_margin_over_the_seconds(demo):
    learner, _ = second_batch(demo[0], cost=a.Cost("ratio"))
    selector, words = learner.engine.selector, demo[1].words
    expected = a.Margin("sum")(learner.tagger, words, None) / selector.cost.seconds(words)
    assert selector.utility(learner.tagger, words, None) == pytest.approx(expected)


def test_a_part_of_a_sentence_costs_less_and_least_if_only_that_is_read(demo):
    parts = [{}, {"annotation": Partial(0.9)}, {"annotation": Partial(0.9), "cost": a.Cost(reading="asked")}]
    whole, part, read = (second_batch(demo[0], **p)[0].engine.selector.cost.seconds(demo[1].words).sum() for p in parts)
    assert whole > 1.05 * part > 1.2 * read


@pytest.mark.parametrize("utility", [a.Margin, a.Random])
def test_a_batch_is_filled_to_its_time(timed, utility):
    _, rows = second_batch(timed, 203, utility=utility(), cost=a.Cost("blind", "recorded"))
    assert sum(timed[row].seconds for row in rows) == 200


def test_recorded_times_must_all_be_there(demo):
    with pytest.raises(AlnerError, match=r"has no time.*`source` to learnt"):
        ActiveLearner(demo[0], tagger=FeatureCRF(), cost=a.Cost(source="recorded"))


def test_a_correction_is_no_timing(demo):
    learner, _ = second_batch(demo[0], cost=a.Cost())
    before, first = learner.engine.selector.cost.time_model, next(iter(learner.log))
    learner.teach([Answer(first.answer.query_id, [], "other", 1.0, asked=[(0, 3)])])
    learner.propose(1)
    assert learner.engine.selector.cost.time_model == before


def test_the_cheapness_criterion_is_the_learners_cost(timed):
    _, rows = second_batch(timed, utility=a.combined(["cheapness"]), cost=a.Cost("blind", "recorded"))
    assert (rows % 2).sum() == 0


def test_plain_tags_are_charged_as_they_are_predicted(demo):
    tags = Corpus(demo[0].with_spans([[Span(*t, "T") for t in s.tokens.tolist()] for s in demo[0]]).documents, "tags")
    learner, _ = second_batch(tags, 100)
    assert 95 < sum(answer.seconds for answer in SimulatedOracle(tags)(learner.pending)) <= 100.1


def test_more_sentences_fit_the_time_if_only_their_doubtful_tokens_are_read(demo):
    whole = second_batch(demo[0], 300, cost=a.Cost())[1]
    partly = second_batch(demo[0], 300, cost=a.Cost(reading="asked"), annotation=Partial(0.9))[1]
    assert 1 < len(whole) < len(partly) < 100
