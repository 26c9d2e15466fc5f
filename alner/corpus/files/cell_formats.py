"""A workbook's cell as the spreadsheet shows it: 42 in the format `000000` is 000042.

The formats are those of ECMA-376, part 1, 18.8.31. One that is not understood here, such as a fraction, gives the value
in full. Signs and the names of months are the English ones, whatever the reader's language.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from itertools import zip_longest

_PART = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|y+|m+|d+|h+|s+(?:\.0+)?|e[+-]|.', re.I | re.DOTALL)
_PLACES = ("0", "#", "?")
_BY_REGION = ("mm-dd-yy", "m/d/yy h:mm")  # the built-in dates, whose look depends on the reader's computer
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_DAY_ZERO = datetime(1899, 12, 30)
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)
_MAX_FORMAT = 255  # characters, as in Excel

Parts = tuple[str, ...]


def shown(value: object, number_format: str) -> str:
    """Give the text of a cell that has this value and format. A text stays as it is."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        return (number.is_finite() and _number(number, _sections(number_format))) or f"{number:f}"
    if isinstance(value, date | time | timedelta):
        is_by_region = number_format in _BY_REGION or "$-F" in number_format.upper() or "x-sys" in number_format
        parts = () if is_by_region else _sections(number_format)[0]
        return _moment(value, parts) or str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


@lru_cache(maxsize=1000)
def _sections(number_format: str) -> tuple[Parts, ...]:
    """Those for positive numbers, for negative ones and for zero, as far as the format has them."""
    sections: list[list[str]] = [[]]
    for part in _PART.findall(number_format[:_MAX_FORMAT]):
        if part == ";":
            sections.append([])
        else:
            sections[-1].append(part)
    return tuple(map(tuple, sections[:3]))


def _literal(part: str) -> str:
    """What a part shows if it stands for no digit. Padding and colours show nothing."""
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]
    if len(part) > 1 and part[0] in '"\\':
        return part[1:-1] if part[0] == '"' else part[1]
    return "" if part[0] in "[_*" else part


def _section_for(number: Decimal, sections: tuple[Parts, ...]) -> tuple[Parts, str]:
    """The section that shows a number, and the sign to put before it."""
    if any(part[:2] in ("[<", "[>", "[=") for section in sections for part in section):
        return next((each for each in sections if _meets(number, each)), ()), "-" * (number < 0)
    if number < 0:
        return (sections[1], "") if len(sections) > 1 else (sections[0], "-")
    return sections[2 if number == 0 and len(sections) > 2 else 0], ""


def _meets(number: Decimal, section: Parts) -> bool:
    """Whether a number meets a section's condition, such as the `[<=9999999]` of a telephone number."""
    for part in section:
        if condition := re.fullmatch(r"\[([<>=]+)(-?\d+(?:\.\d+)?)\]", part):
            limit = Decimal(condition[2])
            return ("<" if number < limit else ">" if number > limit else "=") in condition[1]
    return True


def _number(number: Decimal, sections: tuple[Parts, ...]) -> str:
    """Nothing if the format is not understood, or hides the number."""
    parts, sign = _section_for(number, sections)
    code = "".join(part if len(part) == 1 else "x" for part in parts)  # a character for each part
    if re.search(r"@|[0#?]/[\d#?]", code) or any(part.lower() in ("e+", "e-") for part in parts):
        return ""
    if not any(part in _PLACES for part in parts):
        pieces = (f"{number.copy_abs():f}" if part.lower() == "general" else _literal(part) for part in parts)
        text = "".join(pieces).strip()
        return text and sign + text
    thousands = sum(map(len, re.findall(r"(?<=[0#?]),+(?![0#?,])", code)))
    number = number.copy_abs().scaleb(2 * code.count("%") - 3 * thousands, _ROUNDING)
    point = code.index(".") if "." in code else len(code)
    before, after = ([part for part in side if part != ","] for side in (parts[:point], parts[point + 1 :]))
    rounded = _ROUNDING.quantize(number, Decimal(1).scaleb(-sum(part in _PLACES for part in after)))
    whole, _, decimals = f"{rounded:f}".partition(".")
    text = _whole_part(whole.lstrip("0"), before, is_grouped=bool(re.search(r"[0#?],[0#?]", code[:point])))
    if "." in code:
        text += "." + "".join(_filled(decimals.rstrip("0"), after))
    return (sign if rounded else "") + text.strip()


def _whole_part(digits: str, parts: list[str], is_grouped: bool) -> str:
    """The digits fill the places from the right, and the first place takes all that are left."""
    places = [index for index, part in enumerate(parts) if part in _PLACES]
    if not places:
        return "".join(map(_literal, parts)) + digits
    pieces = _filled(digits[::-1], parts[::-1])[::-1]
    pieces[places[0]] = digits[: -len(places)] + pieces[places[0]]
    body = "".join(pieces[places[0] : places[-1] + 1])
    if is_grouped:
        body = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", body)
    return "".join([*pieces[: places[0]], body, *pieces[places[-1] + 1 :]])


def _filled(digits: str, parts: list[str]) -> list[str]:
    """What each part shows, if the digits fill the places in turn. A `0` without a digit shows a zero."""
    rest = iter(digits)
    return [next(rest, "0" if part == "0" else "") if part in _PLACES else _literal(part) for part in parts]


def _moment(value: date | time | timedelta, parts: Parts) -> str:
    """A date, a time of day or a duration. It is nothing if the format is not understood."""
    codes = [part.lower() for part in parts]
    if any(code in ("e", "g", "b", "a", "general") for code in codes):  # other calendars
        return ""
    if isinstance(value, timedelta):
        if value < timedelta(0) or value > datetime.max - _DAY_ZERO:
            return ""
        moment = _DAY_ZERO + value
    elif isinstance(value, time):
        moment = datetime.combine(_DAY_ZERO, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    fields = [index for index, code in enumerate(codes) if re.fullmatch(r"[ymdhs].*|\[[hms]+\]", code)]
    units = [codes[index].lstrip("[")[0] for index in fields]
    pieces = [("AM", "PM")[moment.hour >= 12] if part.lower() == "am/pm" else _literal(part) for part in parts]
    for index, earlier, later in zip_longest(fields, [None, *units][: len(units)], units[1:]):
        is_minute = earlier == "h" or later == "s"  # and otherwise `m` is the month
        pieces[index] = _field(moment, codes[index], is_minute, has_halves="am/pm" in codes)
    return "".join(pieces).strip() if fields else ""


def _field(moment: datetime, code: str, is_minute: bool, has_halves: bool) -> str:
    """What a code such as `yyyy`, `mmm`, `ss.00` or `[h]` shows."""
    letters, point, decimals = code.strip("[]").partition(".")
    unit, width = letters[0], len(letters)
    if code.startswith("["):
        return str((moment - _DAY_ZERO) // timedelta(seconds={"h": 3600, "m": 60, "s": 1}[unit])).zfill(width)
    if unit == "y":
        return f"{moment.year:04}"[-2 if width <= 2 else 0 :]
    if unit in "md" and width > 2:
        name = _MONTHS.split()[moment.month - 1] if unit == "m" else _DAYS.split()[moment.weekday()]
        return name[:3] if width == 3 else name
    numbers = {
        "m": moment.minute if is_minute else moment.month,
        "d": moment.day,
        "h": (moment.hour % 12 or 12) if has_halves else moment.hour,
        "s": moment.second,
    }
    return str(numbers[unit]).zfill(min(width, 2)) + point + f"{moment.microsecond:06}"[: len(decimals)]
