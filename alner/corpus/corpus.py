"""A corpus: sentences, in their documents."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import tee

import numpy as np

from alner.arrays import Ints, in_order_of_first
from alner.corpus.columnar import store_of
from alner.corpus.document import Document, Kind, Sentence, Span
from alner.corpus.language import AUTO, resolved_language
from alner.corpus.provenance import IMPORTED, Provenance
from alner.corpus.segmentation import segment
from alner.corpus.splitting import USUAL, Splitting
from alner.corpus.store import ChainedStore, DocumentStore, InMemoryStore, RelabelledStore
from alner.corpus.words import Words, hashes
from alner.errors import AlnerError


class Corpus:
    """A sequence of sentences, with the documents that they stand in. `corpus[row]` is a `Sentence`.

    A large one is memory-mapped. Its length, `words`, `types`, parts and look-ups by id then load no document.

    Args:
        documents: The documents, in order.
        kind: `spans` for entities, or `tags` for one tag on every token.
        language: The language's code. `auto` finds it from the text when it is first needed.

    Examples:
        >>> [sentence.words for sentence in Corpus.from_texts(["It rains. Go in."])]
        [['It', 'rains', '.'], ['Go', 'in', '.']]
    """

    def __init__(self, documents: Iterable[Document], kind: Kind = "spans", language: str = AUTO) -> None:
        self.kind = kind
        self._language = language
        self.splitting = USUAL
        """How its raw text was split into sentences. A model that learns from it splits new text alike."""
        self._store = documents if isinstance(documents, DocumentStore) else InMemoryStore(documents)
        self._part: Ints | None = None  # of the store's sentences; None is all

    @classmethod
    def from_texts(cls, texts: Iterable[str], language: str = AUTO, splitting: Splitting = USUAL) -> Corpus:
        """Split raw texts into sentences and tokens. Each becomes an unlabelled document, numbered from 1.

        Args:
            texts: The texts, each of which may hold many sentences.
            language: The language's code. `auto` finds it from the texts.
            splitting: The abbreviations, and the version of the rules.

        Raises:
            AlnerError: If one of the texts is no string, or is over a size limit.
        """
        texts, start = tee(texts)
        language = resolved_language(language, (text for text in start if isinstance(text, str)))
        del start  # or else it would keep every text
        corpus = cls(store_of(raw_documents(texts, language, splitting)), language=language)
        corpus.splitting = splitting
        return corpus

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, row: int) -> Sentence:
        number = int(self.document_numbers[row])
        return self._store[number].sentences[self._rows[row] - self._store.firsts[number]]

    def __iter__(self) -> Iterator[Sentence]:
        return self._store.sentences() if self._part is None else map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"Corpus({len(self)} sentences, {len(self._numbers)} documents, types={self.types})"

    @property
    def language(self) -> str:
        """The language's code. A part of a corpus has that of the whole."""
        if self._language == AUTO:
            self._language = resolved_language(AUTO, (document.text for document in self._store))
        return self._language

    @language.setter
    def language(self, code: str) -> None:
        self._language = code

    @cached_property
    def documents(self) -> Sequence[Document]:
        """The documents that its sentences stand in. A part of a corpus has them whole."""
        return self._store if self._part is None else [self._store[number] for number in self._numbers.tolist()]

    @cached_property
    def document_numbers(self) -> Ints:
        """A number for each sentence, which is equal for the sentences of one document."""
        return self._store.firsts.searchsorted(self._rows, side="right") - 1

    @cached_property
    def words(self) -> Words:
        """All its tokens as flat arrays, which is what taggers and strategies read."""
        return self._store.words if self._part is None else self._store.words.take(self._part)

    @cached_property
    def labels(self) -> Words:
        """The types of each sentence's spans, in place of its words."""
        return self._store.labels.take(self._rows)

    @property
    def types(self) -> list[str]:
        """The types of its spans, in alphabetical order."""
        return sorted(self.labels.compact().vocabulary)

    @property
    def has_unique_ids(self) -> bool:
        """Whether no two sentences have the same id."""
        return bool(np.diff(self._index[0]).all())

    def row_of(self, sentence_id: str) -> int | None:
        """Return the row of the sentence with this id, or None if there is none."""
        (keys, rows), key = self._index, hashes([sentence_id])[0]
        place = int(keys.searchsorted(key))
        return int(rows[place]) if place < len(keys) and keys[place] == key else None

    def take(self, rows: Iterable[int]) -> Corpus:
        """Return the sentences in these rows, in that order, as a corpus. Nothing is copied."""
        return self._on(self._store, self._rows[rows if isinstance(rows, np.ndarray) else np.fromiter(rows, np.int64)])

    def extended(self, more: Corpus) -> Corpus:
        """This corpus followed by another, without loading the documents of either.

        Args:
            more: The sentences to add. They keep their ids; `has_unique_ids` tells whether one is repeated.

        Returns:
            A new corpus in this one's language, in which this one's sentences keep their rows and ids.

        Raises:
            AlnerError: If one corpus holds entities and the other a tag on every token.
        """
        if more.kind != self.kind:
            raise AlnerError(f"`more` holds {more.kind}, and the corpus {self.kind}. Give one of the same kind.")
        store = ChainedStore([self._store, more._store])
        rows = np.concatenate([store.rows_of(corpus._store)[corpus._rows] for corpus in (self, more)])
        is_whole = self._part is None and more._part is None and len(rows) == store.firsts[-1]
        return self._on(store, None if is_whole else rows)

    def without_labels(self, keep_fields: bool = False) -> Corpus:
        """Return the same sentences as text that nobody has labelled. The user's fields go, unless `keep_fields`."""
        if keep_fields:
            return self._changed(lambda document: replace(document.without_labels(), meta=document.meta))
        return self._changed(Document.without_labels)

    def without_machines_labels(self) -> Corpus:
        """Return the same sentences with only the labels that people gave or imported. The rest is unlabelled."""
        return self._changed(Document.without_machines_labels)

    def split_as(self, language: str) -> Corpus:
        """Return all its documents with the sentences that `language` gives them. Their tokens and labels stay."""
        documents = (replace(d, breaks=segment(d.text, language, d.tokens, self.splitting)[1]) for d in self.documents)
        corpus = Corpus(store_of(documents), self.kind, language)
        corpus.splitting = self.splitting
        return corpus

    def without_types(self, types: Collection[str]) -> Corpus:
        """Return the same sentences without the spans of these types. Their text then counts as no entity."""
        return self._changed(lambda d: replace(d, spans=tuple(span for span in d.spans if span.label not in types)))

    def with_spans(self, spans: Sequence[Iterable[Span]], provenance: Provenance = IMPORTED) -> Corpus:
        """The same sentences with these spans in place of their own: a list for each, counted from its start."""
        found = self.by_document(spans)
        return self.with_documents([document.relabelled(found[document], provenance) for document in found])

    def with_documents(self, documents: Sequence[Document]) -> Corpus:
        """The same sentences, out of a new version of each document."""
        store = InMemoryStore(documents)
        if self._part is None:
            return self._on(store, None)
        indices = self._part - self._store.firsts[self.document_numbers]
        return self._on(store, store.firsts[in_order_of_first(self.document_numbers)[1]] + indices)

    def by_document(self, spans: Sequence[Iterable[Span]]) -> dict[Document, list[Span]]:
        """Each sentence's spans, counted from the start of its document."""
        found: dict[Document, list[Span]] = {document: [] for document in self.documents}
        for sentence, its_spans in zip(self, spans, strict=True):
            shift = sentence.start
            found[sentence.document] += [Span(start + shift, end + shift, label) for start, end, label in its_spans]
        return found

    def whole_documents(self) -> Iterator[Document]:
        """The documents, to be written. Where only some sentences of one belong, each of those stands alone."""
        if self._part is None:
            yield from self._store
            return
        places = in_order_of_first(self.document_numbers)[1]
        for rows in np.split(np.argsort(places, kind="stable"), np.cumsum(np.bincount(places)))[:-1]:
            sentences = [self[row] for row in rows]
            document = sentences[0].document
            yield from [document] if sentences == document.sentences else (s.alone() for s in sentences)

    def fingerprint(self) -> str:
        """A hash of the sentences' ids, words, labels and recorded times."""
        keys = self._store.id_keys, self._store.words.keys, self._store.label_keys
        return hashlib.sha256(b"".join(own[self._rows].tobytes() for own in keys)).hexdigest()

    @cached_property
    def _rows(self) -> Ints:
        return np.arange(self._store.firsts[-1]) if self._part is None else self._part

    @property
    def _numbers(self) -> Ints:
        return np.arange(len(self._store)) if self._part is None else in_order_of_first(self.document_numbers)[0]

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        """The hashes of the sentences' ids, sorted, and their rows."""
        rows = np.argsort(keys := self._store.id_keys[self._rows])
        return keys[rows], rows

    def _changed(self, change: Callable[[Document], Document]) -> Corpus:
        return self._on(RelabelledStore(self._store, change), self._part)

    def _on(self, store: DocumentStore, part: Ints | None) -> Corpus:
        corpus = Corpus(store, self.kind, self._language)
        corpus.splitting = self.splitting
        corpus._part = part
        return corpus


def raw_documents(texts: Iterable[str], language: str, splitting: Splitting) -> Iterator[Document]:
    """Yield each text as `Corpus.from_texts` has it."""
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise AlnerError(f"Text {number} is of type {type(text).__name__}. Give each text as one string.")
        try:
            tokens, breaks = segment(text, language, splitting=splitting)
        except AlnerError as error:
            raise AlnerError(f"In text {number}, {error}") from None
        yield Document(str(number), text, tokens, breaks, unlabelled=((0, len(text)),) if text else ())
