import math

import numpy as np
import pytest
import torch
from pytest import approx

from alner import AlnerError
from alner import acquisition as a
from alner.corpus import Words
from alner.crf import Independent

P = [[0.5, 0.3, 0.2], [0.1, 0.8, 0.1]]
POSTERIOR = Independent(torch.tensor(P, dtype=torch.float64).log(), [2])
ENTROPIES = [-sum(p * math.log(p) for p in row) for row in P]


@pytest.mark.parametrize(
    ("utility", "value"),
    [
        (a.LeastConfidence(), (0.5 + 0.2) / 2),
        (a.Margin(), (0.8 + 0.3) / 2),
        (a.Margin("sum"), 0.8 + 0.3),
        (a.Margin("max"), 0.8),
        (a.Entropy(), sum(ENTROPIES) / 2),
        (a.SequenceLeastConfidence(), 1 - 0.4),
        (a.SequenceMargin(), 1 - (0.4 - 0.24)),
        (a.SequenceEntropy(), sum(ENTROPIES)),
        (a.MNLP(), -math.log(0.4) / 2),
    ],
)
def test_values(utility, value):
    assert utility.of_members([POSTERIOR], Words.of([["a", "b"]]), None) == approx([value])


@pytest.mark.parametrize("utility", [a.SequenceLeastConfidence(), a.SequenceMargin()])
def test_long_sentences_keep_their_order_where_the_value_rounds_to_1(utility):
    shorter, longer = utility.of(Independent(torch.tensor(P[:1] * 2100, dtype=torch.float64).log(), [1000, 1100]))
    assert shorter == approx(1)
    assert longer > shorter


def test_length_baselines():
    words = Words.of([["a"] * 2, ["a"], ["a"] * 3])
    assert (a.Longest()(None, words, None).argmax(), a.Shortest()(None, words, None).argmax()) == (2, 1)


def test_an_unknown_aggregate():
    with pytest.raises(AlnerError, match="mean, sum, max"):
        a.Margin("median")


def batch(selection, tagger, sentences, n, asked=(), seed=0, values=None):
    words, rng = Words.of(sentences), np.random.default_rng(seed)
    values = a.Margin()(tagger, words, rng) if values is None else values
    return selection(a.Candidates(words, values, tagger, Words.of(asked), rng), n).tolist()


def test_ties_are_broken_by_the_generator(fitted):
    batches = [batch(a.Top(), fitted, [["a"]] * 50, 5, seed=seed) for seed in (0, 0, 1)]
    assert batches[0] == batches[1] != batches[2]


@pytest.mark.parametrize("count", [200, 600])
def test_a_diverse_batch_holds_few_near_copies(fitted, demo, count):
    words = demo[1].words
    hardest = words[int(a.Margin()(fitted, words, None).argmax())]
    sentences = [*([*hardest, "and", f"so{i}"] for i in range(count)), *words]
    values = a.Margin()(fitted, Words.of(sentences), None)
    values[:count] = 1.2 * values.max()
    top, diverse = (
        sum(row < count for row in batch(s, fitted, sentences, 10, values=values)) for s in (a.Top(), a.Diverse())
    )
    assert top == 10
    assert 1 <= diverse <= 2


def test_a_diverse_batch_asks_exact_duplicates_once(fitted):
    sentences = [["an", "otter"], ["Skye"], ["an", "otter"], ["Skye"], ["asked", "before"]]
    rows = batch(a.Diverse(), fitted, sentences, 5, asked=[["asked", "before"]])
    assert sorted(sentences[row] for row in rows) == [["Skye"], ["an", "otter"]]


@pytest.mark.parametrize("values", [[math.nan, 1.0], [-0.5, -0.1], [1.0]])
def test_a_broken_utility_is_refused(fitted, values):
    with pytest.raises(AlnerError, match="one finite number from 0"):
        batch(a.Top(), fitted, [["a"], ["b"]], 1, values=np.array(values))
