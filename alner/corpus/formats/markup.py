"""HTML, Word and PDF: a file is one document of its visible text, with a blank line between paragraphs."""

import logging
import re
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from typing import Any

from alner import archives
from alner.corpus import limits
from alner.corpus.document import Document
from alner.corpus.files import offsets
from alner.corpus.files.format import Format
from alner.corpus.files.guard import guard_elements, guard_markup
from alner.corpus.files.source import Source
from alner.errors import FileError

_MAX_MARKUP = 60_000_000  # bytes or characters, of which a parser makes ten times as much
_MAX_PAGE = 10_000_000  # bytes of a PDF page's drawing
_BREAK = "\n\n"
_PARAGRAPH_GAP = 1.3  # times the usual distance of lines
_PAGE_END = re.compile(r"(?i)</(?:body|html) *>")  # a browser shows what follows, but the parser drops it
_HIDDEN = {"head", "script", "style", "template", "noscript", "svg", "select"}
_NOT_DISPLAYED = re.compile(r"(?i)(?:^|;)\s*display\s*:\s*none")
_BLOCKS = re.compile(
    r"p|div|h[1-6]|li|[uod]l|d[dt]|t[rdh]|table|caption|section|article|header|footer|nav|aside|main|blockquote|pre|hr"
    r"|figure|figcaption|form|address|summary|details|button|body|center|fieldset|legend|dialog"
)
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_IN_WORD = {f"{_WORD}tab": "\t", f"{_WORD}br": "\n", f"{_WORD}cr": "\n", f"{_WORD}noBreakHyphen": "-"}
_NOT_SHOWN_IN_WORD = ("}Fallback", "}del", "}moveFrom", "}pPr")


class Html(Format):
    name, suffixes = "html", (".html", ".htm", ".xhtml")

    def recognises(self, source: Source) -> bool:
        is_page = re.match(r"(?i)(<\?xml[^>]*>)?<(!doctypehtml|html)", source.start) and source.options.rules > 1
        return source.suffix in self.suffixes or bool(is_page)

    def read(self, source: Source) -> Iterator[Document]:
        html = _library(source, "lxml.html", "HTML")
        parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
        page = source.text(_MAX_MARKUP)
        guard_elements(source, page)
        root = html.etree.fromstring(_PAGE_END.sub("", page).encode(), parser)
        if fault := next((each for each in parser.error_log if "depth" in each.message), None):
            raise source.error("tags are nested too deeply here, or never closed. Save the page as text.", fault.line)
        yield _document(source, "" if root is None else "".join(_of_page(html.etree, root)))


class Word(Format):
    name, suffixes = "docx", (".docx",)

    def recognises(self, source: Source) -> bool:
        return source.suffix in self.suffixes

    def read(self, source: Source) -> Iterator[Document]:
        """The body with its tables, as it would be with all tracked changes accepted."""
        docx, etree = (_library(source, name, "a Word file") for name in ("docx", "lxml.etree"))
        too_large = source.error(f"the document has over {_MAX_MARKUP:,} bytes of text and markup. Split it.")
        damaged = source.refusal("a damaged or locked Word file", "Save it again as .docx, without a password.")
        sizes = {".xml": _MAX_MARKUP, "": 10 * _MAX_MARKUP}  # pictures are loaded, but not parsed
        with archives.opened(source.path, sizes, too_large=too_large, damaged=damaged):
            try:
                body = docx.Document(str(source.path)).element.body
            except Exception:  # the library raises many unrelated types
                raise damaged from None
        yield _document(source, "".join(_of_word(etree, body)))


class Pdf(Format):
    name, suffixes = "pdf", (".pdf",)

    def recognises(self, source: Source) -> bool:
        return source.suffix in self.suffixes

    def read(self, source: Source) -> Iterator[Document]:
        pypdf = _library(source, "pypdf", "a PDF")
        logging.getLogger("pypdf").setLevel(logging.ERROR)
        pages: list[str] = []
        try:
            with pypdf.PdfReader(source.path) as reader:
                for page in reader.pages:
                    pages.append(_of_pdf_page(source, page))
                    with source.at(None):
                        limits.require_document(sum(map(len, pages)))
        except FileError:
            raise
        except pypdf.errors.LimitReachedError:
            raise source.error("a page holds more than a document's text can. Save the text alone.") from None
        except Exception:  # the library raises many unrelated types
            raise source.refusal("a damaged or locked PDF", "Save it again, without a password.") from None
        if not any(pages):
            raise source.refusal("a scanned PDF without a text layer", "Run text recognition (OCR) on it first.")
        source.warn("{} pages have no text layer, and are left out.", pages.count(""))
        yield _document(source, "\n".join(filter(None, pages)))


class OtherMarkup(Format):
    """It is here to refuse them by name, or they would be read as prose."""

    name, vagueness = "markup", 1

    def recognises(self, source: Source) -> bool:
        return source.options.rules > 1 and (source.suffix == ".xml" or source.start.startswith(("<?xml", "{\\rtf")))

    def read(self, source: Source) -> Iterator[Document]:
        if source.start.startswith("{"):
            raise source.refusal("RTF", "Save it as docx or text.")
        raise source.refusal("XML other than BioC and UIMA", "Convert it to JSON Lines or text.")


def _library(source: Source, module: str, kind: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        remedy = "In the checkout, run: pip install '.[documents]'"
        raise source.refusal(f"{kind}, without the extra `documents`", remedy) from None


def _document(source: Source, text: str) -> Document:
    guard_markup(source, text)
    paragraphs = (paragraph.strip() for paragraph in re.split(r"\n\s*\n", text.replace("\0", "")))
    with source.at(None):
        return offsets.document(source, 1, source.name, _BREAK.join(filter(None, paragraphs)), None)


def _of_page(etree: Any, root: Any) -> Iterator[str]:
    walker = etree.iterwalk(root, events=("start", "end"))
    preformatted = 0
    for event, element in walker:
        preformatted += (element.tag == "pre") * (1 if event == "start" else -1)
        if _BLOCKS.fullmatch(element.tag):
            yield _BREAK
        is_hidden = "hidden" in element.attrib or _NOT_DISPLAYED.search(element.get("style", ""))
        if event == "start" and (element.tag in _HIDDEN or is_hidden):
            walker.skip_subtree()
            continue
        text = (element.text if event == "start" else element.tail) or ""
        line_break = "\n" if element.tag == "br" and event == "start" else ""
        yield line_break + (text if preformatted else re.sub(r"[ \t\r\n\f]+", " ", text))


def _of_word(etree: Any, body: Any) -> Iterator[str]:
    walker = etree.iterwalk(body, events=("start",))
    for _, element in walker:
        tag = str(element.tag)
        if tag.endswith(_NOT_SHOWN_IN_WORD):
            walker.skip_subtree()
        elif tag == f"{_WORD}p":
            yield _BREAK
        else:
            yield element.text or "" if tag == f"{_WORD}t" else _IN_WORD.get(tag, "")


def _of_pdf_page(source: Source, page: Any) -> str:
    """A line that stands further below the last one than is usual starts a paragraph."""
    if (drawing := page.get_contents()) is not None and len(drawing.get_data()) > _MAX_PAGE:
        raise source.error("a page holds more than a document's text can. Save the text alone.")
    pieces: list[tuple[str, float, float]] = []

    def note(text: str, user: list[float], place: list[float], _: object, size: float) -> None:
        height = place[4] * user[1] + place[5] * user[3] + user[5]
        pieces.append((text, height, abs(size * place[3] * user[3])))

    page.extract_text(visitor_text=note)
    shown = [(place, height, size) for place, (text, height, size) in enumerate(pieces) if text.strip()]
    drops = {place: (above - height, size) for (_, above, _), (place, height, size) in pairwise(shown)}
    leadings = sorted(drop / size for drop, size in drops.values() if drop > size / 2 > 0) or [1]
    usual = min(leadings[len(leadings) // 4], 2)
    starts = {place for place, (drop, size) in drops.items() if drop > _PARAGRAPH_GAP * usual * size}
    return "".join(_BREAK * (place in starts) + text for place, (text, _, _) in enumerate(pieces)).strip()
