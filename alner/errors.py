"""Errors that a user can mend, and how commands show them."""

import logging
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


class AlnerError(ValueError):
    """Bad input or settings. The message gives the place, the cause and the remedy."""


class FileError(AlnerError):
    """A fault in a file, at a line if one is to blame."""

    def __init__(self, path: Path, message: str, line: int | None = None) -> None:
        super().__init__(path, message, line)
        self.path, self.message, self.line = path, message, line

    def __str__(self) -> str:
        return f"{self.path}{f', line {self.line}' if self.line else ''}: {self.message}"


class EncoderUnavailable(AlnerError):
    """A pretrained encoder could be neither downloaded nor opened."""


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, for a message: "1 sentence", "2,000 sentences"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Raise an `AlnerError` unless the argument `name` is one of `choices`."""
    if value not in choices:
        raise AlnerError(f"{_quoted(name)} is {value!r}. Choose one of: {', '.join(choices)}.")


def require_at_least(name: str, value: float | None, least: float) -> None:
    """Raise an `AlnerError` unless the argument `name` is None or at least `least`."""
    if value is not None and not value >= least:
        raise AlnerError(f"{_quoted(name)} is {value}. It must be at least {least}.")


def require_share(name: str, value: float | None) -> None:
    """Raise an `AlnerError` unless the argument `name` is None, or at least 0 and below 1."""
    if value is not None and not 0 <= value < 1:
        raise AlnerError(f"{_quoted(name)} is {value}. It must be at least 0 and below 1.")


def require_score(name: str, value: float | None, example: float) -> None:
    """Raise an `AlnerError` unless the argument `name` is None, or above 0 and at most 1."""
    if value is not None and not 0 < value <= 1:
        raise AlnerError(f"{_quoted(name)} is {value}. It must be above 0 and at most 1, such as {example}.")


def _quoted(name: str) -> str:
    """An argument's name goes in backticks, by which `renaming_arguments` finds it. A phrase stays as it is."""
    return f"`{name}`" if name.isidentifier() else name


@contextmanager
def renaming_arguments(names: Mapping[str, str]) -> Iterator[None]:
    """Reword the errors raised within, for a user who gave the arguments under other names.

    Messages name Python's arguments in backticks. With `{"size": "committee.size"}`, the message "`size` is 1" becomes
    "committee.size is 1".
    """

    def reworded(message: str) -> str:
        return re.sub(r"`([^`]+)`", lambda found: names.get(found[1], found[0]), message)

    try:
        yield
    except AlnerError as error:
        if type(error) is AlnerError:
            raise AlnerError(reworded(str(error))) from None
        if type(error) is FileError:
            raise FileError(error.path, reworded(error.message), error.line) from None
        raise


@contextmanager
def plain_messages() -> Iterator[None]:
    """Around a command: warnings are single lines, and a fault of the input is one message and exit status 1."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    logger = logging.getLogger("alner")
    logger.addHandler(handler)
    try:
        yield
    except (AlnerError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
    finally:
        logger.removeHandler(handler)
