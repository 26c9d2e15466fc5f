"""Reading a file or a folder, in whatever format."""

import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from alner.corpus import limits
from alner.corpus.columnar import Columnar, store_of
from alner.corpus.corpus import Corpus
from alner.corpus.document import Document, Kind
from alner.corpus.files.format import Format, formats
from alner.corpus.files.guard import guard_fields
from alner.corpus.files.notes import Notes
from alner.corpus.files.options import ReadOptions
from alner.corpus.files.source import Source
from alner.corpus.files.text_file import Unreadable, suffix_of
from alner.corpus.language import AUTO, FALLBACK, checked_language, language_of
from alner.corpus.nesting import NOT_LEARNT, unlearnable
from alner.corpus.splitting import RULES
from alner.corpus.unopened import find_unbegun, find_unopened
from alner.errors import FileError, require_choice
from alner.storage import user_path

_ABOUT_THE_DATA = re.compile(r"((?i:(.*[_.-])?readme|licen[cs]e|copying)|.*[_.-](LICEN[CS]E|COPYING))(\.\w+)?")
AS_ABOUT_THE_DATA = "as a licence or a README"
AS_HIDDEN = "as a hidden file"
FOR_ITS_ENDING = "for an ending that alner does not read"
NO_TEXT = (".doc", ".odt", ".xls", ".ods", ".rtf", ".pptx", ".epub")
_SINCE_RULES_2 = (".pdf", ".docx", ".html", ".htm", ".xhtml", ".xml", ".spacy", ".manifest", ".tsv3")


def read(
    path: str | Path,
    *,
    format: str | None = None,
    language: str = AUTO,
    encoding: str = AUTO,
    scheme: str | None = None,
    token_column: int | str | None = None,
    tag_column: int | str | None = None,
    text_column: int | str | None = None,
    spans_field: str | None = None,
    span_keys: str | None = None,
    ends: str | None = None,
    records: str | None = None,
    sheet: int | str | None = None,
    outside: str | None = None,
    abbreviations: Sequence[str] = (),
    rules: int = RULES,
    empty: str | None = None,
    predictions: bool = False,
) -> Corpus:
    """Read a file, or a folder of them. A large corpus is memory-mapped. What is None is recognised from the file.

    Args:
        path: The file or folder.
        format: The format's name, such as `conll`.
        language: The language's code, by which raw text is split into sentences. `auto` finds it from the text.
        encoding: The encoding of text files. `auto` takes Unicode, or else a code page of Windows.
        scheme: The tag scheme of a column file, such as `IOB2`.
        token_column: The column of the tokens, by name or by number from 1.
        tag_column: The column of the tags, likewise.
        text_column: The column of a table that holds running text, likewise.
        spans_field: Where a record has its spans, such as `annotation.entities`.
        span_keys: What a span's start, end and label are called, such as `from,to,kind`.
        ends: `exclusive`, or `inclusive` if a span's end is its last character or token.
        records: Where a JSON file has its list of records.
        sheet: The sheet of a workbook, by name or by number from 1.
        outside: The tag of the tokens outside entities, if it is not `O`.
        abbreviations: Words after whose full stop no sentence ends.
        rules: 1 splits sentences and documents as release 0.1 did.
        empty: What a document without any span is: `labelled`, as free of entities, or `unlabelled`. By default it is
            labelled, unless it comes from doccano, brat or INCEpTION and nobody seems to have opened it.
        predictions: Whether to read a model's suggestions in an export of Label Studio, Prodigy or Argilla, where it
            has some, in place of people's labels.

    Raises:
        FileError: If it cannot be read. The message names the file, the line and a remedy.

    Examples:
        >>> corpus = alner.read("train.tsv", tag_column=2)
    """
    options = ReadOptions(format, language, encoding, scheme, token_column, tag_column, text_column)
    options = replace(options, spans_field=spans_field, span_keys=span_keys, ends=ends, records=records, sheet=sheet)
    options = replace(options, outside=outside, abbreviations=abbreviations, rules=rules, empty=empty)
    reading = Reading(path, replace(options, predictions=predictions))
    if reading.format.name == "alner" and reading.source.path == reading.path:
        with reading.path.open("rb") as file:
            return Corpus(Columnar(file, reading.path), reading.kind, reading.language)
    repeats = "{} documents repeat an earlier id, and get a number after theirs, such as ~2."
    documents = with_unique_ids(_counting_overlaps(reading), lambda: reading.source.warn(repeats))
    corpus = Corpus(store_of(documents), reading.kind, reading.language)
    corpus.splitting = reading.source.splitting
    reading.notes.warn()
    return corpus


class Reading:
    """The documents of a file or folder, which are read once, as they are asked for."""

    def __init__(self, path: str | Path, options: ReadOptions) -> None:
        self.path, self.notes = user_path(path), Notes()
        self._options, self._formats = replace(options, language=checked_language(options.language)), formats()
        self.source: Source
        """The file that is being read."""
        self.format: Format
        if options.format is not None:
            self._options = replace(self._options, format=format_name(options.format))
            require_choice("The format", format_name(options.format), sorted(self._formats))
        if options.empty is not None:
            require_choice("empty", options.empty, ("labelled", "unlabelled"))
        self.found_language: str | None = None
        """The language that was found from the text, if that was asked for and the text tells."""
        if self._options.language == AUTO:
            self.found_language = self._find_language()
            self._options = replace(self._options, language=self.found_language or FALLBACK)
        self._rest = self._documents()
        self._all = chain([next(self._rest)], self._rest)
        self.kind: Kind = self.source.kind
        self.language = self.source.options.language

    def __iter__(self) -> Iterator[Document]:
        return self._all

    def close(self) -> None:
        """Give up the rest of the documents, and let go of their files."""
        self._rest.close()

    def _find_language(self) -> str | None:
        """Sentences depend on the language, so it takes a look of its own. alner's columnar file names it."""
        with closing(Reading(self.path, replace(self._options, language=FALLBACK, defers_splitting=True))) as start:
            return start.language if start.format.name == "alner" else language_of(each.text for each in start)

    @cached_property
    def _unopened(self) -> frozenset[int]:
        """The places of the documents that nobody opened. Only all of them tell, so it takes a pass of its own."""
        with closing(Reading(self.path, replace(self._options, empty="labelled"))) as again:
            found = find_unopened(store_of(again)) if self.format.hides_unopened else find_unbegun(again)
        if found.doubt:
            raise FileError(
                self.path,
                f"{found.doubt}. Did nobody open them? The export does not say, and a model would learn that they "
                "have no entities. Export only the finished documents. Or set data.empty or --empty: to unlabelled to "
                "leave out all documents without spans, or to labelled if people have read them.",
            )
        return found.places

    def _is_unread(self, document: Document, place: int) -> bool:
        """Whether a document that its file gives as free of entities is unlabelled."""
        if document.spans or document.is_raw or self._options.defers_splitting:
            return False
        if self._options.empty is not None:
            return self._options.empty == "unlabelled"
        may_be_unopened = self.format.hides_unopened or self.format.hides_unbegun
        if is_unopened := may_be_unopened and place in self._unopened:
            self.source.warn(
                "nobody seems to have opened {} documents without spans, so they count as unlabelled. If people have "
                "read them, set data.empty or --empty to labelled."
            )
        return is_unopened

    def _documents(self) -> Generator[Document, None, None]:
        kinds, types, has_text = set[Kind](), set[str](), False
        places = count()
        for source in self._sources():
            for document in self._read(source):
                if self._is_unread(document, next(places)):
                    document = replace(document.without_labels(), meta=document.meta)
                if fields := document.meta:
                    guard_fields(source, fields, document.lines[0] if document.lines else None, not document.is_raw)
                kinds.add(kind := self.source.kind)
                types.update(span.label for span in document.spans)
                if len(kinds) > 1:
                    raise self._fault(document, "entities and a tag on every token are mixed. Keep them in two places.")
                if len(types) > limits.TYPES[kind]:
                    remedy = "Check which column holds the labels, or merge types."
                    raise self._fault(document, f"there are over {limits.TYPES[kind]:,} types by here. {remedy}")
                has_text |= len(document.tokens) > 0 or (self._options.defers_splitting and bool(document.text.strip()))
                yield document
            unread = ", ".join(source.unread_sheets)
            source.warn(
                f"{{}} further sheets are not read: {unread}. Choose one with --sheet.", len(source.unread_sheets)
            )
        if not has_text:
            message = "there are no sentences here. Give a file, or a folder of files, with text."
            raise FileError(self.path, " ".join([message, *self.notes.about_files()]))

    def _read(self, source: Source) -> Iterator[Document]:
        """In a folder, a file of a kind that alner does not read is passed over."""
        try:
            self.source, recognised = source, self._format_of(source)
            for document in recognised.read(source):
                self.format = recognised
                yield document
        except Unreadable as error:
            if source.path == self.path:
                raise
            self.notes.pass_over(source.path.relative_to(self.path).as_posix(), f"as {error.kind}")

    def _fault(self, document: Document, message: str) -> FileError:
        return self.source.error(message, document.lines[0] if document.lines else None)

    def _sources(self) -> Iterator[Source]:
        whole = Source(self.path, self._options, self.notes)
        if not self.path.exists():
            raise whole.error(f"there is no such file. Check the path; a relative one starts from {Path.cwd()}.")
        if not self.path.is_dir() and not self.path.is_file():
            raise whole.error("this is no ordinary file, and alner reads its input twice. Save it to one first.")
        if self.path.is_file() and not self.path.stat().st_size:
            raise whole.error("the file is empty. Give one with text in it.")
        yield from self._within(whole)

    def _within(self, source: Source) -> Iterator[Source]:
        if not source.path.is_dir() or any(each.recognises(source) for each in self._formats.values()):
            yield source
            return
        usual = {"", *chain.from_iterable(each.suffixes for each in self._formats.values())}
        usual -= {*_SINCE_RULES_2} if self._options.rules == 1 else set()
        for path in sorted(source.path.iterdir()):
            if any(each.is_companion(path) for each in self._formats.values()):
                continue
            name = path.relative_to(self.path).as_posix()
            inner = Source(path, self._options, self.notes, name)
            if path.name.startswith((".", "~$")):
                self.notes.pass_over(name, AS_HIDDEN)
            elif path.is_dir() and not path.is_symlink():
                yield from self._within(inner)
            elif not path.is_file():
                self.notes.pass_over(name, "as no ordinary file")
            elif is_about_the_data(path.name):
                self.notes.pass_over(name, AS_ABOUT_THE_DATA)
            elif self._options.format or suffix_of(path) in usual:
                yield inner
            else:
                self.notes.pass_over(name, f"{FOR_ITS_ENDING}, unless --format is given")

    def _format_of(self, source: Source) -> Format:
        if source.suffix in NO_TEXT:
            raise source.refusal(f"a {source.suffix} file", "Save it as text, docx, CSV, xlsx or JSON.")
        only_ends = not (self._options.spans_field or self._options.span_keys)
        if self._options.ends and only_ends and self._formats["entities"].recognises(source):
            return self._formats["entities"]
        if self._options.describe_spans:
            if self._options.format not in (None, "records"):
                raise source.error("--spans-field, --span-keys and --ends go with --format records. Give that.")
            return self._formats["records"]
        if self._options.format:
            return self._formats[self._options.format]
        return next(each for each in self._formats.values() if each.recognises(source))


def is_about_the_data(name: str) -> bool:
    return bool(_ABOUT_THE_DATA.fullmatch(name))


def format_name(given: str) -> str:
    name = re.sub(r"[-_ ]", "", given.lower())
    aliases = {"labelstudio": "label_studio", "hf": "huggingface", "columns": "conll", "inception": "uima"}
    aliases |= {"xmi": "uima", "webannotsv": "webanno"}
    return aliases.get(name, name)


def with_unique_ids(documents: Iterable[Document], on_repeat: Callable[[], None]) -> Iterator[Document]:
    seen: set[int] = set()
    repeats: Counter[str] = Counter()
    for document in documents:
        name = document.id
        while hash(name) in seen:
            repeats[document.id] += 1
            name = f"{document.id}~{repeats[document.id] + 1}"
        seen.add(hash(name))
        if name != document.id:
            on_repeat()
        yield document if name == document.id else replace(document, id=name)


def _counting_overlaps(reading: Reading) -> Iterator[Document]:
    for document in reading:
        reading.source.warn(NOT_LEARNT, len(unlearnable(document.spans)))
        yield document
