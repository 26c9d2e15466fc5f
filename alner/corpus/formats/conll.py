"""Column files (CoNLL): a token a line, and a blank line between sentences, or a column of sentence ids."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from alner.corpus import limits
from alner.corpus.document import Document, Sentence
from alner.corpus.files import tagged
from alner.corpus.files.column_layout import DOCUMENT_START, Layout, cells, find_layout, has_token_rows
from alner.corpus.files.format import Format, Output
from alner.corpus.files.losses import Holds, is_labelled
from alner.corpus.files.source import Source
from alner.corpus.files.table_layout import TITLE_LINES
from alner.corpus.files.tagged import NO_TAG, TaggedSentence
from alner.corpus.nesting import levels
from alner.corpus.schemes import OUTSIDE, has_prefix, is_outside
from alner.corpus.store import batches

NEW_DOCUMENT = re.compile(r"#\s*newdoc\b(?:\s+id\s*=\s*(\S.*?)\s*$)?")
SENTENCE_ID = re.compile(r"#\s*sent_id\s*=\s*(\S.*?)\s*$", re.IGNORECASE)

_SPACE = re.compile(r"\s")
_COMMENT = re.compile(r"#\s*[\w.]+\s*=\s")
_SUSPICIOUS_LENGTH = 300
_NO_TAGS = "{} tokens have no label, and get the tag _, which spaCy and other tools refuse or take for O"
_LOOK_AHEAD = 200_000  # tokens


class Conll(Format):
    name, suffixes, vagueness = "conll", (".conll", ".tsv", ".txt", ".iob", ".iob2", ".bio", ".bmes"), 4
    holds = Holds.GAPS | Holds.SELF_TAGS | Holds.KIND | Holds.TOKENS | Holds.LEVELS
    hides_unbegun = True

    def recognises(self, source: Source) -> bool:
        options = source.options
        if source.suffix in (*self.suffixes, ".csv", ".xlsx") and source.suffix != ".txt":
            return source.path.is_file()
        chosen = any(value is not None for value in (options.scheme, options.token_column, options.tag_column))
        return bool(source.head) and (chosen or source.start.startswith(DOCUMENT_START) or has_token_rows(source))

    def read(self, source: Source) -> Iterator[Document]:
        layout = find_layout(source)
        used = {layout.token, layout.tag, layout.sentence, layout.document, 0 if layout.numbered else None} - {None}
        source.leave_unread("{} further columns", layout.width - len(used | {layout.source, *layout.levels} - {None}))
        for column in layout.other_tags if source.options.tag_column is None else ():
            read = "no column" if layout.tag is None else f"only column {layout.tag + 1}"
            source.miss(f"column {column + 1} looks like tags, and {read} is read. Choose one with --tag-column.")
        return tagged.documents(source, sentences(source, layout), source.options.scheme)

    def lines(self, output: Output) -> Iterator[str]:
        """Each level of nested spans gets a further column. If tokens were self-tagged, the last has their sources."""
        rest = iter(output.documents)
        first = next(batches(rest, _LOOK_AHEAD), [])
        marked, with_sources = (any(map(test, first)) for test in (_has_sentences, _has_self_tags))
        depth = max((len(levels(document.spans)) - 1 for document in first), default=0)
        yield from [f"# levels = {depth + 1}\n"] if depth else []
        for document in chain(first, rest):
            deeper = levels(document.spans)[depth + 1 :]
            output.losses.of_labels["{} spans overlap a longer one, and are left out"] += sum(map(len, deeper))
            if marked := marked or _has_sentences(document):
                yield f"{DOCUMENT_START}\t{OUTSIDE}\n\n"
            lost = len(document.provenance.self_tagged or ()) * (not with_sources)
            output.losses.of_labels["{} self-tagged ranges will look like a person's work"] += lost
            yield from (_written(sentence, output, depth, with_sources) for sentence in document.sentences)


class Conll2002(Format):
    """A token and its tag with one space between them, and nothing else, as INCEpTION imports it."""

    name = "conll2002"
    holds = Holds.TOKENS
    hides_unbegun = True

    def recognises(self, source: Source) -> bool:
        return False

    def read(self, source: Source) -> Iterator[Document]:
        return Conll().read(source)

    def lines(self, output: Output) -> Iterator[str]:
        others, of_labels = output.losses.others, output.losses.of_labels
        for document in output.documents:
            others["{} documents are split into their sentences"] += _has_sentences(document)
            of_labels["{} unlabelled documents will look free of entities"] += not is_labelled(document)
            for sentence in document.sentences:
                _, words, tags, *_ = output.rows(sentence)
                rows = [[_SPACE.sub("_", word), _SPACE.sub("_", tag)] for word, tag in zip(words, tags, strict=True)]
                of_labels["{} tokens or tags get _ for their spaces"] += sum(
                    map(bool, map(_SPACE.search, words + tags))
                )
                yield "".join(f"{word} {OUTSIDE if tag == NO_TAG else tag}\n" for word, tag in rows) + "\n"


def sentences(source: Source, layout: Layout) -> Iterator[TaggedSentence | str]:
    """And at the start of each document its name, which may be empty."""
    rows: list[tuple[list[str], int]] = []
    sentence_id = document_id = ""
    for number, row in chain(_rows(source, layout), [(0, _Break(None))]):
        if isinstance(row, TaggedSentence):
            yield replace(row, name=sentence_id) if sentence_id else row
            sentence_id = ""
            continue
        if isinstance(row, _Name):
            sentence_id = sentence_id if rows else row.name
            continue
        if isinstance(row, _Break):
            yield from _sentence(source, layout, rows, sentence_id)
            rows, sentence_id = [], "" if rows else sentence_id
            yield from [] if row.document is None else [row.document]
            continue
        if layout.sentence is not None or layout.document is not None:
            own, document = ("" if column is None else row[column] for column in (layout.sentence, layout.document))
            if own not in ("", sentence_id) or document not in ("", document_id):
                yield from _sentence(source, layout, rows, sentence_id)
                yield from [document] if document not in ("", document_id) else []
                rows, sentence_id, document_id = [], own, document or document_id
        rows.append((row, number))
        if len(rows) > limits.SENTENCE:
            tagged.require_short(source, len(rows), rows[0][1])


class _Break(NamedTuple):
    document: str | None
    """The name of the one that starts here, if any does."""


class _Name(NamedTuple):
    name: str


def _rows(source: Source, layout: Layout) -> Iterator[tuple[int, list[str] | _Break | _Name | TaggedSentence]]:
    """A sentence that has only plain rows comes whole, which is several times as fast."""
    separator, width, in_sentence = layout.separator, layout.width, False
    cell = rf'[^ \t\n"{separator}]++'
    are_plain = re.compile(rf"(?:(?!#|{DOCUMENT_START}){cell}(?:[{separator}]{cell}){{{width - 1}}}\n)++").fullmatch
    has_ids = layout.sentence is not None or layout.document is not None
    for first, lines in _runs(source, layout.first_line):
        is_whole = not (in_sentence or has_ids or lines[-1]) and len(lines) <= _SUSPICIOUS_LENGTH
        if is_whole and layout.tag is not None and are_plain("\n".join(lines)):
            flat, numbers = separator.join(lines[:-1]).split(separator), range(first, first + len(lines) - 1)
            yield first, _of_columns(layout, [flat[column::width] for column in range(width)], numbers)
            continue
        for number, line in enumerate(lines, first):
            if (row := _row(source, layout, number, line, in_sentence)) is not None:
                in_sentence = isinstance(row, list) or (in_sentence and isinstance(row, _Name))
                yield number, row


def _runs(source: Source, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """Lines up to and with an empty one, or to the end of a block, with the number of the first."""
    for first, lines in source.blocks():
        start, closed = max(skipped + 1 - first, 0), [*lines, ""]
        while start < len(lines):
            end = closed.index("", start) + 1
            yield first + start, lines[start:end]
            start = end


def _row(
    source: Source, layout: Layout, number: int, line: str, in_sentence: bool
) -> list[str] | _Break | _Name | None:
    if not (row := cells(line, layout.separator)):
        return _Break(None) if layout.sentence is None else None
    new_document = NEW_DOCUMENT.match(line) if line.startswith("# ") or layout.numbered else None
    if new_document or row[0].startswith(DOCUMENT_START):
        return _Break((new_document and new_document[1]) or "")
    if _is_comment(line, row, layout, between_sentences=not in_sentence):
        return _Name(named[1]) if (named := SENTENCE_ID.match(line)) else None
    row = _mended(source, layout, number, line, row)
    has_tag = layout.tag is not None and len(row) == layout.width and _is_tag(row[layout.tag])
    if len(row) != layout.width or not (row[layout.token] or (has_tag and row[layout.tag or 0][:2] != "B-")):
        found = f"this row has {sum(map(bool, row))} of the file's {layout.description}"
        raise source.error(f"{found}. Give it a token and a tag, or delete it.", number)
    return row


def _is_tag(cell: str) -> bool:
    return is_outside(cell) or has_prefix(cell)


def _mended(source: Source, layout: Layout, number: int, line: str, row: list[str]) -> list[str]:
    """A row of the layout's width, if the tags are the last column and it is clear what is meant."""
    last = layout.width - 1
    if layout.tag != last or len(row) == layout.width:
        return row
    if layout.blank_is_outside and len(row) == last:
        source.warn("{} blank tags are taken for O, since the file has no O.", 1, number)
        return [*row, OUTSIDE]
    if layout.separator == " " and last == len(row) == 1 and line[0] == " " and _is_tag(row[0]):
        return ["", *row]  # a token of white space
    if layout.separator == " " and len(row) > last and has_prefix(row[last]):
        is_label = not any(map(_is_tag, row[last + 1 :]))
        return [*row[:last], " ".join(row[last:])] if is_label else row  # a type with a space
    if layout.separator == " " and len(row) > layout.width and layout.token == 0 and _is_tag(row[-1]):
        size = len(row) - last
        if not any(map(has_prefix, row[1:size])) and (last == 1 or source.options.rules > 2):
            source.warn("{} rows have more cells than the others, and are read as a token with a space.", 1, number)
            return [" ".join(row[:size]), *row[size:]]
    is_clear = layout.token == 0 and not layout.other_tags and not layout.levels and not any(map(_is_tag, row[1:-1]))
    if is_clear and last > 1 and len(row) > 1 and _is_tag(row[-1]):
        source.warn(
            "{} rows have another number of cells. The first is taken for the token, and the last for the tag.",
            1,
            number,
        )
        return [row[0], *[NO_TAG] * (last - 1), row[-1]]
    return row


def _of_columns(
    layout: Layout, columns: Sequence[Sequence[str]], lines: Sequence[int], name: str = ""
) -> TaggedSentence:
    tags = [NO_TAG] * len(lines) if layout.tag is None else columns[layout.tag]
    further = [columns[level] for level in layout.levels]
    sources = () if layout.source is None else columns[layout.source]
    return TaggedSentence(columns[layout.token], tags, lines, name, levels=further, sources=sources)


def _sentence(source: Source, layout: Layout, rows: list[tuple[list[str], int]], name: str) -> list[TaggedSentence]:
    if not rows:
        return []
    by_token, lines = zip(*rows, strict=True)
    if len(rows) > _SUSPICIOUS_LENGTH and len(source.head) - len(rows) <= TITLE_LINES:
        source.warn("all {} tokens are one sentence. Put a blank line between sentences.", len(rows))
    return [_of_columns(layout, list(zip(*by_token, strict=True)), lines, name)]


def _is_comment(line: str, row: list[str], layout: Layout, between_sentences: bool) -> bool:
    """`#` and hashtags are tokens. A comment is a line with `#` and a space that cannot be a token's row."""
    if not line.startswith("#") or layout.sentence is not None:
        return False
    misfit = between_sentences and line.startswith("# ") and (len(row) != layout.width or layout.width == 1)
    return layout.numbered or misfit or bool(between_sentences and _COMMENT.match(line))


def _has_sentences(document: Document) -> bool:
    return len(document.breaks) > 2


def _has_self_tags(document: Document) -> bool:
    return document.provenance.self_tagged is not None


def _written(sentence: Sentence, output: Output, depth: int, with_sources: bool) -> str:
    tokens, words, tags, _, inner = output.rows(sentence, with_levels=depth > 0)
    inner = [*inner, *[[OUTSIDE] * len(tags)] * depth][:depth]
    inner = [
        [NO_TAG if (tag, own) == (NO_TAG, OUTSIDE) else own for tag, own in zip(tags, each, strict=True)]
        for each in inner
    ]
    if output.kind == "spans":
        output.losses.others[_NO_TAGS] += tags.count(NO_TAG)
    sources = [[sentence.document.source_at(sentence.start + start) for start in tokens[:, 0]]] if with_sources else []
    return "".join("\t".join(map(_cell, row)) + "\n" for row in zip(words, tags, *inner, *sources, strict=True)) + "\n"


def _cell(text: str) -> str:
    text = re.sub(r"[\t\r\n]", " ", text)
    return '"' + text.replace('"', '""') + '"' if len(text) > 2 and text[0] == text[-1] == '"' else text
