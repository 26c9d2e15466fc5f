"""The text of a web page."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lxml import etree, html

from alner.corpus.files.guard import guard_elements
from alner.corpus.files.markup import shown
from alner.corpus.files.source import Source

_PAGE_END = re.compile(r"(?i)</(?:body|html) *>")  # a browser shows what follows, but the parser drops it
_HIDDEN = {"head", "script", "style", "template", "noscript", "svg", "rt", "rp", "annotation", "annotation-xml"}
_DISPLAY = re.compile(r"(?i)(?:^|;)\s*(display|visibility)\s*:\s*(\w+)")
_RAISED = re.compile(r"(?i)vertical-align\s*:\s*super")
_FONT = re.compile(r"""(?i)(?:^|;)\s*font-family\s*:\s*["']?([\w ]+)""")
_COMMENT = re.compile(r"/\*.*?(?:\*/|$)", re.DOTALL)
_FOR_PRINT = re.compile(r"@media\s+print[^{;@]*+\{(?:[^{}@]|\{[^{}]*+\})*+\}")
_CLASS = re.compile(r"\w*\.[\w-]+")
_IN_MATH = {"msup": (shown.RAISE, shown.LOWER), "mfrac": ("/", " ")}
"""What stands around the second part."""
_BLOCKS = re.compile(
    r"p|div|h[1-6]|li|[uod]l|d[dt]|t[rdh]|table|caption|section|article|header|footer|nav|aside|main|blockquote|pre|hr"
    r"|figure|figcaption|form|address|summary|details|button|body|center|fieldset|legend|dialog|textarea"
)
_SHOWS_NO_VALUE = ("hidden", "password", "checkbox", "radio", "submit", "reset", "button", "image", "file")


def text_of(source: Source) -> str:
    """Styles count if they stand on an element, or in the page's own rules for a class."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = source.text(shown.MAX_MARKUP)
    guard_elements(source, page)
    root = etree.fromstring(_PAGE_END.sub("", page).encode(), parser)
    if fault := next((each for each in parser.error_log if "depth" in each.message), None):
        raise source.error("tags are nested too deeply here, or never closed. Save the page as text.", fault.line)
    return "" if root is None else "".join(_pieces(root))


def _pieces(root: Any) -> Iterator[str]:
    class_styles = _class_styles(root)
    walker = etree.iterwalk(root, events=("start", "end"))
    preformatted, fonts = 0, [""]
    for event, element in walker:
        selectors = (f"{tag}.{name}" for tag in ("", element.tag) for name in element.get("class", "").split())
        style = ";".join([*(class_styles.get(each, "") for each in selectors), element.get("style", "")])
        is_start = event == "start"
        preformatted += (element.tag in ("pre", "textarea")) * (1 if is_start else -1)
        if is_start:
            fonts.append(element.get("face") or next(iter(_FONT.findall(style)), fonts[-1]))
        else:
            fonts.pop()
        if _BLOCKS.fullmatch(element.tag):
            yield shown.BREAK
        if element.tag == "sup" or _RAISED.search(style):
            yield shown.RAISE if is_start else shown.LOWER
        if element.tag in ("mi", "mn", "mrow") and element.getprevious() is not None:
            yield _IN_MATH.get(element.getparent().tag, ("", ""))[not is_start]
        if is_start and (element.tag in _HIDDEN or "hidden" in element.attrib or _is_hidden_by(style)):
            walker.skip_subtree()
        elif is_start and element.tag in ("input", "select"):
            walker.skip_subtree()
            yield _value_of(element)
        else:
            text = (element.text if is_start else element.tail) or ""
            text = text if preformatted else re.sub(r"[ \t\r\n\f]+", " ", text)
            yield "\n" * (element.tag == "br" and is_start) + (shown.in_font(text, fonts[-1]) if fonts[-1] else text)


def _class_styles(root: Any) -> dict[str, str]:
    """By a selector such as `.note` or `p.note`, all that the page's rules say of it on a screen, in their order."""
    sheets = _FOR_PRINT.sub("", _COMMENT.sub("", "".join(style.text or "" for style in root.iter("style"))))
    styles: dict[str, list[str]] = defaultdict(list)
    for rule in sheets.split("}"):
        head, _, declarations = rule.rpartition("{")
        outer, _, selectors = head.rpartition("{")
        if not (outer and _is_hidden_by(declarations)):  # what is hidden only on some screens is read
            for selector in filter(_CLASS.fullmatch, map(str.strip, selectors.rpartition(";")[2].split(","))):
                styles[selector].append(declarations)
    return {selector: ";".join(own) for selector, own in styles.items()}


def _is_hidden_by(style: str) -> bool:
    last = {name.lower(): value.lower() for name, value in _DISPLAY.findall(style)}
    return last.get("display") == "none" or last.get("visibility") == "hidden"


def _value_of(field: Any) -> str:
    """What somebody has typed or chosen in a form."""
    if field.tag == "select":
        value = " ".join(option.text_content() for option in field.iterfind(".//option[@selected]"))
    else:
        value = "" if field.get("type", "").lower() in _SHOWS_NO_VALUE else field.get("value", "")
    return f" {value} " if value else ""
