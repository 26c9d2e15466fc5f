"""Models, as zips of their folders in the database."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from alner.model_files import unpack
from alner.policy.final_models import WARNING
from alner.server.store.site import Site
from alner.server.store.tables import Model, ModelPart
from alner.storage import MODEL_FILE

AT_WORK = ("trained", "restored")
"""The origins of the model that a project shows and gives for download."""

_PART = 1 << 18  # bytes, so that no transaction keeps an answer waiting
_WEIGHTS = re.compile(r"model-[0-9a-f]{12}\.safetensors")


def store(site: Site, project_id: int, origin: str, archive: IO[bytes]) -> Model:
    """It counts once `publish` has been called."""
    with site.writing() as db:
        db.add(model := Model(project_id=project_id, origin=origin))
    for number, data in enumerate(iter(partial(archive.read, _PART), b"")):
        with site.writing() as db:
            db.connection().execute(insert(ModelPart), {"model_id": model.id, "number": number, "data": data})
    return model


def publish(db: Session, model: Model, **about: Any) -> None:
    """Let a stored model count, with these further values of its columns."""
    db.execute(update(Model).where(Model.id == model.id).values(is_whole=True, **about))


def prune(site: Site, project_id: int) -> None:
    """All but the last two of the worker's, since the one before may be being downloaded."""
    with site.reading() as db:
        trained = select(Model.id).where(Model.project_id == project_id, Model.origin.in_(AT_WORK))
        outdated = db.scalars(trained.order_by(Model.id.desc()).offset(2)).all()
    for model_id in outdated:
        with site.writing() as db:
            db.execute(delete(Model).where(Model.id == model_id))


def latest(db: Session, project_id: int, *origins: str) -> Model | None:
    whole = select(Model).where(Model.project_id == project_id, Model.is_whole, Model.origin.in_(origins))
    return db.scalar(whole.order_by(Model.id.desc()).limit(1))


def versions(db: Session, project_id: int) -> list[Model]:
    """A project's final models, the oldest first."""
    numbered = select(Model).where(Model.project_id == project_id, Model.version.is_not(None))
    return list(db.scalars(numbered.order_by(Model.version)))


def encoder_in(settings: Mapping[str, Any]) -> dict[str, str] | None:
    """The value for the column `encoder`, from a tagger's settings."""
    if not (name := settings.get("encoder")):
        return None
    return {"name": str(name), "revision": str(settings.get("revision") or name)}


def content(site: Site, model: Model) -> Iterator[bytes]:
    """A model's zip, in pieces."""
    with site.reading() as db:
        yield from parts(db, model)


def parts(db: Session, model: Model) -> Iterator[bytes]:
    """A model's zip as this transaction sees it, in pieces."""
    pieces = select(ModelPart.data).where(ModelPart.model_id == model.id).order_by(ModelPart.number)
    yield from db.scalars(pieces.execution_options(yield_per=8))


def zipped(folder: Path, card: str | None = None) -> IO[bytes]:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("README.txt", f"{WARNING}\n\nGive this zip to `alner predict` or `alner package`.\n")
        if card:
            archive.writestr("README.md", card)
        for path in sorted(folder.iterdir()):
            if path.name == MODEL_FILE or _WEIGHTS.fullmatch(path.name):
                archive.write(path, path.name)
    file.seek(0)
    return file


def unpack_stored(site: Site, model: Model, folder: Path) -> dict[str, Any]:
    return unpack(io.BytesIO(b"".join(content(site, model))), folder)
