"""A batch of windows on its way into a torch encoder, and out of it."""

import numpy as np
import torch

from alner.arrays import offsets_of
from alner.taggers.encoders.subwords import Subwords, Window


def inputs(subwords: Subwords, batch: list[Window], device: torch.device) -> dict[str, torch.Tensor]:
    """The encoder's arguments, padded."""
    lengths = np.array([len(window.ids) for window in batch])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, subwords.framing.padding)
    ids[mask] = np.concatenate([window.ids for window in batch])
    return {"input_ids": torch.from_numpy(ids).to(device), "attention_mask": torch.from_numpy(mask).long().to(device)}


def pooled(states: torch.Tensor, batch: list[Window]) -> torch.Tensor:
    """[tokens, D] from [windows, subwords, D] or unpadded [subwords, D]: the mean over each token's subwords."""
    widths = [states.shape[1] if states.ndim == 3 else len(window.ids) for window in batch]
    firsts = offsets_of(widths)[:-1]
    own = np.concatenate([first + np.arange(w.edges[0], w.edges[-1]) for first, w in zip(firsts, batch, strict=True)])
    starts = offsets_of(np.concatenate([np.diff(window.edges) for window in batch]))[:-1]
    own_pieces, word_starts = (torch.from_numpy(index).to(states.device) for index in (own, starts))
    return torch.nn.functional.embedding_bag(own_pieces, states.flatten(0, -2), word_starts, mode="mean")
