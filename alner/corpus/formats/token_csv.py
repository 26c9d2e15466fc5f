"""A token a row, for spreadsheets. Other tools' tables of tokens are read as column files."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from alner.corpus.document import Document
from alner.corpus.files import tagged
from alner.corpus.files.column_layout import cells, find_layout
from alner.corpus.files.format import Format, Output
from alner.corpus.files.losses import Holds
from alner.corpus.files.source import Source
from alner.corpus.formats.conll import sentences
from alner.spreadsheets import as_text, unescaped

_HEADER = ["document_id", "sentence_id", "token", "tag"]


class TokenCsv(Format):
    name, suffixes = "csv", (".csv",)
    holds = Holds.GAPS | Holds.KIND | Holds.TOKENS | Holds.IDS

    def recognises(self, source: Source) -> bool:
        return any(cells(line.lower(), separator) == _HEADER for line in source.head[:10] for separator in ",;\t")

    def read(self, source: Source) -> Iterator[Document]:
        items = sentences(source, find_layout(source))
        if self.recognises(source):
            items = map(_unescaped, items)
        return tagged.documents(source, items, source.options.scheme)

    def lines(self, output: Output) -> Iterator[str]:
        yield "\ufeff" + ",".join(_HEADER) + "\r\n"  # without the mark, Excel does not take the file for UTF-8
        numbers = count(1)
        for document in output.documents:
            for sentence in document.sentences:
                rows, ids = output.rows(sentence), (document.id, str(next(numbers)))
                table = ([_cell(text) for text in (*ids, *pair)] for pair in zip(rows.words, rows.tags, strict=True))
                csv.writer(text := io.StringIO()).writerows(table)
                yield text.getvalue()


def _cell(text: str) -> str:
    return as_text(re.sub(r"[\t\r\n]", " ", text))


def _unescaped(item: tagged.TaggedSentence | str) -> tagged.TaggedSentence | str:
    if isinstance(item, str):
        return unescaped(item)
    return replace(item, words=[*map(unescaped, item.words)], tags=[*map(unescaped, item.tags)], name="")
