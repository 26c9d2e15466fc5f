"""Rules about hints that the server needs without loading them."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from alner.errors import AlnerError

MAX_HINTS = 10
"""Of one learner or project."""
LLM_BUDGET = 2000
"""The sentences that are sent to a language model, unless its user allows more."""


def is_public_name(model: str) -> bool:
    """Whether a model's name can only mean one on the Hub or an installed pipeline, and no file of this machine."""
    return bool(re.fullmatch(r"\w[\w.-]{0,99}(/\w[\w.-]{0,99})?", model, re.ASCII)) and not Path(model).exists()


def host_of(url: str) -> str:
    """Return the host, and the port if there is one, of a server's address. Raises an `AlnerError` if it is none."""
    try:
        parts = urlsplit(url)
        host = parts.hostname and parts.scheme in ("http", "https") and parts.netloc.rpartition("@")[2]
    except ValueError:
        host = None
    if not host:
        raise AlnerError("The language model's `url` is no address. Give one such as http://localhost:8080/v1.")
    return host
