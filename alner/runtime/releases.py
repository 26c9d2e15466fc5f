"""The libraries that decide a text's sentences, tokens and stems. A package runs only with its model's releases."""

import sys
from collections.abc import Mapping
from pathlib import Path

from alner.errors import AlnerError

EXACT = ("PyStemmer", "regex", "sentencex")
"""Even their smallest releases can change how some text is read."""


def require_releases(wanted: Mapping[str, str]) -> None:
    """Raise an `AlnerError` if a library is installed in another release, as pip leaves it after a later install."""
    for library, release in wanted.items():
        if (found := _installed_release(library)) not in (None, release):
            raise AlnerError(
                f"This model reads text with {library} {release}, and {found} is installed, which would change its "
                f"results. Run `pip install {library}=={release}`. If another packaged model needs {found}, package "
                "both again with one installation of alner."
            )


def _installed_release(library: str) -> str | None:
    """Without importlib.metadata, which imports the modules for mail and sockets."""
    folders = (folder for entry in sys.path for folder in Path(entry).glob("*-*.dist-info"))
    names = (folder.stem.rsplit("-", 1) for folder in folders)
    return next((release for name, release in names if name.lower() == library.lower()), None)
