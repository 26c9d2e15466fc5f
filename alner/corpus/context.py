"""The text around a stretch, as it is shown in a list."""

_WIDTH = 70  # characters on each side
_MAX_WORD = 25  # characters, beyond which a word is cut after all


def around(text: str, start: int, end: int) -> tuple[str, str]:
    """Give some text before `start` and after `end`. Where more is left out, that is between words, and shown by …."""
    before = text[max(start - _WIDTH - 1, 0) : start]
    return _shortened(before[::-1])[::-1], _shortened(text[end : end + _WIDTH + 1])


def _shortened(text: str) -> str:
    if len(text) <= _WIDTH:
        return text
    space = text.rfind(" ", _WIDTH - _MAX_WORD)
    return f"{text[: space + 1 if space > 0 else _WIDTH]}…"
