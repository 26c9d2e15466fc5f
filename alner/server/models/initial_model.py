"""Starting from a saved model. It changes no setting of the project."""

import tempfile
from pathlib import Path
from typing import IO, Any, NamedTuple

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from alner.corpus.segmentation import base_language
from alner.errors import AlnerError, FileError
from alner.model_files import unpack
from alner.policy import initial
from alner.server.errors import Conflict
from alner.server.models import freshness
from alner.server.projects import languages, lifecycle
from alner.server.projects.choices import choice
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import Item, Model, Project
from alner.server.text import seed_set
from alner.server.work import items
from alner.storage import MODEL_FILE, MODEL_VERSION, Checkpoint


class About(NamedTuple):
    tagger: str
    language: str
    types: list[str]


def start_from(site: Site, project_id: int, by: str, file: IO[bytes]) -> None:
    """Let a saved model select and suggest at once, and later fits build on it. Types that the project lacks are added.

    Args:
        site: The server's storage.
        project_id: The project.
        by: The user's name, for the project's log.
        file: The zip of a model's folder.

    Raises:
        AlnerError: If the model is damaged or does not suit the project. Nothing changes then.
    """
    with tempfile.TemporaryDirectory() as folder:
        unpack(file, Path(folder))
        about = checked_model(Path(folder))
        model = models.store(site, project_id, "start", models.zipped(Path(folder)))
    try:
        with site.changing(project_id) as (db, project):
            require_language(db, project, by, about)
            _require_suited(db, project, about)
            new_types = [name for name in about.types if name not in project.types]
            for name in new_types:
                lifecycle.add_type(project, name)
            _drop(db, project, Model.id != model.id)
            models.publish(db, model, tagger=about.tagger)
            added = f", which added the types {', '.join(new_types)}" if new_types else ""
            lifecycle.note(db, project, by, f"gave a model to start from{added}")
    except AlnerError:
        with site.writing() as db:
            db.execute(delete(Model).where(Model.id == model.id))
        raise


def stop_using(site: Site, project_id: int, by: str) -> None:
    """Drop the model that the project started from, with its queue and its suggestions."""
    with site.changing(project_id) as (db, project):
        if not models.latest(db, project_id, "start"):
            return
        _drop(db, project)
        withdraw_work(db, project)
        lifecycle.note(db, project, by, "dropped the model to start from")
    seed_set.draw(site, project_id)


def withdraw_work(db: Session, project: Project) -> None:
    """Drop the queue and the suggestions of a model that knew too much. Without labels, that model goes too."""
    if not freshness.trained_on(db, project):
        db.execute(delete(Model).where(Model.project_id == project.id, Model.origin.in_(("trained", "restored"))))
    waiting = Item.project_id == project.id, Item.away == "", *items.WAITING
    db.execute(delete(Item).where(*waiting, Item.role == "chosen"))
    db.execute(update(Item).where(*waiting).values(suggested=[]))


def described(db: Session, project: Project) -> dict[str, Any] | None:
    """The `time` at which the project was given a model, if it has one, and whether that `is_used` by the next fit."""
    if (model := models.latest(db, project.id, "start")) is None:
        return None
    tagger = project.settings["tagger"]
    is_used = initial.has_a_say(model.tagger or tagger, tagger, freshness.trained_on(db, project))
    return {"time": model.at, "is_used": is_used}


def checked_model(folder: Path) -> About:
    """Describe an unpacked model. Raises an `AlnerError` if it is damaged, or of no use to any project."""
    try:
        values = Checkpoint.read(folder / MODEL_FILE, MODEL_VERSION).values
        language = base_language(values["settings"].get("language", "en"))
        about = About(str(values["tagger"]), language, [*values["tagset"]["types"]])
        is_plain = values["tagset"]["scheme"] == "plain"
    except FileError as error:
        raise AlnerError(f"The model cannot be used, since {error.message}") from None
    except (AttributeError, KeyError, TypeError):
        raise AlnerError("This model.json is none of alner's. Zip a run's `model` folder.") from None
    if not about.types:
        raise AlnerError("This model finds no entities. Choose one that was trained to.")
    if is_plain:
        raise AlnerError("This model gives a tag on every token, and a project is for spans. Choose another.")
    if choice("tagger", about.tagger) is None:
        raise AlnerError(f"This server does not offer the model's tagger, {about.tagger[:100]}. Choose another model.")
    return about


def require_language(db: Session, project: Project, by: str, about: About) -> None:
    """Raise an `AlnerError` unless a model is for the project's language. A project without one takes the model's."""
    languages.settle(db, project, by, about.language)
    if about.language != project.language:
        raise AlnerError(
            f"The model is for another language than {project.language}. "
            f"If it suits the text, set the project's language to {about.language:.20} first."
        )


def _require_suited(db: Session, project: Project, about: About) -> None:
    if not initial.has_a_say(about.tagger, project.settings["tagger"], freshness.trained_on(db, project)):
        raise Conflict(
            f"The project has {initial.STAND_INS} labelled sentences or more, and its tagger cannot take over this "
            "model's weights. The model would have no effect, so nothing was changed."
        )


def _drop(db: Session, project: Project, *conditions: Any) -> None:
    db.execute(delete(Model).where(Model.project_id == project.id, Model.origin == "start", *conditions))
    project.restart()
