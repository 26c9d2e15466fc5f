"""From words to an encoder's subwords, in windows that fit it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from alner.arrays import Ints, offsets_of, ranges
from alner.corpus import Words


class Window(NamedTuple):
    ids: Ints
    """The encoder's input, with its special tokens."""
    first: int
    """The first of the tokens whose vectors come from this window, counted over all sentences."""
    edges: Ints
    """Where in `ids` each of those tokens starts, and the last ends. The rest of the window is context."""

    @property
    def tokens(self) -> Ints:
        return self.first + np.arange(len(self.edges) - 1)


def pooled(states: torch.Tensor, batch: list[Window]) -> torch.Tensor:
    """[tokens, D] from [windows, subwords, D]: the mean over each token's subwords."""
    own = np.concatenate([row * states.shape[1] + np.arange(w.edges[0], w.edges[-1]) for row, w in enumerate(batch)])
    starts = offsets_of(np.concatenate([np.diff(window.edges) for window in batch]))[:-1]
    own_pieces, word_starts = (torch.from_numpy(index).to(states.device) for index in (own, starts))
    return torch.nn.functional.embedding_bag(own_pieces, states.flatten(0, 1), word_starts, mode="mean")


class Subwords:
    def __init__(self, tokenizer: Any, positions: int) -> None:
        self._tokenizer = tokenizer
        probe = tokenizer(["a"], is_split_into_words=True)
        inside = np.flatnonzero([word is not None for word in probe.word_ids()])
        ids = np.array(probe.input_ids, dtype=np.int64)
        self._before, self._after = ids[: inside[0]], ids[inside[-1] + 1 :]
        self._room = positions - len(self._before) - len(self._after)
        self._context = self._room // 4
        self._unknown = tokenizer.unk_token_id or 0
        self._padding = tokenizer.pad_token_id or 0

    def lengths(self, words: Words) -> Ints:
        """[S] In subwords, with the special tokens of one window."""
        words = words.compact()
        sizes = np.array([len(pieces) for pieces in self._pieces(words.vocabulary)])
        return np.add.reduceat(sizes[words.ids], words.offsets[:-1]) + len(self._before) + len(self._after)

    def windows(self, words: Words) -> Iterator[Window]:
        """Each token is in one window's own part. A long sentence's windows overlap, and end between words."""
        words = words.compact()
        pieces = self._pieces(words.vocabulary)
        sizes = np.array([len(its_pieces) for its_pieces in pieces])
        ids = np.concatenate(pieces)[ranges(offsets_of(sizes)[words.ids], sizes[words.ids])]
        edges = offsets_of(sizes[words.ids])
        for start, end in zip(words.offsets[:-1], words.offsets[1:], strict=True):
            for left, first, last, right in self._cuts(edges[start : end + 1]):
                inside = ids[edges[start + left] : edges[start + right]]
                own = edges[start + first : start + last + 1] - edges[start + left] + len(self._before)
                yield Window(np.concatenate([self._before, inside, self._after]), start + first, own)

    def inputs(self, batch: list[Window], device: torch.device) -> dict[str, torch.Tensor]:
        """The encoder's arguments, padded."""
        lengths = np.array([len(window.ids) for window in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self._padding)
        ids[mask] = np.concatenate([window.ids for window in batch])
        return {
            "input_ids": torch.from_numpy(ids).to(device),
            "attention_mask": torch.from_numpy(mask).long().to(device),
        }

    def _pieces(self, vocabulary: list[str]) -> list[list[int]]:
        """Every word has one subword at least, and no more than a quarter of a window."""
        found = self._tokenizer(
            [[word] for word in vocabulary], is_split_into_words=True, add_special_tokens=False, verbose=False
        )
        special = set(self._tokenizer.all_special_ids)  # some vocabularies spell these out of ordinary text
        kept = ([self._unknown if piece in special else piece for piece in pieces] for pieces in found.input_ids)
        return [pieces[: max(self._context, 1)] or [self._unknown] for pieces in kept]

    def _cuts(self, edges: Ints) -> Iterator[tuple[int, int, int, int]]:
        """In words: the window is `left:right`, and its own part is `first:last`."""
        first, end = 0, len(edges) - 1
        while first < end:
            left = int(edges.searchsorted(edges[first] - self._context))
            right = int(edges.searchsorted(edges[left] + self._room, side="right")) - 1
            last = end if right == end else int(edges.searchsorted(edges[right] - self._context, side="right")) - 1
            last = max(last, first + 1)
            yield left, first, last, right
            first = last
