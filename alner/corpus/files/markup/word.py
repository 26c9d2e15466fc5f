"""The text of a Word file, as it would be with all tracked changes accepted.

Elements are known by their local names, which are the same in the usual format and in Strict.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from lxml import etree

from alner import archives
from alner.corpus.files.markup import shown
from alner.corpus.files.source import Source

Look = dict[str, str]
"""Some of a run's properties."""

_PARTS = ("header", "document", "footnotes", "endnotes", "footer")
_PART = re.compile(rf"word/({'|'.join(_PARTS)})\d*\.xml")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = {"Fallback", "del", "moveFrom", "pPr", "rPr", "rt", "sdtPr"}
_AROUND = {"sup": (shown.RAISE, shown.LOWER), "rad": ("√", "")}
"""What stands before and after a part of an equation."""
_OFF = ("0", "false", "off")
_MAX_STYLES = 20  # that are based on each other


def text_of(source: Source) -> str:
    """The headers come first. Then come the body, the footnotes, the endnotes and the footers."""
    too_large = source.error(f"the document has over {shown.MAX_MARKUP:,} bytes of text and markup. Split it.")
    damaged = source.refusal("a damaged or locked Word file", "Save it again as .docx, without a password.")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with archives.opened(source.path, {".xml": shown.MAX_MARKUP}, too_large=too_large, damaged=damaged) as archive:
        kinds = {name: part[1] for name in sorted(archive.namelist()) if (part := _PART.fullmatch(name))}
        if "document" not in kinds.values():
            raise damaged
        try:
            has_styles = "word/styles.xml" in archive.namelist()
            styles = _styles(etree.fromstring(archive.read("word/styles.xml"), parser)) if has_styles else {}
            names = sorted(kinds, key=lambda name: _PARTS.index(kinds[name]))
            texts = ["".join(_pieces(etree.fromstring(archive.read(name), parser), styles, {}, [])) for name in names]
        except etree.XMLSyntaxError:
            raise damaged from None
    return shown.BREAK.join(dict.fromkeys(texts))


def _pieces(parent: Any, styles: dict[str, Look], look: Look, boxes: list[str]) -> Iterator[str]:
    """A text box floats, so it is put into `boxes`, and follows the paragraph that it is anchored in."""
    for element in parent.iterchildren("{*}*"):
        name = _name(element)
        if name in _NOT_SHOWN:
            continue
        if name == "t":
            text = shown.in_font(element.text or "", look.get("font", ""))
            yield shown.RAISE + text + shown.LOWER if look.get("vertAlign") == "superscript" else text
        elif name == "sym":
            yield shown.in_font(chr(int(_attribute(element, "char"), 16)), _attribute(element, "font"))
        elif name == "p":
            own_boxes: list[str] = []
            of_style = styles.get(_attribute(element.find("{*}pPr/{*}pStyle"), "val"), {})
            end = shown.BREAK if element.find("{*}pPr/{*}rPr/{*}del") is None else ""
            yield from (*_pieces(element, styles, of_style, own_boxes), end, *own_boxes)
        elif name == "r":
            of_style = styles.get(_attribute(element.find("{*}rPr/{*}rStyle"), "val"), {})
            if (own := look | of_style | _look(element)).get("vanish", "0") in _OFF:
                yield from _pieces(element, styles, own, boxes)
        elif name == "txbxContent":
            boxes += _pieces(element, styles, {}, [])
        elif name in ("d", "f", "nary"):
            yield _formula(element, partial(_pieces, styles=styles, look=look, boxes=boxes))
        else:
            before, after = _AROUND.get(name, (_CHARACTERS.get(name, ""), ""))
            yield from (before, *_pieces(element, styles, look, boxes), after)


def _formula(element: Any, pieces_of: Callable[[Any], Iterator[str]]) -> str:
    """Brackets, a fraction, or an operator such as a sum, on one line."""

    def sign(name: str, usual: str) -> str:
        given = element.find(f"{{*}}*/{{*}}{name}")
        return usual if given is None else _attribute(given, "val")

    parts = ["".join(pieces_of(part)) for part in element.iterchildren("{*}*") if not _name(part).endswith("Pr")]
    if _name(element) == "d":
        return sign("begChr", "(") + sign("sepChr", "|").join(parts) + sign("endChr", ")")
    if _name(element) == "f":
        return "/".join(part if part.isalnum() else f"({part})" for part in parts)
    return " ".join(filter(None, [sign("chr", "∫"), *parts]))


def _styles(root: Any) -> dict[str, Look]:
    """By a style's id, what it and those that it is based on say of a run."""
    by_id = {_attribute(style, "styleId"): style for style in root.iterchildren("{*}style")}

    def look_of(style: Any, depth: int) -> Look:
        if style is None or depth > _MAX_STYLES:
            return {}
        return look_of(by_id.get(_attribute(style.find("{*}basedOn"), "val")), depth + 1) | _look(style)

    return {name: look_of(style, 0) for name, style in by_id.items() if name}


def _look(run_or_style: Any) -> Look:
    look = {}
    for element in run_or_style.iterfind("{*}rPr/{*}*"):
        if (name := _name(element)) in ("vanish", "vertAlign"):
            look[name] = _attribute(element, "val")
        elif name == "rFonts" and (font := _attribute(element, "ascii")):
            look["font"] = font
    return look


def _name(element: Any) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: Any, name: str) -> str:
    """It is empty if there is no such element, or the element lacks it."""
    return "" if element is None else element.get(element.tag.rpartition("}")[0] + "}" + name, "")
