"""spaCy's training examples as JSON: [text, {"entities": [[start, end, label], ...]}]."""

from collections.abc import Iterator

from alner.corpus.document import Document
from alner.corpus.files import offsets
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source


class Spacy(Format):
    name = "spacy"

    def recognises(self, source: Source) -> bool:
        return any(map(_is_example, source.first_records[:1]))

    def read(self, source: Source) -> Iterator[Document]:
        for number, (line, example) in enumerate(source.records(), 1):
            with source.at(line):
                if not _is_example(example):
                    raise ValueError('this is no example. Write each as [text, {"entities": [[start, end, label]]}].')
                text, fields = offsets.checked_text(example[0]), offsets.with_known_names(example[1], ["entities"])
                spans = dict(offsets.span_from(text, item) for item in offsets.listed(fields, "entities"))
                labels, meta = spans if "entities" in fields else None, offsets.further_fields(fields, "entities")
                document = offsets.document(source, line, source.numbered(number), text, labels, meta=meta)
            yield document


def _is_example(record: object) -> bool:
    return isinstance(record, list) and list(map(type, record)) == [str, dict]
