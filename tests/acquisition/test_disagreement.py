import numpy as np
import pytest
import torch
from pytest import approx
from scipy.stats import entropy

from alner import acquisition as a
from alner.corpus import Tagset, Words
from alner.crf import Independent

TAGSET = Tagset(("X", "Y"), "IOB2")
WORDS = Words.of([["a", "b", "c"], ["d"]])
PATHS = ["B-X I-X B-Y O", "B-X I-X B-Y O", "B-X O B-Y O", "B-Y I-Y O O"]
P = np.array([[[0.6 if n == tag else 0.1 for n in TAGSET.names] for tag in path.split()] for path in PATHS])
MEAN = P.mean(0)
KL = entropy(P, MEAN, axis=2).mean(0)


@pytest.mark.parametrize(
    ("utility", "values"),
    [
        (a.VoteEntropy(), [(2 * entropy([3, 1]) + entropy([2, 1, 1])) / 3, 0]),
        (a.VoteEntropy("max"), [entropy([2, 1, 1]), 0]),
        (a.BALD(), [KL[:3].mean(), 0]),
        (a.FComplement(), [0 + 0.5 + 0.5 + 1 + 1 + 1, 0]),
        (a.VariationRatio(), [0.5, 0]),
        (a.Entropy(), [entropy(MEAN[:3], axis=1).mean(), entropy(MEAN[3])]),
        (a.SequenceLeastConfidence(), [1 - 0.6**3, 0.4]),
    ],
)
def test_values(utility, values):
    members = (Independent(torch.from_numpy(p).log(), WORDS.lengths) for p in P)
    assert utility.of_members(members, WORDS, TAGSET) == approx(values, abs=1e-6)
