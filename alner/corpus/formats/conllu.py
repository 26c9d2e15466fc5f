"""CoNLL-U (universaldependencies.org/format.html): one of its columns, as a tag on every word."""

import re
from pathlib import Path

from alner.corpus.corpus import Corpus
from alner.corpus.formats.columns import NEW_DOCUMENT, SENTENCE_ID, in_documents
from alner.corpus.formats.options import ReadOptions
from alner.corpus.formats.tagged import NO_TAG, TaggedSentence, build_corpus
from alner.corpus.schemes import PLAIN
from alner.errors import FileError

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
ROOT = "root"

_NO_WORD = re.compile(r"\d+[-.]\d+")  # a multiword token, or an empty node


def read_conllu(path: Path, lines: list[str], options: ReadOptions) -> Corpus:
    """The tags are `upos` unless another column is chosen. A `head` is relative to its word, as `+2` or `root`."""
    names = {str(number): name for number, name in enumerate(COLUMNS, 1)} | {"pos": "upos"}
    chosen = str(options.tag_column or "upos").lower()
    column = names.get(chosen, chosen)
    if column not in COLUMNS[2:8]:
        raise FileError(path, f"there is no column of tags {chosen!r}. Choose one of: {', '.join(COLUMNS[2:8])}.")
    items: list[TaggedSentence | str] = []
    rows: list[tuple[int, dict[str, str]]] = []
    name = ""
    for number, line in enumerate([*(line.strip(" \t") for line in lines), ""], 1):
        if rows and (not line or line.startswith("#")):
            items.append(_sentence(path, rows, column, name))
            rows, name = [], ""
        if new_document := NEW_DOCUMENT.match(line):
            items.append(new_document[1] or "")
        elif sentence_id := SENTENCE_ID.match(line):
            name = sentence_id[1]
        elif line and not line.startswith("#") and not _NO_WORD.fullmatch(line.split()[0]):
            rows.append((number, _fields(path, line, number, len(rows) + 1)))
    return build_corpus(path, in_documents(items), ReadOptions(options.language, scheme=options.scheme or PLAIN))


def _fields(path: Path, line: str, number: int, word: int) -> dict[str, str]:
    cells = [cell.strip(" ") for cell in line.split("\t" if "\t" in line else None)]
    if len(cells) != len(COLUMNS) or not all(cells):
        found = sum(map(bool, cells))
        raise FileError(
            path, f"this row has {found} of CoNLL-U's 10 columns. Separate them by tabs, with _ for none.", number
        )
    if cells[0] != str(word):
        remedy = "Number each sentence's words from 1, and put a blank line between sentences."
        raise FileError(path, f"word {word} of this sentence has the number {cells[0]!r}. {remedy}", number)
    return dict(zip(COLUMNS, cells, strict=True))


def _sentence(path: Path, rows: list[tuple[int, dict[str, str]]], column: str, name: str) -> TaggedSentence:
    tags = [fields[column] for _, fields in rows]
    for word, ((number, _), head) in enumerate(zip(rows, tags, strict=True), 1):
        if column == "head" and head != NO_TAG:
            if not head.isdecimal() or int(head) > len(rows) or int(head) == word:
                raise FileError(path, f"the head is {head!r}. Give another word's number, or 0 for the root.", number)
            tags[word - 1] = f"{int(head) - word:+}" if int(head) else ROOT
    return TaggedSentence([fields["form"] for _, fields in rows], tags, [number for number, _ in rows], name)
