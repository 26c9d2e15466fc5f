"""CoNLL-U (universaldependencies.org/format.html): entities from its last column, or another as a tag on every word."""

import re
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple
from urllib.parse import quote, unquote

from alner.corpus.document import Document, Sentence, Span
from alner.corpus.files import tagged
from alner.corpus.files.format import Format, Output
from alner.corpus.files.losses import Holds
from alner.corpus.files.source import Source
from alner.corpus.files.tagged import NO_TAG, TaggedSentence
from alner.corpus.formats.conll import NEW_DOCUMENT, SENTENCE_ID
from alner.corpus.schemes import OUTSIDE, PLAIN, UNTYPED

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
ROOT = "root"

_TAG = re.compile(r"(?:^|\|)(?:(?i:NER?)|name|(?i:(?:Named)?Entity)(?==(?:O|[A-Z]-[^|()]+)(?:\||$)))=([^|]*)")
_MENTIONS = re.compile(r"(?:^|\|)Entity=[^|]*[()]")
_BRACKET = re.compile(r"\(([^()]+)(\))?|([^()]+)\)")
_SPACES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n"}


class _Word(NamedTuple):
    line: int
    fields: dict[str, str]
    misc: dict[str, str]


class Conllu(Format):
    name, suffixes = "conllu", (".conllu",)
    holds = Holds.GAPS | Holds.KIND | Holds.TOKENS | Holds.IDS | Holds.WHITE_SPACE

    def recognises(self, source: Source) -> bool:
        first = next((line for line in source.head if line.strip() and not line.startswith("#")), "")
        is_word = re.fullmatch(r"1(?:-\d+)?(?:\t[^\t]+){5}\t(?:\d+|_)(?:\t[^\t]+){2}\t(?:_|.*=.*)", first)
        return source.suffix in self.suffixes or bool(is_word)

    def read(self, source: Source) -> Iterator[Document]:
        """Without entities, the tags are `upos`. A `head` is relative to its word, as `+2` or `root`."""
        rows = [line.rpartition("\t")[2] for line in source.head if not line.startswith("#")]
        tagged_in_misc, bracketed = any(map(_TAG.search, rows)), any(map(_MENTIONS.search, rows))
        names = {str(number): name for number, name in enumerate(COLUMNS, 1)} | {"pos": "upos", "ner": "misc"}
        chosen = str(source.options.tag_column or ("misc" if tagged_in_misc or bracketed else "upos")).lower()
        if (column := names.get(chosen, chosen)) not in (*COLUMNS[2:8], "misc"):
            raise source.error(f"there is no column of tags {chosen!r}. Choose one of: ner, {', '.join(COLUMNS[2:8])}.")
        column = "brackets" if column == "misc" and bracketed and not tagged_in_misc else column
        source.say(f"the labels are {column if column in COLUMNS[2:8] else 'entities from the last column'}")
        scheme = source.options.scheme or (PLAIN if column in COLUMNS[2:8] else None)
        return tagged.documents(source, _items(source, column), scheme)

    def lines(self, output: Output) -> Iterator[str]:
        """Plain tags stand as `upos`, and entities in the last column, as `NE=B-PER`."""
        for document in output.documents:
            edges = document.tokens[[0, -1], [0, 1]].tolist() if len(document.tokens) else []
            output.losses.others["{} documents lose the white space at their edges"] += edges != [0, len(document.text)]
            yield f"# newdoc id = {_one_line(document.id)}\n"
            for sentence, following in zip_longest(document.sentences, document.sentences[1:]):
                yield from _written(sentence, following.start if following else sentence.end, output)


def _items(source: Source, column: str) -> Iterator[TaggedSentence | str]:
    words: list[_Word] = []
    multiwords: dict[int, tuple[int, _Word]] = {}
    name, type_place = "", 1
    for number, text in chain(source.lines(), [(0, "")]):
        line = text.strip(" \t")
        if words and (not line or line.startswith("#")):
            yield _sentence(source, words, multiwords, column, name, type_place)
            words, multiwords, name = [], {}, ""
        if new_document := NEW_DOCUMENT.match(line):
            yield new_document[1] or ""
        elif sentence_id := SENTENCE_ID.match(line):
            name = sentence_id[1]
        elif declared := re.match(r"#\s*global\.Entity\s*=\s*(\S*?)\b(?:etype|entity)\b", line):
            type_place = declared[1].count("-")
        elif line and not line.startswith("#"):
            word = _word(source, line, number)
            if covers := re.fullmatch(r"(\d+)-(\d+)", word.fields["id"]):
                multiwords[int(covers[1]) - 1] = int(covers[2]), word
            elif re.fullmatch(r"\d+\.\d+", word.fields["id"]):  # an empty node, whose brackets go to the word before
                if words and "Entity" in word.misc:
                    words[-1].misc["Entity after"] = words[-1].misc.get("Entity after", "") + word.misc["Entity"]
            elif word.fields["id"] != str(len(words) + 1):
                remedy = "Number each sentence's words from 1, and put a blank line between sentences."
                raise source.error(f"word {len(words) + 1} of this sentence has another number. {remedy}", number)
            else:
                words.append(word)
                tagged.require_short(source, len(words), words[0].line)


def _word(source: Source, line: str, number: int) -> _Word:
    cells = [cell.strip(" ") for cell in line.split("\t" if "\t" in line else None)]
    if len(cells) != len(COLUMNS) or not all(cells):
        remedy = "Separate them by tabs, with _ for none."
        raise source.error(f"this row has {sum(map(bool, cells))} of CoNLL-U's 10 columns. {remedy}", number)
    misc = dict(item.partition("=")[::2] for item in cells[-1].split("|"))
    return _Word(number, dict(zip(COLUMNS, cells, strict=True)), misc)


def _sentence(
    source: Source,
    words: list[_Word],
    multiwords: dict[int, tuple[int, _Word]],
    column: str,
    name: str,
    type_place: int,
) -> TaggedSentence:
    forms, spaces = [word.fields["form"] for word in words], list(map(_space_after, words))
    for first, (end, whole) in multiwords.items():
        is_joined = "".join(forms[first:end]) == whole.fields["form"]
        source.leave_unread("{} contractions, which stand as their words", not is_joined)
        if first < end <= len(words):
            spaces[first:end] = [*["" if is_joined else " "] * (end - first - 1), _space_after(whole)]
    others = (sum(w.fields[key] != NO_TAG for key in COLUMNS[2:9] if key != column) for w in words)
    source.leave_unread("{} cells of other columns", sum(others))
    spans = _bracketed(source, words, type_place) if column == "brackets" else []
    return TaggedSentence(forms, _tags(source, words, column), [word.line for word in words], name, spaces, spans)


def _space_after(word: _Word) -> str:
    if "SpacesAfter" not in word.misc:
        return "" if word.misc.get("SpaceAfter") == "No" else " "
    characters = {escape: character for character, escape in _SPACES.items()} | {r"\p": "|", "\\\\": "\\"}
    return re.sub(
        r"\\u([0-9A-Fa-f]{4})|\\.",
        lambda m: chr(int(m[1], 16)) if m[1] else characters.get(m[0], " "),
        word.misc["SpacesAfter"],
    )


def _tags(source: Source, words: list[_Word], column: str) -> list[str]:
    if column in ("misc", "brackets"):
        found = (_TAG.search(word.fields["misc"]) if column == "misc" else None for word in words)
        return [unquote(match[1]) if match else OUTSIDE for match in found]
    tags = [word.fields[column] for word in words]
    for number, (word, head) in enumerate(zip(words, tags, strict=True), 1):
        if column == "head" and head != NO_TAG:
            if not head.isdecimal() or int(head) > len(words) or int(head) == number:
                raise source.error(f"the head is {head!r}. Give another word's number, or 0 for the root.", word.line)
            tags[number - 1] = f"{int(head) - number:+}" if int(head) else ROOT
    return tags


def _bracketed(source: Source, words: list[_Word], type_place: int) -> list[Span]:
    """Mentions as in GUM and CorefUD, which may nest: `Entity=(1-person-…` opens one, and `Entity=1)` closes it."""
    spans: list[Span] = []
    opened: list[tuple[list[str], int]] = []
    for place, word in enumerate(words):
        for key, start in (("Entity", place), ("Entity after", place + 1)):
            for fields, at_once, closed in _BRACKET.findall(word.misc.get(key, "")):
                if fields:
                    opened.append((fields.split("-"), start))
                if at_once or closed:
                    matching = [item for item in opened if at_once or closed.split("-")[0] == item[0][0]]
                    if not matching:
                        raise source.error("a mention ends here that has not begun. Mend `Entity=`.", word.line)
                    own, first = opened.pop(len(opened) - 1 - opened[::-1].index(matching[-1]))
                    if first <= place:
                        spans.append(Span(first, place + 1, own[type_place] if type_place < len(own) else UNTYPED))
    if opened:
        raise source.error("a mention of this sentence never ends. Mend `Entity=`.", words[0].line)
    return spans


def _written(sentence: Sentence, until: int, output: Output) -> Iterator[str]:
    tokens, words, tags, *_ = output.rows(sentence)
    name = sentence.name or f"{sentence.document.id}-{sentence.index + 1}"
    yield f"# sent_id = {_one_line(name).replace(' ', '_')}\n"
    yield f"# text = {_one_line(sentence.text)}\n"
    text, starts = sentence.document.text[sentence.start : until], [*tokens[1:, 0].tolist(), None]
    for number, (word, tag, end, start) in enumerate(zip(words, tags, tokens[:, 1], starts, strict=True), 1):
        space = text[end:start] or " " * (start is None and sentence.index + 2 == len(sentence.document.breaks))
        escaped = "".join(_SPACES.get(c) or (f"\\u{ord(c):04X}" if ord(c) <= 0xFFFF else c) for c in space)
        misc = [] if space == " " else [f"SpacesAfter={escaped}" if space else "SpaceAfter=No"]
        if output.kind == "spans":
            misc.insert(0, "NE=" + re.sub(r"[%|\s]", lambda match: quote(match[0]), tag))
        upos = _one_line(tag) if output.kind == "tags" else NO_TAG
        yield "\t".join([str(number), _one_line(word), NO_TAG, upos, *[NO_TAG] * 5, "|".join(misc) or NO_TAG]) + "\n"
    yield "\n"


def _one_line(text: str) -> str:
    return re.sub(r"[\t\r\n]+", " ", text)
