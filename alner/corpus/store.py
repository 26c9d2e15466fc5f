"""The documents that a corpus takes its sentences from, and what is known of all their sentences as arrays."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from alner.arrays import Ints, offsets_of
from alner.corpus.document import Document, Sentence
from alner.corpus.words import Words, hashes

_RECENT = 64  # documents that stay loaded when nothing else holds them


class DocumentStore(Sequence[Document]):
    firsts: Ints
    """[documents + 1] The first sentence of each, then S."""

    def __len__(self) -> int:
        return len(self.firsts) - 1

    def sentences(self) -> Iterator[Sentence]:
        return (sentence for document in self for sentence in document.sentences)

    @cached_property
    def words(self) -> Words:
        return Words.of(sentence.words for sentence in self.sentences())

    @cached_property
    def labels(self) -> Words:
        """The types of each sentence's spans, in place of its words."""
        return Words.of([span.label for span in sentence.spans] for sentence in self.sentences())

    @cached_property
    def id_keys(self) -> Ints:
        """[S] A hash of each sentence's id."""
        return hashes(sentence.id for sentence in self.sentences())

    @cached_property
    def label_keys(self) -> Ints:
        """[S] A hash of each sentence's labels and recorded time."""
        return hashes(map(_labels_as_text, self.sentences()))


class InMemoryStore(DocumentStore):
    """In memory."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._documents = list(documents)
        self.firsts = offsets_of([len(document.breaks) - 1 for document in self._documents])

    def __getitem__(self, number: Any) -> Any:
        return self._documents[number]

    def __iter__(self) -> Iterator[Document]:
        return iter(self._documents)


class LazyStore(DocumentStore, ABC):
    """Makes a document when it is asked for. It is the same object for as long as anything holds it."""

    def __init__(self, firsts: Ints) -> None:
        self.firsts = firsts
        self._alive: WeakValueDictionary[int, Document] = WeakValueDictionary()
        self._recent: deque[Document] = deque(maxlen=_RECENT)

    @abstractmethod
    def _load(self, number: int) -> Document: ...

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number := range(len(self))[number], range):
            return [self[each] for each in number]
        if (document := self._alive.get(number)) is None:
            self._alive[number] = document = self._load(number)
            self._recent.append(document)
        return document


class RelabelledStore(LazyStore):
    """Another store's documents after a change that leaves their ids, text and tokens alone."""

    def __init__(self, store: DocumentStore, change: Callable[[Document], Document]) -> None:
        super().__init__(store.firsts)
        self._store, self._change = store, change

    @cached_property
    def words(self) -> Words:
        return self._store.words

    @cached_property
    def id_keys(self) -> Ints:
        return self._store.id_keys

    def _load(self, number: int) -> Document:
        return self._change(self._store[number])


class ChainedStore(DocumentStore):
    """The documents of several stores in turn. Its arrays are joined from theirs, so no document is loaded for them.

    A chain among the stores contributes its links, so chains never nest. A store that is given twice counts once.
    """

    def __init__(self, stores: Iterable[DocumentStore]) -> None:
        self.links: list[DocumentStore] = list(dict.fromkeys(link for store in stores for link in _links(store)))
        self.firsts = offsets_of(np.concatenate([np.diff(link.firsts) for link in self.links]))
        self._first_documents = offsets_of([len(link) for link in self.links])

    def rows_of(self, store: DocumentStore) -> Ints:
        """The rows that the sentences of one of the given stores have in the chain."""
        first_rows = dict(zip(self.links, self.firsts[self._first_documents[:-1]], strict=True))
        return np.concatenate([first_rows[link] + np.arange(link.firsts[-1]) for link in _links(store)])

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number := range(len(self))[number], range):
            return [self[each] for each in number]
        link = int(self._first_documents.searchsorted(number, side="right")) - 1
        return self.links[link][number - int(self._first_documents[link])]

    def __iter__(self) -> Iterator[Document]:
        return chain.from_iterable(self.links)

    @cached_property
    def words(self) -> Words:
        return Words.concatenate([link.words for link in self.links])

    @cached_property
    def labels(self) -> Words:
        return Words.concatenate([link.labels for link in self.links])

    @cached_property
    def id_keys(self) -> Ints:
        return np.concatenate([link.id_keys for link in self.links])

    @cached_property
    def label_keys(self) -> Ints:
        return np.concatenate([link.label_keys for link in self.links])


def _links(store: DocumentStore) -> list[DocumentStore]:
    return store.links if isinstance(store, ChainedStore) else [store]


def batches(documents: Iterable[Document], tokens: int) -> Iterator[list[Document]]:
    """Runs of whole documents with at least this many tokens, but for the last."""
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        if (size := size + len(document.tokens) + 1) >= tokens:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _labels_as_text(sentence: Sentence) -> str:
    """Stored runs and pools hold hashes of this, so the fields are in the form that they have in a file."""
    document = sentence.document
    known_types = document.meta.get("known_types") if document.known_types is None else list(document.known_types)
    seconds = document.meta.get("seconds", document.provenance.seconds)
    return repr([*map(tuple, sentence.spans), sentence.unlabelled, known_types, seconds])
