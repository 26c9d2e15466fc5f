"""A ragged batch in time-major order, so that torch can advance all sentences at once without padding."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from alner.arrays import Ints, row_of_item


class Steps:
    """Step t holds the t-th token of each sentence that has one, longest sentence first.

    So the sentences of a step are a prefix of those of the step before. `reverse` counts from each sentence's end.
    """

    def __init__(self, offsets: Ints, device: torch.device, reverse: bool = False) -> None:
        rows = row_of_item(offsets)
        tokens = np.arange(len(rows))
        time = offsets[rows + 1] - 1 - tokens if reverse else tokens - offsets[rows]
        rank = np.argsort(np.argsort(-np.diff(offsets), kind="stable"))
        order = np.lexsort((rank[rows], time))
        self.sizes = np.bincount(time).tolist()
        self._order, self._inverse, self._rank = (
            torch.from_numpy(index).to(device) for index in (order, np.argsort(order), rank)
        )

    def split(self, values: Tensor) -> Sequence[Tensor]:
        """[T, ...] as steps."""
        return values[self._order].split(self.sizes)

    def join(self, steps: Sequence[Tensor]) -> Tensor:
        """Steps as [T, ...]."""
        return torch.cat(list(steps))[self._inverse]

    def final(self, steps: Sequence[Tensor]) -> Tensor:
        """[S, ...] Each sentence's value at its last step."""
        ended = [step[going_on:] for step, going_on in zip(steps, [*self.sizes[1:], 0], strict=True)]
        return torch.cat(ended[::-1])[self._rank]
