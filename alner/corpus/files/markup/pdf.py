"""The text of a PDF. PDFium reads its characters, and their places tell paragraphs, superscripts and headers."""

import ctypes
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import pypdf
import pypdfium2
from pypdfium2 import raw

from alner.corpus import limits
from alner.corpus.files.markup import shown
from alner.corpus.files.source import Source

_MAX_FILE = 250_000_000  # bytes
_MAX_PAGE = 10_000_000  # bytes of a page's drawing
_PARAGRAPH_GAP = 1.3  # times the usual distance of lines
_MARGIN = 0.1  # of a page's height, at its top and at its bottom
_FAR = 2.5  # heights of a line
_RUNNING = 0.4  # of the pages, as a header that alternates between left and right ones has
_BROKEN = "\xad"  # in place of a hyphen at a line's end
_FROM_PDFIUM = {1: " ", 2: _BROKEN, 0xFFFE: _BROKEN}
_TYPED_IN = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PAGE_NUMBER = re.compile(r"(?i)^\W*\d+\W*$|\b(?:p|pages?|seite|p[aá]gina|стр)\W*\d|\d ?(?:/|of|von|de) ?\d")
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


class _Line(NamedTuple):
    """One with a broken word goes on to the end of the next."""

    text: str
    starts_a_paragraph: bool
    is_in_margin: bool
    bottom: float


def text_of(source: Source) -> str:
    """The pages in order, and after them the running headers and footers, each once."""
    _require_within_limits(source)
    pages, pictured, size = [], [], 0
    try:
        with closing(pypdfium2.PdfDocument(source.path)) as document:
            document.init_forms()
            for number in range(len(document)):
                with closing(document[number]) as page:
                    pages.append(_with_values(_lines(page), page, document.formenv))
                    pictured.append(any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))
                with source.at(None):
                    limits.require_document(size := size + sum(len(line.text) for line in pages[-1]))
    except pypdfium2.PdfiumError:
        raise source.refusal("a damaged or locked PDF", "Save it again, without a password.") from None
    if not any(pages):
        raise source.refusal("a scanned PDF without a text layer", "Run text recognition (OCR) on it first.")
    bodies, running = _without_running_lines(pages)
    has_body = [any(not line.is_in_margin for line in body) for body in bodies]
    if scanned := [str(number + 1) for number, has_picture in enumerate(pictured) if has_picture > has_body[number]]:
        where = f"page{'s' * (len(scanned) > 1)} {', '.join(scanned)} of {source.name}"
        source.warn(f"There is a picture and no text on {where}. If that is a scan, run text recognition (OCR) first.")
    lines = ((shown.BREAK if line.starts_a_paragraph else "\n") + line.text for body in bodies for line in body)
    return shown.BREAK.join([_with_whole_words("".join(lines)), *running])


def _require_within_limits(source: Source) -> None:
    """PDFium unpacks a page whatever its size, so pypdf measures them first. Any damage is left to PDFium."""
    if source.path.stat().st_size > _MAX_FILE:
        raise source.error(f"the file has over {_MAX_FILE:,} bytes. Split it, or save the text alone.")
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    sizes: list[int] = []
    with source.path.open("rb") as file, suppress(Exception):  # the library raises many unrelated types
        try:
            for page in pypdf.PdfReader(file).pages:
                sizes.append(0 if (drawing := page.get_contents()) is None else len(drawing.get_data()))
                if sizes[-1] > _MAX_PAGE or sum(sizes) > _MAX_FILE:
                    break
        except pypdf.errors.LimitReachedError:
            sizes.append(_MAX_FILE)
    if max(sizes, default=0) > _MAX_PAGE or sum(sizes) > _MAX_FILE:
        raise source.error("a page holds more than a document's text can. Save the text alone.")


def _with_values(lines: list[_Line], page: Any, form: Any) -> list[_Line]:
    """A value follows the line that its field stands in, or else the last line above it."""
    for value, box in _values(page, form):
        place = max((place for place, line in enumerate(lines) if line.bottom > box.bottom - 4), default=-1)
        if place >= 0 and lines[place].bottom < box.top:
            lines[place] = lines[place]._replace(text=f"{lines[place].text} {value}")
        else:
            lines.insert(place + 1, _Line(value, True, False, box.bottom))
    return lines


def _values(page: Any, form: Any) -> Iterator[tuple[str, Any]]:
    """What has been typed into a page's fields, or onto it, with its box."""
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation, box, value = raw.FPDFPage_GetAnnot(page, number), raw.FS_RECTF(), ""
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_FREETEXT:
            value = _string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        elif form and raw.FPDFAnnot_GetFormFieldType(form, annotation) in _TYPED_IN:
            value = _string(partial(raw.FPDFAnnot_GetFormFieldValue, form, annotation))
        is_hidden = raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN
        raw.FPDFAnnot_GetRect(annotation, box)
        raw.FPDFPage_CloseAnnot(annotation)
        if value.strip() and not is_hidden:
            yield "\n".join(value.splitlines()), box


def _string(fill: Callable[[Any, int], int]) -> str:
    """PDFium first says how many bytes a string takes, and then writes it into a buffer."""
    buffer = (ctypes.c_ushort * (fill(None, 0) // 2))()
    fill(buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def _lines(page: Any) -> list[_Line]:
    """A line that stands further below the last one than is usual starts a paragraph."""
    characters = page.get_textpage()
    codes = (raw.FPDFText_GetUnicode(characters.raw, place) for place in range(characters.count_chars()))
    text = "".join(map(chr, codes)).translate(_FROM_PDFIUM)

    def extent(place: int) -> tuple[float, float]:
        _, bottom, _, top = characters.get_charbox(place, loose=True)
        return bottom, max(top - bottom, 1e-3)

    def lines_in(start: int, end: int) -> Iterator[re.Match[str]]:
        """PDFium goes on after a hyphen at a line's end, even if what follows is far away, as a footer is."""
        for hyphen in (place for place in range(start, end - 1) if text[place] == _BROKEN):
            (upper, height), (lower, _) = extent(hyphen - 1), extent(hyphen + 1)
            if abs(upper - lower) > _FAR * height:
                yield from _LINE.finditer(text, start, hyphen + 1)
                start = hyphen + 1
        yield from _LINE.finditer(text, start, end)

    def is_raised(place: int) -> bool:
        before = next((each for each in range(place - 1, max(place - 4, -1), -1) if not text[each].isspace()), place)
        (bottom, height), (usual_bottom, usual_height) = extent(place), extent(before)
        return height < 0.9 * usual_height and 0.2 * usual_height < bottom - usual_bottom < usual_height

    def with_superscripts(line: re.Match[str]) -> str:
        """Only numbers and the last letters of words are looked at."""
        return re.sub(
            r"\d+(?:[,–-]\d+)*|[a-z]\b",
            lambda end: shown.RAISE + end[0] + shown.LOWER if is_raised(line.start() + end.start()) else end[0],
            line[0],
        )

    found = [part for line in _LINE.finditer(text) for part in lines_in(*line.span())]
    extents = [(extent(above.end() - 1), extent(below.start())) for above, below in pairwise(found)]
    drops = [1.0, *((upper - lower) / min(first, second) for (upper, first), (lower, second) in extents)]
    leadings = sorted(drop for drop in drops[1:] if drop > 0.6) or [1]
    gap = _PARAGRAPH_GAP * min(leadings[len(leadings) // 4], 1.8)
    _, low, _, high = page.get_bbox()
    margin = _MARGIN * (high - low)
    bottoms = (extent(line.start())[0] for line in found)
    return [
        _Line(_whole_characters(with_superscripts(line)), drop > gap, not low + margin < bottom < high - margin, bottom)
        for line, drop, bottom in zip(found, drops, bottoms, strict=False)
    ]


def _whole_characters(text: str) -> str:
    """PDFium gives a character beyond U+FFFF as two halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _without_running_lines(pages: list[list[_Line]]) -> tuple[list[list[_Line]], list[str]]:
    """A running line is in the margin of many pages, and differs between them by the page's number at most."""

    def forms(line: _Line, page: int) -> list[str]:
        numbers = re.finditer(r"\d{1,6}", line.text)
        counted = (f"{line.text[: n.start()]}\0{int(n[0]) - page}\0{line.text[n.end() :]}" for n in numbers)
        return [line.text, *counted] if line.is_in_margin else []

    counts = Counter(form for page, lines in enumerate(pages) for form in {f for x in lines for f in forms(x, page)})
    least = max(2, _RUNNING * len(pages))
    bodies: list[list[_Line]] = [[] for _ in pages]
    running: dict[str, str] = {}
    for page, lines in enumerate(pages):
        for line in lines:
            if form := next((form for form in forms(line, page) if counts[form] >= least), None):
                running.setdefault(form if _PAGE_NUMBER.search(line.text) else line.text, line.text)
            else:  # the gap below a header says nothing
                bodies[page].append(line if bodies[page] else line._replace(starts_a_paragraph=False))
    return bodies, list(running.values())


def _with_whole_words(text: str) -> str:
    """A word that is broken at a line's end keeps its hyphen beside a capital or a digit, or if it has it elsewhere."""
    hyphenated = set(re.findall(r"(?<!\w)(?=(\w++-\w++))", text.lower()))

    def joined(broken: re.Match[str]) -> str:
        first, second = broken.groups()
        if second in ("and", "or"):
            return f"{first}- "
        is_compound = not (first[-1].islower() and second[0].islower()) or f"{first}-{second}".lower() in hyphenated
        return first + "-" * is_compound

    return re.sub(rf"(?<!\w)(\w++)(?:{_BROKEN}\n*|-\n)(?=(\w+))", joined, text)
