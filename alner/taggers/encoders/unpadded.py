"""Encoding on the CPU without padding, so that a sentence's vectors do not depend on the other sentences.

Padding costs time, and changes the order of attention's sums, and so their last bits.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention

from alner.arrays import Ints, offsets_of, ranges
from alner.taggers.encoders.subwords import Window

_BATCH = 512  # subwords
_FEWEST = 16  # subwords in a batch. Matrix products of fewer rows use other kernels, which round otherwise.


def batches(model: Any, lengths: Ints) -> Iterator[Ints]:
    """The rows of each batch, of one length unless the model takes packed windows. A tiny batch repeats its rows."""
    for group in [np.arange(len(lengths))] if _takes_packed(model) else _of_each_length(lengths):
        batch_of_row = offsets_of(lengths[group])[:-1] // _BATCH
        for rows in filter(len, np.split(group, np.flatnonzero(np.diff(batch_of_row)) + 1)):
            yield np.tile(rows, math.ceil(_FEWEST / lengths[rows].sum()))


def hidden_states(model: Any, batch: list[Window], depth: int) -> list[torch.Tensor]:
    """For each layer from the embeddings up to `depth` at least, [subwords, D] with the windows end to end."""
    if _takes_packed(model):
        return _of_packed(model, batch, depth)
    ids = torch.from_numpy(np.array([window.ids for window in batch], dtype=np.int64))
    states = model(input_ids=ids, attention_mask=torch.ones_like(ids), output_hidden_states=True).hidden_states
    return [layer.flatten(0, 1) for layer in states]


def _of_each_length(lengths: Ints) -> list[Ints]:
    return [np.flatnonzero(lengths == length) for length in np.unique(lengths)]


def _takes_packed(model: Any) -> bool:
    """Whether it is a plain BERT, as the default encoders are."""
    config = model.config
    has_absolute_positions = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type == "bert" and has_absolute_positions and not getattr(config, "is_decoder", False)


def _of_packed(bert: Any, batch: list[Window], depth: int) -> list[torch.Tensor]:
    """Only attention looks beyond one subword, so all else runs on windows of any lengths at once."""
    lengths = np.array([len(window.ids) for window in batch])
    ids = torch.from_numpy(np.concatenate([window.ids for window in batch])).long()[None]
    positions = torch.from_numpy(ranges(np.zeros_like(lengths), lengths))[None]
    states = [bert.embeddings(input_ids=ids, position_ids=positions, token_type_ids=torch.zeros_like(ids))[0]]
    for layer in bert.encoder.layer[:depth]:
        attended = _attention(layer.attention.self, states[-1], lengths.tolist())
        mixed = layer.attention.output(attended, states[-1])
        states.append(layer.output(layer.intermediate(mixed), mixed))
    return states


def _attention(attention: Any, states: torch.Tensor, lengths: list[int]) -> torch.Tensor:
    """Within each window."""

    def by_window(projection: torch.nn.Module) -> tuple[torch.Tensor, ...]:
        heads = projection(states).view(1, len(states), attention.num_attention_heads, -1).transpose(1, 2)
        return heads.split(lengths, dim=2)

    queries, keys, values = map(by_window, (attention.query, attention.key, attention.value))
    attended = map(scaled_dot_product_attention, queries, keys, values)
    return torch.cat([window[0].transpose(0, 1) for window in attended]).flatten(1)
