"""The most that alner takes. Each is far above real use, so to pass one is a sign of a misread file."""

from alner.errors import AlnerError

RECORD = 100_000_000  # characters of a line, or of a JSON value
DOCUMENT = 10_000_000  # characters
SENTENCE = 10_000  # tokens
TYPES = {"spans": 500, "tags": 20_000}

PART = 1_000_000
"""Characters after which a text file, or a document of tagged sentences, goes on as another document."""


def require_document(characters: int) -> None:
    if characters > DOCUMENT:
        raise AlnerError(f"the document has over {DOCUMENT:,} characters. Split it into several.")


def require_sentence(tokens: int) -> None:
    if tokens > SENTENCE:
        raise AlnerError(f"a sentence has over {SENTENCE:,} tokens. End sentences with a blank line.")
