"""The training loss of a linear CRF, and its gradient."""

import numpy as np
from numba import prange

from alner.arrays import Bools, Floats, Ints
from alner.corpus import Words
from alner.corpus.schemes import PLAIN
from alner.crf.compilation import BLOCKS, parallel
from alner.crf.simd import exponentiate
from alner.crf.sum_product import forward_backward
from alner.taggers.linear import products
from alner.taggers.linear.lbfgs import dot
from alner.taggers.linear.model import LinearModel

_CURVATURE = 0.01  # a typical p (1 - p) of a token's tag near the optimum


class LinearLoss:
    """sum over sentences of (log Z - log Z(allowed)) + l2 / 2 |w|²

    In Z, the tag O scores `margin` more wherever the labels rule it out, so that it must lose by that much (Gimpel and
    Smith 2010). That trades precision for recall. `features` are each distinct word's rows of the sparse weights.
    """

    def __init__(
        self, model: LinearModel, words: Words, features: Ints, vectors: Ints, allowed: Bools, l2: float, margin: float
    ) -> None:
        self._model, self._words, self._features, self._vectors = model, words, features, vectors
        self._allowed, self._l2 = allowed, l2
        self._margins = margin * ~allowed[:, 0] * (model.tagset.scheme != PLAIN)
        self._blocks = words.offsets.searchsorted(np.linspace(0, words.size, BLOCKS + 1))

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        model, words, weights = self._model, self._words, self._model.view(flat)
        emissions = model.emissions(weights, products.word_scores(self._features, weights.sparse), words, self._vectors)
        emissions[:, 0] += self._margins
        if model.tagset.transitions:
            table = model.transitions(weights)
            losses, of_tags, counts = forward_backward(
                emissions, words.offsets, table, self._allowed, self._blocks, True
            )
        else:
            (losses, of_tags), counts = _softmax_loss(emissions, self._allowed), np.zeros(1)
        gradient = np.float32(self._l2) * flat
        value = float(losses.sum()) + dot(gradient, flat) / 2
        sparse, dense, transitions = model.view(gradient)
        of_parts = products.part_gradients(of_tags, model.parts_of_tags, len(model.parts))
        products.add_sparse_gradient(of_parts, words.ids, words.offsets, self._features, sparse)
        if len(model.mean):
            raw = products.dense_gradients(self._vectors, of_parts).sum(0)
            dense += (raw - np.einsum("tc->c", of_parts)[:, None] * model.mean) * model.scale
        transitions += counts.sum(0)
        return value, gradient

    def inverse_curvature(self, vector_norm: float) -> Floats:
        """A guess at the inverse Hessian's diagonal, from each input's sum of squares."""
        squares = self._model.zeros()
        sparse, dense, transitions = self._model.view(squares)
        present, tokens = self._features >= 0, self._words.size
        counts = np.broadcast_to(np.bincount(self._words.ids)[:, None], present.shape)
        sparse[:] = np.bincount(self._features[present], counts[present])[:, None]
        dense[:] = tokens * vector_norm**2 / max(dense.shape[1], 1)
        transitions[:] = tokens / len(transitions)
        return 1 / (np.float32(self._l2) + np.float32(_CURVATURE) * squares)


@parallel
def _softmax_loss(scores: Floats, allowed: Bools) -> tuple[Floats, Floats]:
    """For independent tokens: the loss [T], and its gradient [T, K]."""
    losses, gradient = np.empty(len(scores)), np.empty(scores.shape)
    for t in prange(len(scores)):
        highest = scores[t].max()
        for k in range(scores.shape[1]):
            gradient[t, k] = scores[t, k] - highest
        exponentiate(gradient[t], -600.0)
        every, within = 0.0, 0.0
        for k in range(scores.shape[1]):
            every, within = every + gradient[t, k], within + gradient[t, k] * allowed[t, k]
        for k in range(scores.shape[1]):
            gradient[t, k] *= 1 / every - allowed[t, k] / within
        losses[t] = np.log(every / within)
    return losses, gradient
