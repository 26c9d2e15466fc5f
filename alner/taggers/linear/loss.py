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
from alner.taggers.linear.model import LinearModel, Weights

_CURVATURE = 0.01  # a typical p (1 - p) of a token's tag near the optimum
_PRIOR_TOKENS = 10_000  # for how many tokens an initial model's weights count
_MAX_BLOCKS = 256  # whose transition counts are in memory at once


class LinearLoss:
    """The sum over sentences of weight * (log Z - log Z(allowed)), plus the penalty l2 / 2 |w|².

    Args:
        model: The layout of the flat vector w.
        words: The sentences.
        features: Each distinct word's rows of the sparse weights.
        vectors: [T, D] Each token's vector, in bfloat16.
        allowed: [T, K] The tags that the labels leave open.
        l2: The strength of the penalty.
        margin: In Z, the tag O scores this much more wherever the labels rule it out, so that it must lose by that much
            (Gimpel and Smith 2010). That trades precision for recall.
        sentence_weights: Each sentence's weight. None is 1 for all.
    """

    def __init__(
        self,
        model: LinearModel,
        words: Words,
        features: Ints,
        vectors: Ints,
        allowed: Bools,
        l2: float,
        margin: float,
        sentence_weights: Floats | None = None,
    ) -> None:
        self._model = model
        self._words = words
        self._features = features
        self._vectors = vectors
        self._allowed = allowed
        self._l2: np.float32 | Floats = np.float32(l2)
        self._centre: Floats | None = None
        self._margins = np.where(allowed[:, 0], 0.0, 0.0 if model.tagset.scheme == PLAIN else margin)
        self._sentence_weights = np.ones(len(words)) if sentence_weights is None else sentence_weights
        self._token_weights = np.repeat(self._sentence_weights, words.lengths)
        self._is_weighted = bool((self._sentence_weights != 1).any())
        self._blocks = words.offsets.searchsorted(np.linspace(0, words.size, BLOCKS + 1))
        if self._is_weighted:  # transitions are counted by the block, so a block's sentences must share their weight
            self._blocks = np.union1d(self._blocks, np.flatnonzero(np.diff(self._sentence_weights)) + 1)

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        """Return the loss at these weights, and its gradient."""
        model, words = self._model, self._words
        weights = model.view(flat)
        word_scores = products.word_scores(self._features, weights.sparse)
        scores = products.part_scores(model, weights, word_scores, words, self._vectors)
        loss, of_parts, of_transitions = self._of_scores(scores, weights)

        distance = flat if self._centre is None else flat - self._centre
        gradient = self._l2 * distance
        penalty = dot(gradient, distance) / 2
        sparse, dense, transitions = model.view(gradient)
        products.add_sparse_gradient(of_parts, words.ids, words.offsets, self._features, sparse)
        if len(model.mean):
            unstandardised = products.dense_gradients(self._vectors, of_parts).sum(0)
            dense += (unstandardised - np.einsum("tc->c", of_parts)[:, None] * model.mean) * model.scale
        transitions += of_transitions
        return loss + penalty, gradient

    def centre_on(self, centre: Floats) -> None:
        """Make the penalty pull towards these weights instead of 0."""
        self._centre = centre

    def hold_on_to(self, inherited: Floats, vector_norm: float) -> None:
        """Strengthen the penalty on the weights that come from an initial model.

        A plain penalty would let five sentences move the weights of features that every token has, and so change every
        prediction. The initial model's evidence for a weight grows with how common its input is, and its text is
        unknown. So the penalty on an inherited weight gains the curvature of `_PRIOR_TOKENS` tokens like the present
        ones, after Kirkpatrick et al. 2017. That counts for little beside many labels. An input's first occurrence is
        not counted, which leaves an answer free to correct a rare word.

        Args:
            inherited: The initial model's weights, in this model's layout. Those that it lacks are 0.
            vector_norm: The typical length of a standardised vector.
        """
        shares = np.maximum(self._sums_of_squares(vector_norm) - 1, 0) / float(self._token_weights.sum())
        self._l2 = self._l2 + np.where(inherited != 0, _CURVATURE * _PRIOR_TOKENS * shares, 0).astype(np.float32)

    def inverse_curvature(self, vector_norm: float) -> Floats:
        """Return a guess at the inverse Hessian's diagonal."""
        return 1 / (self._l2 + np.float32(_CURVATURE) * self._sums_of_squares(vector_norm))

    def _sums_of_squares(self, vector_norm: float) -> Floats:
        """For each weight, about the sum over all tokens of the square of its input."""
        squares = self._model.zeros()
        sparse, dense, transitions = self._model.view(squares)
        present = self._features >= 0
        tokens = float(self._token_weights.sum())
        counts = np.broadcast_to(np.bincount(self._words.ids, self._token_weights)[:, None], present.shape)
        sparse[:] = np.bincount(self._features[present], counts[present], len(sparse))[:, None]
        dense[:] = tokens * vector_norm**2 / max(dense.shape[1], 1)
        transitions[:] = tokens / len(transitions)
        return squares

    def _of_scores(self, scores: Floats, weights: Weights) -> tuple[float, Floats, Floats]:
        """The loss without its penalty, and its gradients for the parts' `scores` and for the transitions."""
        model = self._model
        emissions = products.tag_scores(scores, model.parts_of_tags)
        emissions[:, 0] += self._margins
        if not model.tagset.transitions:
            loss, of_tags, of_transitions = self._independent_loss(emissions)
        elif self._is_weighted:
            loss, of_tags, of_transitions = self._weighted_chain_loss(emissions, model.transitions(weights))
        else:
            loss, of_tags, of_transitions = self._chain_loss(emissions, model.transitions(weights))
        of_parts = products.part_gradients(of_tags, model.parts_of_tags, len(model.parts))
        if self._is_weighted:
            of_parts *= self._token_weights[:, None]
        return loss, of_parts, of_transitions

    def _chain_loss(self, emissions: Floats, table: Floats) -> tuple[float, Floats, Floats]:
        """The loss without its penalty, its gradient for the emissions, and its gradient for the transitions."""
        offsets = self._words.offsets
        losses, of_tags, counts = forward_backward(emissions, offsets, table, self._allowed, self._blocks, True)
        return float(losses.sum()), of_tags, counts.sum(0)

    def _weighted_chain_loss(self, emissions: Floats, table: Floats) -> tuple[float, Floats, Floats]:
        """As `_chain_loss`, with weights. The gradient for the emissions is left for the caller to weight."""
        loss = 0.0
        of_tags = np.empty(emissions.shape)
        of_transitions = np.zeros(table.shape)
        for first_block in range(0, len(self._blocks) - 1, _MAX_BLOCKS):
            blocks = self._blocks[first_block : first_block + _MAX_BLOCKS + 1]
            offsets = self._words.offsets[blocks[0] : blocks[-1] + 1]
            tokens = slice(offsets[0], offsets[-1])
            losses, of_tags[tokens], counts = forward_backward(
                emissions[tokens], offsets - offsets[0], table, self._allowed[tokens], blocks - blocks[0], True
            )
            loss += float((losses * self._sentence_weights[blocks[0] : blocks[-1]]).sum())
            of_transitions += np.einsum("b,bij->ij", self._sentence_weights[blocks[:-1]], counts)
        return loss, of_tags, of_transitions

    def _independent_loss(self, emissions: Floats) -> tuple[float, Floats, Floats]:
        """As `_weighted_chain_loss`, for tags without transitions."""
        losses, of_tags = _softmax_loss(emissions, self._allowed)
        return float((losses * self._token_weights).sum()), of_tags, np.zeros(1)


@parallel
def _softmax_loss(scores: Floats, allowed: Bools) -> tuple[Floats, Floats]:
    """For independent tokens: the loss [T], and its gradient [T, K]."""
    losses, gradient = np.empty(len(scores)), np.empty(scores.shape)
    for t in prange(len(scores)):
        highest = scores[t].max()
        for k in range(scores.shape[1]):
            gradient[t, k] = scores[t, k] - highest
        exponentiate(gradient[t], -600.0)
        every = 0.0
        within = 0.0
        for k in range(scores.shape[1]):
            every += gradient[t, k]
            within += gradient[t, k] * allowed[t, k]
        for k in range(scores.shape[1]):
            gradient[t, k] *= 1 / every - allowed[t, k] / within
        losses[t] = np.log(every / within)
    return losses, gradient
