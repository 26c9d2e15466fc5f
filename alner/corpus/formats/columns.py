"""Column files (CoNLL): a token a line, and a blank line between sentences."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from alner.corpus.alignment import align, covered
from alner.corpus.corpus import Corpus
from alner.corpus.document import Sentence, words_at
from alner.corpus.formats.column_layout import DOCUMENT_START, Layout, cells, find_layout
from alner.corpus.formats.options import ReadOptions
from alner.corpus.formats.tagged import NO_TAG, TaggedSentence, build_corpus
from alner.corpus.schemes import OUTSIDE, PLAIN, to_tags
from alner.errors import FileError

log = logging.getLogger(__name__)

_SUSPICIOUS_LENGTH = 300
NEW_DOCUMENT = re.compile(r"#\s*newdoc\b(?:\s+id\s*=\s*(\S+))?")
SENTENCE_ID = re.compile(r"#\s*sent_id\s*=\s*(\S.*?)\s*$", re.IGNORECASE)
_COMMENT = re.compile(r"#\s*[\w.]+\s*=\s")


def read_columns(path: Path, lines: list[str], options: ReadOptions) -> Corpus:
    corpus = build_corpus(path, in_documents(_items(path, lines, find_layout(path, lines, options))), options)
    if len(corpus) == 1 and len(corpus[0]) > _SUSPICIOUS_LENGTH:
        log.warning("%s: all %d tokens are one sentence. Put a blank line between sentences.", path, len(corpus[0]))
    return corpus


def in_documents(items: Iterable[TaggedSentence | str]) -> list[tuple[str, list[TaggedSentence]]]:
    """A string starts a document of that name. Where the file marks no documents, each sentence is one."""
    documents: list[tuple[str, list[TaggedSentence]]] = []
    marked, name = False, None
    for item in items:
        if isinstance(item, str):
            marked, name = True, item
        elif marked and name is None:
            documents[-1][1].append(item)
        else:
            documents.append((name or str(len(documents) + 1), [item]))
            name = None
    return documents


def _items(path: Path, lines: list[str], layout: Layout) -> Iterator[TaggedSentence | str]:
    """Sentences, and at the start of each document its name, which may be empty."""
    rows: list[tuple[str, str, int]] = []
    sentence_id = ""
    for number, line in enumerate([*lines[layout.first_line :], ""], start=layout.first_line + 1):
        row = cells(line, layout.separator)
        new_document = NEW_DOCUMENT.match(line) if line.startswith("# ") or layout.numbered else None
        if not row or new_document or row[0].startswith(DOCUMENT_START):
            yield from _sentence(rows, sentence_id)
            rows, sentence_id = [], "" if rows and layout.sentence is None else sentence_id
            if row:
                yield (new_document and new_document[1]) or ""
        elif _is_comment(line, row, layout, between_sentences=not rows):
            if not rows and (named := SENTENCE_ID.match(line)):
                sentence_id = named[1]
        else:
            if len(row) != layout.width or not row[layout.token]:
                found = f"this row has {sum(map(bool, row))} of the file's {layout.description}"
                remedy = "Give it a token and a tag, or delete it. A title needs a header below it, or # in front."
                raise FileError(path, f"{found}. {remedy}", number)
            if layout.sentence is not None and row[layout.sentence] not in ("", sentence_id):
                yield from _sentence(rows, sentence_id)
                rows, sentence_id = [], row[layout.sentence]
            rows.append((row[layout.token], NO_TAG if layout.tag is None else row[layout.tag], number))


def _sentence(rows: list[tuple[str, str, int]], name: str) -> list[TaggedSentence]:
    if not rows:
        return []
    words, tags, lines = zip(*rows, strict=True)
    return [TaggedSentence(words, tags, lines, name)]


def _is_comment(line: str, row: list[str], layout: Layout, between_sentences: bool) -> bool:
    """`#` and hashtags are tokens. A comment is a line with `#` and a space that cannot be a token's row."""
    if not line.startswith("#"):
        return False
    misfit = between_sentences and line.startswith("# ") and (len(row) != layout.width or layout.width == 1)
    return layout.numbered or misfit or bool(between_sentences and _COMMENT.match(line))


def write_columns(corpus: Corpus, scheme: str) -> Iterator[str]:
    """Tab-separated tokens and tags. A token that nobody was asked about has `_` for a tag.

    If any token was self-tagged, a third column gives each one's source.
    """
    scheme = PLAIN if corpus.kind == "tags" else scheme
    documents = list(corpus.whole_documents())
    marked = any(len(document.sentences) > 1 for document in documents)
    lost, with_sources = 0, any("self_tagged" in document.meta for document in documents)
    for document in documents:
        if marked:
            yield f"{DOCUMENT_START}\t{OUTSIDE}\n\n"
        for sentence in document.sentences:
            rows, kept = _rows(sentence, scheme, with_sources)
            lost += len(sentence.spans) - kept
            yield "".join(rows) + "\n"
    if len({tuple(document.meta.get("known_types", ())) for document in documents}) > 1:
        log.warning("Some sentences were labelled before a type was added. Only JSON Lines can record that.")
    if lost:
        log.warning("%d spans overlap or touch others in a way that %s tags cannot hold. JSON Lines can.", lost, scheme)


def _rows(sentence: Sentence, scheme: str, with_sources: bool) -> tuple[list[str], int]:
    """The sentence's lines, and how many of its spans they hold."""
    tokens, spans = align(sentence.tokens, sentence.spans)
    tags = to_tags(spans, len(tokens), scheme)
    unlabelled = covered(tokens, sentence.unlabelled) | (scheme == PLAIN)
    for start, end, _ in spans:
        unlabelled[start:end] = False
    rows = [
        f"{_cell(word)}\t{NO_TAG if gap else _cell(tag)}"
        + (f"\t{_cell(sentence.document.source_at(sentence.start + start))}\n" if with_sources else "\n")
        for word, tag, gap, start in zip(words_at(sentence.text, tokens), tags, unlabelled, tokens[:, 0], strict=True)
    ]
    merged = sum(scheme == "IO" and start > 0 and tags[start - 1] == tags[start] for start, _, _ in spans)
    return rows, len(spans) - merged


def _cell(text: str) -> str:
    text = re.sub(r"[\t\r\n]", " ", text)
    return '"' + text.replace('"', '""') + '"' if len(text) > 2 and text[0] == text[-1] == '"' else text
