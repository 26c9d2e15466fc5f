"""spaCy's training examples as JSON: [text, {"entities": [[start, end, label], ...]}]."""

from collections.abc import Iterator

from alner.corpus.document import Document
from alner.corpus.files import offsets
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source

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


def _is_example(record: object) -> bool:
    return isinstance(record, list) and list(map(type, record)) == [str, dict]
