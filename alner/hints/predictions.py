"""Another system's spans, from a file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Self

import numpy as np

from alner.arrays import Ints, offsets_of
from alner.corpus import Corpus, Document, Sentence, Span
from alner.corpus.prediction import ScoredSpan
from alner.corpus.words import text_keys
from alner.errors import AlnerError
from alner.hint import Hint, Opinion
from alner.labels.matching import printed
from alner.storage import Checkpoint


class Predictions(Hint):
    """The spans that another system has found, matched to sentences by their text.

    White space plays no part in the match, so the file may be tokenised in another way. A sentence is found if it, or
    the whole of its document, is a sentence or a document of the file. Only hashes of the texts are kept.

    Args:
        corpus: The texts with the other system's spans, as from `alner.read`.
        name: Tells it from a learner's other hints.
        types: A map from the file's types to the learner's. See `Hint`.

    Raises:
        AlnerError: If the corpus has no spans.

    Examples:
        >>> learner = ActiveLearner(pool, ["Disease"], hints=[Predictions(alner.read("gliner.jsonl"))])
    """

    kind = "predictions"
    is_portable = False

    def __init__(
        self, corpus: Corpus, name: str = "predictions", types: Mapping[str, str | None] | None = None
    ) -> None:
        super().__init__(name, types)
        self._own_types = tuple(corpus.types)
        if not self._own_types:
            raise AlnerError(
                f"{name} has no spans. Give the texts with their labels; `alner check` shows what is read."
            )
        found: dict[int, Ints] = {}
        for document in corpus.documents:
            parts: list[Document | Sentence] = [sentence for sentence in document.sentences if sentence.has_labels]
            for part in parts if document.is_raw else [document, *parts]:
                key, characters = _compacted(part.text)
                found.setdefault(key, self._in_characters(part.spans, characters))
        keys = sorted(found)
        self._keys = np.array(keys, dtype=np.int64)
        self._offsets = offsets_of([len(found[key]) for key in keys])
        self._found = np.concatenate([found[key] for key in keys])

    @property
    def own_types(self) -> tuple[str, ...]:
        return self._own_types

    def opinions(self, sentences: Corpus) -> list[Opinion]:
        opinions = [self._opinion(sentence) for sentence in sentences]
        _compacted.cache_clear()
        return opinions

    def state(self) -> Checkpoint:
        arrays = {"keys": self._keys, "offsets": self._offsets, "spans": self._found}
        return Checkpoint(super().state().values | {"own_types": self._own_types}, arrays)

    @classmethod
    def restored(cls, state: Checkpoint) -> Self:
        hint = object.__new__(cls)
        Hint.__init__(hint, state.values["name"], state.values["types"])
        hint._own_types = tuple(state.values["own_types"])
        hint._keys = state.arrays["keys"]
        hint._offsets = state.arrays["offsets"]
        hint._found = state.arrays["spans"]
        return hint

    def _in_characters(self, spans: Iterable[Span], characters: Ints) -> Ints:
        """A row for each span: its start and end among the `characters` that are no white space, and its type."""
        rows = [(*characters.searchsorted([start, end]), self._own_types.index(label)) for start, end, label in spans]
        return np.array(rows, dtype=np.int32).reshape(-1, 3)

    def _opinion(self, sentence: Sentence) -> Opinion:
        for text, shift in ((sentence.text, 0), (sentence.document.text, sentence.start)):
            key, characters = _compacted(text)
            place = int(self._keys.searchsorted(key))
            if place == len(self._keys) or self._keys[place] != key:
                continue
            rows = self._found[self._offsets[place] : self._offsets[place + 1]]
            starts, ends = characters[rows[:, 0]] - shift, characters[rows[:, 1] - 1] + 1 - shift
            is_inside = (starts >= 0) & (ends <= len(sentence.text))
            inside = zip(*(column[is_inside].tolist() for column in (starts, ends, rows[:, 2])), strict=True)
            return [ScoredSpan(start, end, self._own_types[label], 1.0) for start, end, label in inside]
        return None


@lru_cache(maxsize=4)
def _compacted(text: str) -> tuple[int, Ints]:
    """The hash of a text without its white space, and where each of its other characters stands."""
    return int(text_keys([text])[0]), printed(text)
