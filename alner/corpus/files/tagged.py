"""Sentences with one tag a token, as column files and datasets hold them: into documents, and out of them."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import NamedTuple

from alner.arrays import Ints
from alner.corpus import limits
from alner.corpus.alignment import align, covered
from alner.corpus.document import Document, Sentence, Span, to_characters, words_at
from alner.corpus.files.source import Source
from alner.corpus.schemes import OUTSIDE, PLAIN, TagReader, to_tags

NO_TAG = "_"
"""In place of a tag: nobody was asked about this token."""
STRAY_STARTS = "{} spans begin with an inner tag such as I-; each starts a span."
UNCLOSED = "{} spans lack their last tag, such as E-; each ends with its tokens."

_SAMPLE = 5_000  # sentences, by which the scheme is recognised


@dataclass
class TaggedSentence:
    words: Sequence[str]
    tags: Sequence[str]
    lines: Sequence[int]
    """Where each token stands, for messages."""
    name: str = ""
    spaces: Sequence[str] | None = None
    """What follows each word, if not one space."""
    spans: Sequence[Span] = ()
    """In tokens, besides those of the tags."""


def documents(source: Source, items: Iterable[TaggedSentence | str], scheme: str | None) -> Iterator[Document]:
    """A string starts a document of that name, which may be empty. Until one does, each sentence is a document."""
    rest = iter(items)
    first = deque(islice(rest, _SAMPLE))
    counts = Counter(chain.from_iterable(item.tags for item in first if not isinstance(item, str)))
    del counts[NO_TAG]
    reader, numbers = TagReader(counts, scheme), count(1)
    source.kind = "tags" if reader.plain else "spans"
    source.say("every token has a plain tag" if reader.plain else "the tags mark spans")
    for name, sentences in _grouped(chain((first.popleft() for _ in range(len(first))), rest)):
        yield _document(source, name or source.numbered(next(numbers)), sentences, reader)
        if name:
            next(numbers)
    for message, (number, line) in {STRAY_STARTS: reader.stray_starts, UNCLOSED: reader.unclosed}.items():
        source.warn(message, number, line)


def _grouped(items: Iterable[TaggedSentence | str]) -> Iterator[tuple[str, list[TaggedSentence]]]:
    name, part, size = None, 1, 0
    members: list[TaggedSentence] = []
    for item in chain(items, [""]):
        if members and (isinstance(item, str) or name is None or size > limits.PART):
            yield f"{name}~{part}" if name and part > 1 else name or "", members
            members, part, size = [], part + 1, 0
        if isinstance(item, str):
            name, part = item, 1
        else:
            members.append(item)
            size += sum(map(len, item.words)) + len(item.words)


def _document(source: Source, name: str, sentences: list[TaggedSentence], reader: TagReader) -> Document:
    spans: list[Span] = []
    gaps: list[Span] = []
    shift = 0
    for sentence in sentences:
        spans += _spans(source, sentence, reader, shift)
        for position, tag in enumerate(sentence.tags, start=shift) if NO_TAG in sentence.tags else ():
            if tag == NO_TAG:
                gaps.append(Span(gaps.pop().start if gaps and gaps[-1].end == position else position, position + 1, ""))
        shift += len(sentence.tags)
    spaces = [space for s in sentences for space in s.spaces or ()] or None
    built = Document.from_words(name, [sentence.words for sentence in sentences], sorted(set(spans)), spaces)
    if len(built.text) > limits.DOCUMENT:
        with source.at(sentences[0].lines[0]):
            limits.require_document(len(built.text))
    unlabelled = tuple((gap.start, gap.end) for gap in to_characters(gaps, built.tokens))
    names = tuple(s.name for s in sentences) if any(s.name for s in sentences) else ()
    lines = [sentence.lines[0] for sentence in sentences]
    return Document(name, built.text, built.tokens, built.breaks, built.spans, unlabelled, names=names, lines=lines)


def _spans(source: Source, sentence: TaggedSentence, reader: TagReader, shift: int) -> list[Span]:
    require_short(source, len(sentence.words), sentence.lines[0])
    tags = [None if tag == NO_TAG else tag for tag in sentence.tags] if NO_TAG in sentence.tags else sentence.tags
    try:
        found = reader.spans(tags, shift, sentence.lines)
    except KeyError as error:
        tag = error.args[0]
        shown = f"the tag {tag!r}" if len(tag) < 40 and " " not in tag else "this tag"
        remedy = "Write O, or a prefix and a type such as B-PER. For tags without spans, set the scheme to plain."
        line = sentence.lines[sentence.tags.index(tag)]
        raise source.error(f"{shown} is unknown in {reader.scheme or 'this scheme'}. {remedy}", line) from None
    return found + [Span(start + shift, end + shift, label) for start, end, label in sentence.spans]


def require_short(source: Source, tokens: int, line: int) -> None:
    if tokens > limits.SENTENCE:
        with source.at(line):
            limits.require_sentence(tokens)


class Rows(NamedTuple):
    tokens: Ints
    words: list[str]
    tags: list[str]
    merged: int
    """Spans that the scheme cannot tell from the one before."""


def rows_of(sentence: Sentence, scheme: str) -> Rows:
    """With the outermost spans, and `NO_TAG` for a token that nobody was asked about."""
    tokens, spans = align(sentence.tokens, sentence.spans)
    tags = to_tags(spans, len(tokens), scheme)
    unlabelled = covered(tokens, sentence.unlabelled) | (scheme == PLAIN)
    for start, end, _ in spans:
        unlabelled[start:end] = False
    merged = sum(scheme == "IO" and start > 0 and tags[start - 1] == tags[start] != OUTSIDE for start, _, _ in spans)
    tags = [NO_TAG if gap else tag for tag, gap in zip(tags, unlabelled.tolist(), strict=True)]
    return Rows(tokens, words_at(sentence.text, tokens), tags, merged)
