"""PubTator: `id|t|title` and `id|a|abstract`, then a line for each mention. The text is the two, joined by a space."""

import re
from collections.abc import Iterator
from itertools import chain

from alner.corpus.document import Document
from alner.corpus.files import attachments, offsets
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source

_PASSAGE = re.compile(r"\s*([^|\s]+)\|([ta])\|(.*)", re.DOTALL)
_MENTION = re.compile(r"\s*\S+ *\t *\d+ *\t *\d+ *\t")


class PubTator(Format):
    name, suffixes = "pubtator", (".pubtator",)

    def recognises(self, source: Source) -> bool:
        passages = (_PASSAGE.match(line) for line in source.head[:12])
        return source.suffix in self.suffixes or any(match and match[2] == "t" for match in passages)

    def read(self, source: Source) -> Iterator[Document]:
        labelled = any(map(_MENTION.match, source.head))  # a file without any mention is text to be tagged
        lines: list[tuple[int, str]] = []
        for number, line in chain(source.lines(), [(0, "end|t|")]):
            if (match := _PASSAGE.match(line)) and match[2] == "t":
                yield from [_document(source, lines, labelled)] if lines else []
                lines = [(number, line)]
            elif line.strip() and lines:
                lines.append((number, line))
            elif line.strip() and (match or _MENTION.match(line)):
                raise source.error("this line has no title above it. Start each document with `id|t|title`.", number)


def _document(source: Source, lines: list[tuple[int, str]], labelled: bool) -> Document:
    passages = [match for _, line in lines[:2] if (match := _PASSAGE.match(line))]
    name, text, spans = passages[0][1], " ".join(match[3] for match in passages), {}
    ends = []
    for number, line in lines[1:]:
        with source.at(number):
            cells = [cell.strip() for cell in line.strip().split("\t")]
            if re.split(r"[|\t]", cells[0])[0] != name:
                raise ValueError("this line has another id than its title. Start each document with `id|t|title`.")
            if len(cells) >= 5 and _MENTION.match(line):
                fields = {key: cell for key, cell in zip(("concept", "parts"), cells[5:], strict=False) if cell}
                spans[offsets.span_at(text, cells[1], cells[2], cells[4], cells[3])] = fields
            elif len(cells) >= 4 and not cells[1].isdecimal():
                ends.append((cells[2], cells[3], cells[1]))
                source.leave_unread("{} further columns of relations", len(cells[4:]))
            elif not (number == lines[1][0] and len(passages) == 2):
                raise ValueError("this line is cut off. A mention has the id, start, end, text and type, between tabs.")
    with source.at(lines[0][0]):
        relations = attachments.relations_between(source, attachments.by_concept(spans), ends)
        labels = spans if labelled or spans else None
        return offsets.document(source, lines[0][0], name, text, labels, relations=relations)
