import math

import numpy as np
import pytest
from pytest import approx

from alner.corpus import Tagset
from alner.crf import numpy_chain
from alner.crf.numpy_chain import NumpyChain
from tests.crf.enumeration import Enumeration

LENGTHS = np.array([3, 1, 5, 2, 4])


@pytest.mark.parametrize(("scheme", "scale"), [("IOB2", 1), ("BIOES", 3), ("BIOES", 40), (None, 1)])
def test_it_agrees_with_enumeration(scheme, scale, monkeypatch):
    monkeypatch.setattr(numpy_chain, "_MAX_SUMS", 50)
    rng = np.random.default_rng(0)
    legal = Tagset(("X",), scheme or "IOB2").legal
    emissions = rng.normal(size=(LENGTHS.sum(), len(legal) - 1)) * scale
    table = np.where(legal, rng.normal(size=legal.shape), -np.inf) if scheme else np.zeros(legal.shape)
    chain = NumpyChain(emissions, LENGTHS, table if scheme else None)
    parts = np.split(emissions, chain.offsets[1:-1])
    truths = [Enumeration(part, table[:-1, :-1], table[-1, :-1], table[:-1, -1]) for part in parts]
    assert chain.best_path().tolist() == [tag for truth in truths for tag in truth.ranked()[0]]

    stretches = [(row, first) for row, length in enumerate(LENGTHS) for first in range(length)]
    patterns = [rng.random((rng.integers(1, 4), emissions.shape[1])) < 0.7 for _ in stretches]
    found = chain.span_probability([chain.offsets[row] + first for row, first in stretches], patterns)
    pairs = zip(stretches, patterns, strict=True)
    assert found == approx([math.exp(truths[row].log_mass(pattern, first)) for (row, first), pattern in pairs])
