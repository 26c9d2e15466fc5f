"""Sentences with one tag a token, as column files and datasets hold them: into documents, and out of them."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np

from alner.arrays import Ints
from alner.corpus import limits
from alner.corpus.alignment import align, covered, runs, split_at
from alner.corpus.document import Document, Sentence, Span, to_characters, words_at
from alner.corpus.files.source import Source
from alner.corpus.nesting import levels
from alner.corpus.provenance import MACHINE_SOURCES, Provenance
from alner.corpus.schemes import OUTSIDE, PLAIN, TagReader, is_outside, to_tags

NO_TAG = "_"
"""In place of a tag: nobody was asked about this token."""
STRAY_STARTS = "{} spans begin with an inner tag such as I-; each starts a span."
UNCLOSED = "{} spans lack their last tag, such as E-; each ends with its tokens."

_OUTSIDE_NAMES = ("other", "others", "outside", "out", "none", "null", "nil", "nan", "na", "n/a", "0", "-")
_SEVERAL = re.compile(r"[BIESLU]-.+[,|;+ ][BIESLU]-.+")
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
    levels: Sequence[Sequence[str]] = ()
    """Further columns of tags, for spans that nest."""
    sources: Sequence[str] = ()
    """Where each token's label came from, if the file says."""


def documents(source: Source, items: Iterable[TaggedSentence | str], scheme: str | None) -> Iterator[Document]:
    """A string starts a document of that name, which may be empty. Without any, each sentence is a document."""
    is_lenient = source.options.rules > 1
    rest = _without_blanks(items) if is_lenient else iter(items)
    first = deque(islice(rest, _SAMPLE))
    if is_lenient and first and not isinstance(first[0], str) and any(isinstance(item, str) for item in first):
        first.appendleft("")
    columns = (tags for item in first if not isinstance(item, str) for tags in (item.tags, *item.levels))
    counts = Counter(chain.from_iterable(columns))
    renamed = _other_names(source, counts, scheme) if is_lenient else {}
    for tag, name in renamed.items():
        counts[name] += counts.pop(tag, 0)
    del counts[NO_TAG]
    reader, numbers = TagReader(+counts, scheme, has_outside=OUTSIDE in renamed.values()), count(1)
    source.kind = "tags" if reader.plain else "spans"
    source.say("every token has a plain tag" if reader.plain else "the tags mark spans")
    for name, sentences in _grouped(chain((first.popleft() for _ in range(len(first))), rest)):
        for sentence in sentences if renamed else ():
            sentence.tags = [renamed.get(tag, tag) for tag in sentence.tags]
        yield _document(source, name or source.numbered(next(numbers)), sentences, reader)
        if name:
            next(numbers)
    for message, (number, line) in {STRAY_STARTS: reader.stray_starts, UNCLOSED: reader.unclosed}.items():
        source.warn(message, number, line)


def _without_blanks(items: Iterable[TaggedSentence | str]) -> Iterator[TaggedSentence | str]:
    """Tokens of white space are left out. One that begins a span passes its tag on."""
    for item in items:
        if isinstance(item, str) or (item.words and all(map(str.strip, item.words))) or item.spans:
            yield item
        elif kept := [place for place, word in enumerate(item.words) if word.strip()]:
            tags = list(item.tags)
            for place in range(1, len(tags)):
                if not item.words[place - 1].strip() and (tags[place - 1][:2], tags[place][:2]) == ("B-", "I-"):
                    tags[place] = tags[place - 1]
            columns = item.words, tags, item.lines, item.spaces or ()
            words, kept_tags, lines, spaces = (_taken(each, kept) for each in columns)
            levels = [_taken(level, kept) for level in item.levels]
            yield TaggedSentence(
                words, kept_tags, lines, item.name, spaces, (), levels, _taken(item.sources, kept) or ()
            )


def _taken(items: Sequence[Any], places: list[int]) -> Any:
    return [items[place] for place in places] if items else None


def _other_names(source: Source, counts: Counter[str], scheme: str | None) -> dict[str, str]:
    """The tags that stand for O or for `NO_TAG` in this file."""
    if source.options.outside:
        return {source.options.outside: OUTSIDE}
    if not counts or (scheme or "").lower() == PLAIN:
        return {}
    [(commonest, _)] = counts.most_common(1)
    has_outside = any(map(is_outside, counts))
    if not has_outside and commonest.lower() in _OUTSIDE_NAMES:
        source.warn(f"the tag {commonest!r} is taken for O, on {{}} of the first tokens.", counts[commonest])
        return {commonest: OUTSIDE}
    return {"-": NO_TAG} if has_outside and "-" in counts else {}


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
        for level in sentence.levels:
            spans += _spans(source, replace(sentence, tags=level), reader, shift)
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
    document = Document(name, built.text, built.tokens, built.breaks, built.spans, unlabelled, names=names, lines=lines)
    if any(is_machines := [each in MACHINE_SOURCES for sentence in sentences for each in sentence.sources]):
        return replace(document, provenance=Provenance(self_tagged=runs(built.tokens, np.array(is_machines))))
    return document


def _spans(source: Source, sentence: TaggedSentence, reader: TagReader, shift: int) -> list[Span]:
    require_short(source, len(sentence.words), sentence.lines[0])
    tags = [None if tag == NO_TAG else tag for tag in sentence.tags] if NO_TAG in sentence.tags else sentence.tags
    for tag in (
        {tag for tag in set(sentence.tags) if len(tag) > 6 and _SEVERAL.fullmatch(tag)} if not reader.plain else ()
    ):
        message = f"a token has several tags, {tag!r:.60}. Give each one, or put each layer in a column of its own."
        raise source.error(message, sentence.lines[sentence.tags.index(tag)])
    try:
        found = reader.spans(tags, shift, sentence.lines)
    except KeyError as error:
        tag = error.args[0]
        shown = f"the tag {tag!r}" if len(tag) < 40 and " " not in tag else "this tag"
        remedy = "Write O, or a prefix and a type such as B-PER. If it stands for O, give it as --outside."
        remedy += " For tags without spans, set the scheme to plain."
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
    levels: list[list[str]]
    """If they were asked for, the tags of the spans inside or across those of `tags`, a level at a time."""


def rows_of(sentence: Sentence, scheme: str, with_levels: bool = False) -> Rows:
    """With the outermost spans, and `NO_TAG` for a token that nobody was asked about."""
    tokens = sentence.tokens[[bool(word.strip()) for word in sentence.words]]
    inner = levels(sentence.spans)[1:] if with_levels else []
    tokens, spans = align(split_at(tokens, chain(*inner)) if inner else tokens, sentence.spans)
    tags = to_tags(spans, len(tokens), scheme)
    unlabelled = covered(tokens, sentence.unlabelled) | (scheme == PLAIN)
    for start, end, _ in spans:
        unlabelled[start:end] = False
    merged = sum(scheme == "IO" and start > 0 and tags[start - 1] == tags[start] != OUTSIDE for start, _, _ in spans)
    tags = [NO_TAG if gap else tag for tag, gap in zip(tags, unlabelled.tolist(), strict=True)]
    further = [to_tags(align(tokens, level)[1], len(tokens), scheme) for level in inner]
    return Rows(tokens, words_at(sentence.text, tokens), tags, merged, further)
