"""The file in which a learner's state is saved."""

from pathlib import Path

from alner.errors import FileError
from alner.storage import Checkpoint, read_json, user_path

STATE_FILE = "state.json"
STATE_VERSION = 3
"""Version 2 has no language, and its models do not say what they have learnt from. Version 1 also has no initial model,
holdouts or finished sentences, and no `weight`, `final` or `settles` in answers."""


def write(state: Checkpoint, folder: str | Path) -> None:
    """Save a state, unless the folder has answers that it lacks."""
    path = user_path(folder) / STATE_FILE
    saved = read_json(path, STATE_VERSION)["log"] if path.exists() else []
    if lost := {entry["id"] for entry in saved} - {entry["id"] for entry in state.values["log"]}:
        raise FileError(path, f"saving would lose {len(lost)} answers. `load` them first, or choose another folder.")
    state.write(path, STATE_VERSION)


def read(folder: str | Path) -> Checkpoint:
    """The state that `write` saved in a folder."""
    path = user_path(folder) / STATE_FILE
    if not path.is_file():
        raise FileError(path.parent, f"there is no {STATE_FILE} here. Give the folder that `save` wrote.")
    return Checkpoint.read(path, STATE_VERSION)
