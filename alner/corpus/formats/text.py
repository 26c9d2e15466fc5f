"""Running text: a document a file, or a document a line."""

import re
from collections.abc import Iterator

from alner.corpus import limits
from alner.corpus.document import Document
from alner.corpus.files import offsets
from alner.corpus.files.format import Format
from alner.corpus.files.guard import guard_text
from alner.corpus.files.source import Source
from alner.corpus.splitting import Splitting

_REACH = 100_000  # characters before a part's end, within which it is cut
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")


class Text(Format):
    name, suffixes, vagueness = "text", (".txt", ".text", ".md"), 5

    def recognises(self, source: Source) -> bool:
        return source.path.is_file()

    def read(self, source: Source) -> Iterator[Document]:
        """A long file comes in parts, which say where in it they start."""
        start, line = 0, 1
        guard_text(source)
        for text, is_last in _parts(source):
            is_whole = is_last and not start
            name, meta = (
                (source.name, {}) if is_whole else (f"{source.name}@{start}", {"file": source.name, "start": start})
            )
            with source.at(line):
                document = offsets.document(source, line, name, text, None, meta=meta)
            yield document
            start, line = start + len(text), line + text.count("\n")


class Lines(Format):
    name = "lines"

    def recognises(self, source: Source) -> bool:
        return False

    def read(self, source: Source) -> Iterator[Document]:
        guard_text(source)
        for number, line in source.lines():
            if line.strip():
                with source.at(number):
                    document = offsets.document(source, number, source.numbered(number), line, None)
                yield document


def _parts(source: Source) -> Iterator[tuple[str, bool]]:
    pieces, size = [], 0
    for piece in source.pieces(_REACH):
        pieces.append(piece)
        if (size := size + len(piece)) > limits.PART:
            text = "".join(pieces)
            cut = _cut(text, source.options.language)
            yield text[:cut], False
            pieces, size = [text[cut:]], len(text) - cut
    yield "".join(pieces), True


def _cut(text: str, language: str) -> int:
    """After the last blank line, else the last sentence, line or word."""
    first = max(len(text) - _REACH, 0)
    tail = text[first:]
    places = [match.end() for match in _BLANK_LINE.finditer(tail)] or Splitting(rules=1).sentence_starts(
        tail, language
    )[1:]
    return first + (places[-1] if places else tail.rfind("\n") + 1 or tail.rfind(" ") + 1 or len(tail))
