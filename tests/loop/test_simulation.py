import json

import pytest
from pytest import approx

from alner import ActiveLearner, Span, evaluate, read
from alner.acquisition import Top
from alner.analysis import cost_for
from alner.loop import Evaluator, Schedule, SimulatedOracle, Simulation
from alner.taggers import FeatureCRF


def simulate(pool, test, schedule):
    learner = ActiveLearner(pool, tagger=FeatureCRF(), selection=Top())
    simulation = Simulation(learner, SimulatedOracle(pool), Evaluator(test), schedule)
    return simulation, list(simulation.rounds())


@pytest.mark.parametrize(
    ("unit", "budget"), [("tokens_asked", 300), ("tokens_read", 300), ("sentences", 23), ("seconds", 300)]
)
def test_the_batch_that_passes_the_budget_is_the_last_and_whole(demo, unit, budget):
    _, curve = simulate(*demo, Schedule(budget, unit, batch_size=7, seed_size=5))
    assert curve[-2][unit] < budget <= curve[-1][unit]
    assert [point["sentences"] for point in curve] == list(range(5, 5 + 7 * len(curve), 7))


def test_costs_and_scores_are_those_of_the_labelled_sentences(demo):
    simulation, curve = simulate(*demo, Schedule(40, "sentences", 10))
    labelled, last = simulation.learner.labelled(), curve[-1]
    tokens, entities = len(labelled.words.ids), sum(len(sentence.spans) for sentence in labelled)
    assert (last["tokens_read"], last["tokens_asked"]) == (tokens, tokens)
    assert last["seconds"] == approx(2.27 * 40 + 0.219 * tokens + 2.80 * entities)
    scores = evaluate(demo[1], simulation.learner.tagger.label(demo[1]))
    assert (last["f1"], last["macro_f1"]) == approx((scores.f1, scores.macro_f1))
    assert f"{scores.f1:.4f}" in simulation.test.report(simulation.learner.tagger)


def test_a_pool_that_runs_dry_ends_the_run(demo):
    _, curve = simulate(demo[0].take(range(25)), demo[1], Schedule())
    assert [point["sentences"] for point in curve] == [20, 25]


def test_recorded_times_and_missing_labels(file):
    records = [
        {"text": "Rain in Oslo. Sun in Lima.", "spans": [[8, 12, "City"]], "seconds": 10, "unlabelled": [[18, 26]]},
        {"text": "No labels here"},
    ]
    pool = read(file("\n".join(map(json.dumps, records)), "pool.jsonl"))
    (point,) = simulate(pool, pool, Schedule())[1]
    assert [point[unit] for unit in ("sentences", "tokens_read", "tokens_asked", "seconds")] == [2, 8, 5, 10]


def test_a_type_that_only_the_test_set_has_is_missed(demo):
    test = demo[1].with_spans([[Span(0, 1, "Unseen")] for _ in demo[1]])
    simulation, _ = simulate(demo[0], test, Schedule(1))
    missed = simulation.test(simulation.learner.tagger).per_type["Unseen"]
    assert (missed.support, missed.recall) == (len(test), 0)


def test_the_cost_for_a_score_needs_it_held_for_three_points():
    def curve(*scores):
        return [{"tokens_asked": 500 * i, "f1": f1} for i, f1 in enumerate(scores, start=1)]

    assert cost_for(0.7, [curve(0.5, 0.8, 0.6, 0.7, 0.8, 0.9)]) == 2000
    assert cost_for(0.7, [curve(0.5, 0.8, 0.8)]) is None
    assert cost_for(0.7, [curve(0.5, 0.5, 0.5, 0.5), curve(0.6, 1, 1, 1, 1)]) == 1000
