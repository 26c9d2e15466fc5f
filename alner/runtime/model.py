"""A packaged model."""

import threading
from collections.abc import Iterable, Iterator
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus.corpus import Corpus
from alner.corpus.document import Span
from alner.corpus.prediction import ScoredSpan
from alner.corpus.splitting import Splitting
from alner.corpus.tagset import Tagset
from alner.corpus.words import Words
from alner.crf.numpy_chain import NumpyChain
from alner.hint import hint_parts
from alner.hints.terms import Terms
from alner.runtime.encoder import OnnxEncoder
from alner.runtime.releases import require_releases
from alner.storage import Checkpoint
from alner.taggers import predicting
from alner.taggers.decoding import Decoding, best_spans, scored_spans
from alner.taggers.encoders.subwords import Framing
from alner.taggers.features import WordFeatures, rows_of
from alner.taggers.linear.hint_features import with_hints

TABLES_FILE = "tables.json"
TABLES_VERSION = 1

_MAX_SCORES = 2_000_000  # of tokens for tags, at once


class Tables(NamedTuple):
    """The weights above the encoder. A token gets C scores, and a tag's score is the sum of some of them."""

    features: Ints
    """The keys of the sparse features, sorted."""
    sparse: Floats
    """[features, 3 C] For a feature of the left neighbour, of the token, and of the right neighbour."""
    dense: Floats
    """[C, D] For the encoder's vectors."""
    bias: Floats
    """[C]"""
    parts: Ints
    """[K, 2] or [K, 3] The scores that each tag has. -1 is none."""
    transitions: Floats
    """[K + 1, K + 1] With -inf for an illegal one."""


class PackagedModel:
    """Predicts as the model that it was made from. Several threads may use it at once.

    Args:
        folder: The package's data.
        threads: The most that the encoder uses for one call. None is a thread for each core.

    Raises:
        ValueError: If a library that splits or stems text is installed in another release than the model's.
    """

    def __init__(self, folder: Path, threads: int | None = None) -> None:
        state = Checkpoint.read(folder / TABLES_FILE, TABLES_VERSION)
        require_releases(state.values["releases"])
        tagset, framing = state.values["tagset"], state.values["framing"]
        self.language: str = state.values["language"]
        self.splitting = Splitting(**state.values["splitting"])
        self.types = tuple(tagset["types"])
        """The labels that its spans can have."""
        self._tagset = Tagset(**tagset | {"types": self.types})
        self._decoding = Decoding(**state.values["decoding"])
        views = [Tables(**each.own_arrays) for each in (state, state.part("inner")) if each]
        self._views = [each._replace(sparse=np.pad(each.sparse, ((0, 1), (0, 0)))) for each in views]
        """The last row of `sparse` is for unknown features."""
        self.nests = len(views) > 1
        """Whether it finds spans inside others."""
        self._features = WordFeatures(self.language)
        self.hints = [Terms.restored(each) for each in hint_parts(state).values()]
        self._encoder = OnnxEncoder(folder, Framing(**framing), threads) if framing else None
        self._lock = threading.Lock()  # guards what the features and the terms remember

    def predict(self, texts: Iterable[str], probabilities: bool = False) -> list[list[Any]]:
        """Find the spans in raw texts.

        Args:
            texts: The texts, each of which may hold many sentences.
            probabilities: Whether each span also has its `text` and its `probability`.

        Returns:
            A list for each text, of named tuples with `start`, `end` and `label`. Offsets count characters.

        Raises:
            ValueError: If `texts` is not a list of strings, or one of them is over a size limit.
        """
        return predicting.predict(self, texts, probabilities)

    def spans(self, corpus: Corpus) -> list[list[Span]]:
        """Give each sentence's spans, counted from its start."""
        return list(best_spans(self._tagset, self._posteriors(corpus), corpus, self._decoding))

    def find_spans(self, sentences: Corpus) -> list[list[ScoredSpan]]:
        """Give the same spans, each with its probability."""
        return list(scored_spans(self._tagset, self._posteriors(sentences), sentences, self._decoding))

    def _posteriors(self, corpus: Corpus) -> Iterator[list[NumpyChain]]:
        """The encoder runs once for all views."""
        words, keys = self._with_features(corpus)
        word_scores = [_word_scores(tables, keys) for tables in self._views]
        dense = np.concatenate([tables.dense for tables in self._views])
        for chunk in words.chunks(_MAX_SCORES // len(self._tagset)):
            scores = np.hstack([_token_scores(own, chunk) for own in word_scores])
            if self._encoder:
                scores += np.concatenate([vectors @ dense.T for vectors in self._encoder.vectors(chunk)])
            by_view = zip(self._views, np.hsplit(scores, len(self._views)), strict=True)
            yield [self._chain(tables, own + tables.bias, chunk) for tables, own in by_view]

    def _chain(self, tables: Tables, scores: Floats, words: Words) -> NumpyChain:
        with_none = np.pad(scores, ((0, 0), (0, 1)))
        emissions = reduce(np.add, (with_none.take(column, 1) for column in tables.parts.T))
        return NumpyChain(emissions, words.lengths, tables.transitions if self._tagset.transitions else None)

    def _with_features(self, corpus: Corpus) -> tuple[Words, Ints]:
        """The sentences with a vocabulary whose every word has one set of features, and the keys of those."""
        words = corpus.words.compact()
        with self._lock:
            for terms in self.hints:
                terms.forget()
                terms.consult(corpus)
            return with_hints(words, self._features.keys(words.vocabulary), self.hints)


def _word_scores(tables: Tables, keys: Ints) -> Floats:
    """[V, 3 C] for the words whose features have these keys."""
    scores = np.zeros((len(keys), tables.sparse.shape[1]), dtype=np.float32)
    for rows in rows_of(keys, tables.features).T:
        scores += tables.sparse[rows]
    return scores


def _token_scores(word_scores: Floats, words: Words) -> Floats:
    """[T, C] The sum of each token's own scores and of those that its neighbours in the sentence give it."""
    as_left, own, as_right = (part[words.ids] for part in np.split(word_scores, 3, axis=1))
    as_left[words.offsets[1:] - 1] = 0
    as_right[words.offsets[:-1]] = 0
    own[1:] += as_left[:-1]
    own[:-1] += as_right[1:]
    return own
