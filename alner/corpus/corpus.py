"""A corpus: sentences, in their documents."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from alner.corpus.document import Document, Kind, Sentence, Span
from alner.corpus.segmentation import base_language
from alner.corpus.words import Words
from alner.errors import AlnerError


class Corpus:
    """A sequence of sentences. `documents` holds their context, which a part of a corpus shares with the whole."""

    def __init__(self, documents: Iterable[Document], kind: Kind = "spans", language: str = "en") -> None:
        self.documents = list(documents)
        self.kind = kind
        self.language = language
        self._sentences = [sentence for document in self.documents for sentence in document.sentences]

    @classmethod
    def from_texts(cls, texts: Iterable[str], language: str = "en") -> Corpus:
        """Unlabelled documents, numbered from 1."""
        documents = []
        for number, text in enumerate(texts, start=1):
            if not isinstance(text, str):
                raise AlnerError(f"Text {number} is of type {type(text).__name__}. Give each text as one string.")
            documents.append(Document.from_text(str(number), text, language=language).without_labels())
        return cls(documents, language=base_language(language))

    def __len__(self) -> int:
        return len(self._sentences)

    def __getitem__(self, row: int) -> Sentence:
        return self._sentences[row]

    def __iter__(self) -> Iterator[Sentence]:
        return iter(self._sentences)

    def __repr__(self) -> str:
        return f"Corpus({len(self)} sentences, {len(self.documents)} documents, types={self.types})"

    @cached_property
    def words(self) -> Words:
        return Words.of(sentence.words for sentence in self)

    @property
    def types(self) -> list[str]:
        return sorted({span.label for sentence in self for span in sentence.spans})

    def take(self, rows: Iterable[int]) -> Corpus:
        part = Corpus([], self.kind, self.language)
        part._sentences = [self[row] for row in rows]
        part.documents = list(dict.fromkeys(sentence.document for sentence in part))
        return part

    def without_labels(self) -> Corpus:
        return self.with_documents([document.without_labels() for document in self.documents])

    def without_types(self, types: Collection[str]) -> Corpus:
        kept = [tuple(span for span in document.spans if span.label not in types) for document in self.documents]
        return self.with_documents([replace(d, spans=spans) for d, spans in zip(self.documents, kept, strict=True)])

    def with_spans(self, spans: Sequence[Iterable[Span]]) -> Corpus:
        """The same sentences with these spans in place of their own: a list for each, counted from its start."""
        return self.with_documents([document.relabelled(own) for document, own in self.by_document(spans).items()])

    def by_document(self, spans: Sequence[Iterable[Span]]) -> dict[Document, list[Span]]:
        """Each sentence's spans, counted from the start of its document."""
        found: dict[Document, list[Span]] = {document: [] for document in self.documents}
        for sentence, its_spans in zip(self, spans, strict=True):
            shift = sentence.start
            found[sentence.document] += [Span(start + shift, end + shift, label) for start, end, label in its_spans]
        return found

    def whole_documents(self) -> Iterator[Document]:
        """The documents, to be written. Where only some sentences of one belong, each of those stands alone."""
        members: dict[Document, list[Sentence]] = {document: [] for document in self.documents}
        for sentence in self:
            members[sentence.document].append(sentence)
        for document, sentences in members.items():
            yield from [document] if sentences == document.sentences else (s.alone() for s in sentences)

    def fingerprint(self) -> str:
        """A hash of the sentences' ids, words, labels and recorded times."""
        digest = hashlib.sha256(self.words.keys.tobytes())
        for sentence in self:
            recorded = [sentence.document.meta.get(name) for name in ("known_types", "seconds")]
            digest.update(
                json.dumps([sentence.id, sentence.spans, sentence.unlabelled, recorded], default=int).encode()
            )
        return digest.hexdigest()

    def with_documents(self, documents: list[Document]) -> Corpus:
        """The same sentences, out of a new version of each document."""
        successor = dict(zip(self.documents, documents, strict=True))
        changed = Corpus([], self.kind, self.language)
        changed.documents = documents
        changed._sentences = [successor[sentence.document].sentences[sentence.index] for sentence in self]
        return changed
