"""spaCy's training data: examples such as [text, {"entities": [[start, end, label], ...]}], and `.spacy` files."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from alner.corpus.alignment import runs
from alner.corpus.document import Document
from alner.corpus.files import offsets
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source
from alner.corpus.schemes import UNTYPED
from alner.corpus.segmentation import breaks_at

_KEYS = ("entities", "spans")


class Spacy(Format):
    name = "spacy"

    def recognises(self, source: Source) -> bool:
        return any(map(_is_example, source.first_records[:1]))

    def read(self, source: Source) -> Iterator[Document]:
        for number, (line, example) in enumerate(source.records(), 1):
            with source.at(line):
                if not _is_example(example):
                    raise ValueError('this is no example. Write each as [text, {"entities": [[start, end, label]]}].')
                text = offsets.checked_text(example[0])
                fields = offsets.with_known_names(example[1], _KEYS)
                groups = fields["spans"] if isinstance(fields.get("spans"), dict) else {}
                items = [
                    *offsets.listed(fields, "entities"),
                    *(s for key in groups for s in offsets.listed(groups, key)),
                ]
                labels = (
                    dict(offsets.span_from(text, item) for item in items) if groups or "entities" in fields else None
                )
                meta = offsets.further_fields(fields, *_KEYS)
                document = offsets.document(source, line, source.numbered(number), text, labels, meta=meta)
            yield document


class DocBin(Format):
    name, suffixes = "docbin", (".spacy",)

    def recognises(self, source: Source) -> bool:
        return source.suffix in self.suffixes

    def read(self, source: Source) -> Iterator[Document]:
        """With the entities and the spans of every group. A token whose entity is unknown is unlabelled."""
        try:
            import spacy
        except ImportError:
            raise source.refusal("a .spacy file, without spaCy", "Run: pip install spacy") from None
        try:
            docs = spacy.tokens.DocBin().from_disk(source.path).get_docs(spacy.Vocab())
        except Exception:  # the library raises many unrelated types
            raise source.error("this is no DocBin, or it is cut off. Save it again.") from None
        for number, doc in enumerate(docs, 1):
            with source.at(None):
                document = _of_doc(source, number, doc)
            yield document


def _of_doc(source: Source, number: int, doc: Any) -> Document:
    text, words = doc.text, [token for token in doc if not token.is_space]
    tokens = offsets.ranges([[word.idx, word.idx + len(word)] for word in words], len(text), "tokens")
    marked = [*doc.ents, *(span for group in doc.spans.values() for span in group)]
    spans: offsets.Spans = {offsets.span_at(text, s.start_char, s.end_char, s.label_ or UNTYPED): {} for s in marked}
    gaps = () if doc.spans else runs(tokens, np.array([not word.ent_iob for word in words], dtype=bool))
    starts = [word.idx for word in doc if word.is_sent_start]
    breaks = breaks_at(tokens, starts) if len(starts) > 1 else None
    labels = spans if doc.spans or doc.has_annotation("ENT_IOB") else None
    name = source.numbered(number)
    return offsets.document(source, 1, name, text, labels, unlabelled=gaps, tokens=tokens, breaks=breaks)


def _is_example(record: object) -> bool:
    return isinstance(record, list) and list(map(type, record)) == [str, dict]
