"""The names and versions of a project's wheels. No two projects on a server, and no two kinds, share a name."""

import hashlib
import re
import unicodedata
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.server.store.tables import Model, Project

PATTERN = r"^[a-z](_?[a-z0-9])*_tagger$"
"""What a project's `package` looks like."""

_LONGEST = 60  # characters of a project's name that are used
_TAG = 6  # hexadecimal digits that tell two projects apart


def claim(db: Session, project: Project, wanted: str | None = None) -> None:
    """Give a locked project its `package`, unless it has one. It then keeps that, whatever it is called later.

    Args:
        db: The session that has locked the project.
        project: The project.
        wanted: The name that it had before a backup. It gets that back unless another project here has it.
    """
    if project.package:
        return
    stem = stem_of(project.name)
    taken = set(db.scalars(select(Project.package)))
    names = (wanted, f"{stem}_tagger", f"{stem}_{project.uid[:_TAG]}_tagger", f"{stem}_{project.uid}_tagger")
    project.package = next(name for name in names if name and name not in taken)


def stem_of(name: str) -> str:
    """Write a project's name as a Python identifier. A hash stands in for any letters that this cannot hold."""
    decomposed = unicodedata.normalize("NFKD", name).lower()
    letters = "".join(character for character in decomposed if not unicodedata.combining(character))
    words = re.findall(r"[a-z0-9]+", letters[:_LONGEST])
    is_whole = bool(words) and len("".join(words)) == sum(map(str.isalnum, letters))
    if not words or words[0][0].isdigit():
        words.insert(0, "project")
    if not is_whole:
        words.append(hashlib.sha256(name.encode()).hexdigest()[:_TAG])
    return "_".join(words)


def name_of(project: Project, model: Model) -> str:
    """The name under which a final model's wheel is installed and imported. All versions of a kind have the same."""
    return f"{project.package}" if model.kind == "default" else f"{project.package}_{model.kind}"


def version_of(model: Model) -> str:
    """A wheel's version. A later model has a higher one, so that pip replaces the earlier."""
    made = datetime.fromtimestamp(model.at, UTC)
    time_of_day = made.hour * 10_000 + made.minute * 100 + made.second
    return f"{made.year}.{made.month}.{made.day}.{time_of_day}.{model.version}"


def wheel_stem(project: Project, model: Model) -> str:
    """The name of a wheel's file, up to `-py3-none-any.whl`."""
    return f"{name_of(project, model)}-{version_of(model)}"
