"""The loss and the posterior of a linear CRF with many types, whose table of transitions is tied."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from alner.arrays import Floats, Ints
from alner.corpus import Tagset, Words
from alner.crf import Chain, by_type
from alner.crf.compilation import BLOCKS
from alner.crf.tying import Tying, tying_for
from alner.taggers.linear import products
from alner.taggers.linear.loss import LinearLoss
from alner.taggers.linear.model import LinearModel, Weights

MANY_TYPES = 8
"""With fewer, a full table costs little."""


def tying_of(tagset: Tagset) -> Tying | None:
    """How a model with these tags ties its transitions, if it does."""
    return tying_for(len(tagset.types)) if tagset.scheme == "BIOES" and len(tagset.types) >= MANY_TYPES else None


class TiedLoss(LinearLoss):
    """`LinearLoss` on the weights whose transitions are tied. From such weights, its gradient leads only to others."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._tying = tying_for(len(self._model.tagset.types))
        self._even_blocks = self._words.offsets.searchsorted(np.linspace(0, self._words.size, BLOCKS + 1))
        is_open = np.count_nonzero(self._allowed, axis=1) != 1
        self._is_partial = np.logical_or.reduceat(is_open, self._words.offsets[:-1])
        self._on_paths, self._steps_on_paths = self._observed()

    def _of_scores(self, scores: Floats, weights: Weights) -> tuple[float, Floats, Floats]:
        steps = self._tying.steps(weights.transitions)
        table = self._tying.table(steps)
        if (phi := self._tying.phi(table)) is not None:
            labels = self._allowed, self._is_partial, self._sentence_weights
            losses, of_scores, counts = by_type.weighted_loss(
                scores, self._margins, self._words.offsets, phi, *labels, self._even_blocks
            )
            if np.isfinite(loss := losses.sum()):
                places, amounts = self._on_paths
                loss -= (scores.ravel()[places] * amounts).sum() + (table * self._steps_on_paths).sum()
                of_scores.ravel()[places] -= amounts
                return float(loss), of_scores, self._tying.gradient(counts.sum(0)) - self._tied_steps_on_paths
        loss, of_scores, of_table = super()._of_scores(scores, weights._replace(transitions=table))
        return loss, of_scores, self._tying.tied(of_table)

    @cached_property
    def _tied_steps_on_paths(self) -> Floats:
        return self._tying.tied(self._steps_on_paths)

    def _observed(self) -> tuple[tuple[Ints, Floats], Floats]:
        """What the wholly labelled sentences count: places in the scores with their weights, and transitions."""
        model, offsets, edge = self._model, self._words.offsets, len(self._model.tagset)
        weights = self._token_weights * np.repeat(~self._is_partial, self._words.lengths)
        path = self._allowed.argmax(1)
        before = np.roll(path, 1)
        before[offsets[:-1]] = edge
        counts = np.zeros((edge + 1, edge + 1))
        np.add.at(counts, (before, path), weights)
        np.add.at(counts[:, edge], path[offsets[1:] - 1], weights[offsets[1:] - 1])
        tokens = np.flatnonzero(path * weights)
        places = tokens[:, None] * len(model.parts) + model.parts_of_tags[path[tokens]]
        return (places.ravel(), weights[tokens].repeat(2)), counts


class TiedChain(Chain):
    """The same distribution as a `Chain` of these scores and transitions, whose marginals take less time."""

    def __init__(self, model: LinearModel, weights: Weights, scores: Floats, words: Words, phi: Floats) -> None:
        table = torch.from_numpy(model.transitions(weights))
        emissions = torch.from_numpy(products.tag_scores(scores, model.parts_of_tags))
        super().__init__(emissions, words.lengths, table[:-1, :-1], table[-1, :-1], table[:-1, -1])
        self._scores, self._phi = scores, phi
        self._emissions_of_scores = emissions

    def marginals(self) -> torch.Tensor:
        if self.emissions is not self._emissions_of_scores:  # it was constrained or favoured
            return super().marginals()
        found = by_type.marginals(self._scores, self.offsets, self._phi)
        return super().marginals() if np.isnan(found[:, 0]).any() else torch.from_numpy(found)
