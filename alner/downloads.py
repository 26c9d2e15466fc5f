"""Encoders and datasets that were fetched ahead of time, and are found by their Hub names without a network."""

import os
import re
from pathlib import Path
from typing import Any

from alner.storage import cache_folder, read_json, user_path, write_json

NOTE = "alner-download.json"
_VERSION = 1


def root() -> Path:
    return user_path(os.environ.get("ALNER_DOWNLOADS") or cache_folder() / "downloads")


def usual_folder(*names: str | None) -> Path:
    return root() / re.sub(r"[^\w.-]+", "--", "--".join(filter(None, names)))


def write_note(folder: Path, **about: str | None) -> None:
    write_json(folder / NOTE, about, _VERSION, indent=2)


def note_in(folder: Path) -> dict[str, Any]:
    return read_json(folder / NOTE, _VERSION) if (folder / NOTE).is_file() else {}


def find(**wanted: str | None) -> Path | None:
    """The root, or a folder in it, whose note says so. None stands for any value."""
    given = {name: value for name, value in wanted.items() if value is not None}
    folders = (root(), *sorted(note.parent for note in root().glob(f"[!.]*/{NOTE}")))
    return next((folder for folder in folders if given.items() <= note_in(folder).items()), None)
