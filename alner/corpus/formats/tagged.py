"""Sentences with one tag a token, as column files and datasets hold them, turned into a corpus."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from alner.corpus.corpus import Corpus
from alner.corpus.document import Document, Span, to_characters
from alner.corpus.formats.options import ReadOptions
from alner.corpus.schemes import OUTSIDE, TagReader
from alner.errors import FileError

log = logging.getLogger(__name__)

NO_TAG = "_"
"""In place of a tag: nobody was asked about this token."""


@dataclass
class TaggedSentence:
    words: Sequence[str]
    tags: Sequence[str]
    lines: Sequence[int]
    """Where each token stands, for messages."""
    name: str = ""


def build_corpus(path: Path, documents: Sequence[tuple[str, list[TaggedSentence]]], options: ReadOptions) -> Corpus:
    sentences = [sentence for _, members in documents for sentence in members]
    counts = Counter(tag for sentence in sentences for tag in sentence.tags)
    del counts[NO_TAG]
    counts[OUTSIDE] += 0  # stands in for NO_TAG while spans are read
    reader = TagReader(counts, options.scheme)
    for sentence in sentences:
        for tag, line in zip(sentence.tags, sentence.lines, strict=True) if reader.unknown else ():
            if tag in reader.unknown:
                remedy = (
                    "Write O, or a prefix and a type such as B-PER. For tags without spans, set the scheme to plain."
                )
                raise FileError(path, f"the tag {tag!r} is unknown in {reader.scheme or 'this scheme'}. {remedy}", line)
    built = [_document(name, members, reader) for name, members in documents]
    if reader.stray_starts:
        log.warning("%s: %d spans begin with an inner tag such as I-; each starts a span.", path, reader.stray_starts)
    return Corpus(built, "tags" if reader.plain else "spans", options.language)


def _document(name: str, sentences: list[TaggedSentence], reader: TagReader) -> Document:
    spans: list[Span] = []
    gaps: list[Span] = []
    shift = 0
    for sentence in sentences:
        found = reader.spans([OUTSIDE if tag == NO_TAG else tag for tag in sentence.tags], shift)
        spans += [span for span in found if sentence.tags[span.start - shift] != NO_TAG]
        for position in (position for position, tag in enumerate(sentence.tags, start=shift) if tag == NO_TAG):
            start = gaps.pop().start if gaps and gaps[-1].end == position else position
            gaps.append(Span(start, position + 1, NO_TAG))
        shift += len(sentence.tags)
    document = Document.from_words(name, [sentence.words for sentence in sentences], spans)
    unlabelled = tuple((gap.start, gap.end) for gap in to_characters(gaps, document.tokens))
    return replace(document, unlabelled=unlabelled, names=tuple(sentence.name for sentence in sentences))
