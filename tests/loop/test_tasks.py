import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Answer, Corpus, evaluate, load_model, registry
from alner.acquisition import Random, Top, Utility
from alner.crf import Independent
from alner.loop import MultiTaskLearner, SimulatedOracle
from tests.taggers.samples import corpus_of, fit

POOL = corpus_of(*(f"{number} Oslo/City" for number in range(100)))


class Near(Utility):
    def __init__(self, number):
        self.number = number

    def __call__(self, model, words, rng):
        return np.array([1 / (1 + abs(int(first) - self.number)) for first, _ in words])


def batches(rule, weights, rounds, utilities=None):
    utilities = utilities or {"low": Near(0), "high": Near(99)}
    learners = {
        name: ActiveLearner(POOL, tagger=registry.taggers["hmm"](), utility=u, selection=Top())
        for name, u in utilities.items()
    }
    together, found = MultiTaskLearner(learners, rule, weights), []
    for _ in range(rounds + 1):
        queries = together.propose(4)
        assert queries["low"] == queries["high"]
        together.teach({name: SimulatedOracle(POOL)(own) for name, own in queries.items()})
        together.fit()
        found.append(np.mean([int(query.document) for query in queries["low"]]))
    return found[1:]


def test_tasks_take_turns_of_their_length():
    assert [mean > 50 for mean in batches("alternating", [2, 1], 6)] == [False, False, True] * 2


@pytest.mark.parametrize(("weights", "low", "high"), [([2, 1], 0, 5), ([1, 2], 94, 99)])
def test_the_heavier_task_wins_a_conflict(weights, low, high):
    assert low < batches("ranks", weights, 1)[0] < high


def test_ranks_find_what_serves_both():
    assert 40 <= batches("ranks", None, 1, {"low": Near(40), "high": Near(50)})[0] <= 50


def test_random_stays_the_same_sample_under_either_rule():
    one, other = (batches(rule, None, 3, {"low": Random(), "high": Random()}) for rule in ("ranks", "alternating"))
    assert one == other


@pytest.mark.parametrize(
    ("rule", "weights"), [("ranks", [1]), ("ranks", [0, 0]), ("ranks", [2, -1]), ("alternating", [0.5, 1])]
)
def test_wrong_weights(rule, weights):
    with pytest.raises(AlnerError, match="`weights` is"):
        batches(rule, weights, 0)


@pytest.mark.parametrize("name", ["feature_crf", "frozen_transformer_crf", "bilstm_crf", "transformer_crf"])
def test_a_layer_without_transitions(tiny, name, tmp_path):
    corpus = Corpus(corpus_of("the/+1 dogs/+1 bark/root", "rain/root falls/-1").documents, kind="tags")
    fit(registry.taggers[name](**tiny[name], transitions=False), corpus).save(tmp_path)
    tagger = load_model(tmp_path)
    assert (type(tagger.posterior(corpus.words)), evaluate(corpus, tagger.label(corpus)).f1) == (Independent, 1)
    with pytest.raises(AlnerError, match="Set `transitions` to true"):
        fit(tagger, POOL)


def test_the_baselines():
    assert batches("first", None, 2) == batches("alternating", [1, 0], 2)
    assert batches("random", None, 2) == batches("ranks", None, 2, {"low": Random(), "high": Random()})


def test_one_invalid_answer_logs_none_in_any_layer():
    together = MultiTaskLearner({name: ActiveLearner(POOL, tagger=registry.taggers["hmm"]()) for name in "ab"})
    with pytest.raises(AlnerError, match="no sentence 'nowhere'"):
        together.teach({"a": [Answer(POOL[0].id)], "b": [Answer("nowhere")]})
    assert not len(together.learners["a"].log)
