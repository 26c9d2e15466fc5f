"""HTML, Word and PDF: a file is one document of its visible text, with a blank line between paragraphs."""

import re
from collections.abc import Iterator
from importlib import import_module

from alner.corpus.document import Document
from alner.corpus.files import offsets
from alner.corpus.files.format import Format
from alner.corpus.files.guard import guard_markup
from alner.corpus.files.markup import shown
from alner.corpus.files.source import Source
from alner.corpus.files.text_file import PAGE_SUFFIXES


class Html(Format):
    name, suffixes = "html", PAGE_SUFFIXES

    def recognises(self, source: Source) -> bool:
        is_page = re.match(r"(?i)(<\?xml[^>]*>)?<(!doctypehtml|html)", source.start) and source.options.rules > 1
        return source.suffix in self.suffixes or bool(is_page)

    def read(self, source: Source) -> Iterator[Document]:
        yield _document(source, "page", "HTML")


class Word(Format):
    name, suffixes = "docx", (".docx",)

    def recognises(self, source: Source) -> bool:
        return source.suffix in self.suffixes

    def read(self, source: Source) -> Iterator[Document]:
        yield _document(source, "word", "a Word file")


class Pdf(Format):
    name, suffixes = "pdf", (".pdf",)

    def recognises(self, source: Source) -> bool:
        return source.suffix in self.suffixes

    def read(self, source: Source) -> Iterator[Document]:
        yield _document(source, "pdf", "a PDF")


class OtherMarkup(Format):
    """It is here to refuse them by name, or they would be read as prose."""

    name, vagueness = "markup", 1

    def recognises(self, source: Source) -> bool:
        return source.options.rules > 1 and (source.suffix == ".xml" or source.start.startswith(("<?xml", "{\\rtf")))

    def read(self, source: Source) -> Iterator[Document]:
        if source.start.startswith("{"):
            raise source.refusal("RTF", "Save it as docx or text.")
        raise source.refusal("XML other than BioC and UIMA", "Convert it to JSON Lines or text.")


def _document(source: Source, reader: str, kind: str) -> Document:
    """`reader` is a module of `files.markup`, whose libraries may not be installed."""
    try:
        text = shown.finished(import_module(f"alner.corpus.files.markup.{reader}").text_of(source))
    except ImportError:
        remedy = "In the checkout, run: pip install '.[documents]'"
        raise source.refusal(f"{kind}, without the extra `documents`", remedy) from None
    guard_markup(source, text)
    with source.at(None):
        return offsets.document(source, 1, source.name, text, None)
