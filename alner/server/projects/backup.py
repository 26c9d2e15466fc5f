"""A whole project as one zip, and copies of projects. A new project appears once all of it is there."""

import io
import json
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any, Literal

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy.orm import Session

from alner import archives
from alner.corpus import Document
from alner.corpus.files import offsets
from alner.corpus.flat_fields import stored_fields, with_typed_fields
from alner.errors import FileError
from alner.model_files import unpack
from alner.policy.final_models import KINDS
from alner.server.errors import Conflict
from alner.server.labels.exports import logged
from alner.server.models import hints, packages
from alner.server.projects import former_members, goals, lifecycle
from alner.server.projects.settings import Name, Strict, checked
from alner.server.store import models, texts
from alner.server.store.inserting import batched
from alner.server.store.migrations.records import Former, convert
from alner.server.store.site import Site
from alner.server.store.tables import (
    Answer,
    Attachment,
    Change,
    Edit,
    Finishing,
    Flag,
    Hint,
    Item,
    LabelledPassage,
    Lease,
    LinkedAnnotation,
    LogEntry,
    Member,
    Model,
    Project,
    ProjectUpload,
    Rank,
    Retracted,
    StaleDocument,
    TakenOut,
    Training,
    Upload,
)
from alner.storage import check_version, replacing

VERSION = 3

_UNCONVERTED: tuple[Any, ...] = (Lease, LogEntry, Flag, LinkedAnnotation)
_TABLES: tuple[Any, ...] = (
    *_UNCONVERTED,
    Item,
    Answer,
    Edit,
    Attachment,
    Change,
    LabelledPassage,
    Retracted,
    StaleDocument,
    TakenOut,
)
_CHOSEN = ("name", "kind", "language", "types", "settings")
_OF_A_MODEL = ("tagger", "encoder", "clock", "types", "at")
_COUNTERS = ("rows", "clock", "purges", "handed_out")
_SINCE_VERSION_3 = ("last_change", "projected", "reset_at")
_MAX_BYTES = 50 << 30  # unpacked
_ROLES = TypeAdapter(dict[Name, Rank])
_ANCESTORS: TypeAdapter[dict[str, int] | None] = TypeAdapter(dict[str, int] | None)
_PACKAGE: TypeAdapter[str | None] = TypeAdapter(Annotated[str, Field(max_length=200, pattern=packages.PATTERN)] | None)


class _Facts(BaseModel, extra="allow"):
    """Those that every final model has."""

    kind: Literal[*KINDS]  # type: ignore[valid-type]
    labels: dict[str, Any]
    tokens_per_second: float
    megabytes: float


class _Version(Strict):
    """The columns of a final model that a backup or a copy keeps."""

    version: int = Field(ge=1, lt=1 << 31)
    at: float = Field(ge=0, lt=1 << 33)
    tagger: Name
    encoder: dict[Literal["name", "revision"], str] | None = Field(min_length=2)
    clock: int
    types: list[Name]
    facts: _Facts


def back_up(site: Site, project_id: int, by: str, path: Path) -> None:
    """As of one moment, while work goes on. It holds no passwords, and no secret of a link."""
    logged(site, project_id, by, "made a backup")
    with (
        _snapshot(site) as db,
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        project = db.get_one(Project, project_id)
        uploads = texts.holdings(db, project_id)
        about = _about(db, project) | {"uploads": [upload.name for _, upload in uploads]}
        about["taken_out"] = [holding.taken_out for holding, _ in uploads]
        archive.writestr("project.json", json.dumps({"format_version": VERSION, **about}, indent=1))
        for number, (_, upload) in enumerate(uploads):
            _write(archive, f"upload-{number}", map(_document_record, texts.of_upload(site, upload)))
        for table in _TABLES:
            _write(archive, table.__tablename__, _records(db, table, project_id))
        _write(archive, "finishings", goals.record_of(db, project_id))
        _write(archive, "hints", hints.records(db, project_id))
        for origin, model in _models(db, project_id):
            _write_model(archive, f"{origin}-model.zip", models.parts(db, model))
        versions = models.versions(db, project_id)
        _write(archive, "final_models", map(_version_record, versions))
        for model in versions:
            _write_model(archive, f"final-{model.version}.zip", models.parts(db, model))


def restore(site: Site, path: Path, by: str, name: str | None = None) -> Project:
    """As a new project, to which nobody is assigned. Its people become `former_members`, for a lead to decide on."""
    uploads: list[Upload] = []
    too_large = FileError(path, f"the backup holds over {_MAX_BYTES >> 30} GB, which is more than is read.")
    damaged = FileError(path, "this is no backup of alner's, or it is damaged. Make it again.")
    try:
        with archives.opened(path, {"": _MAX_BYTES}, too_large=too_large, damaged=damaged) as archive:
            about = json.loads(archive.read("project.json"))
            check_version(about["format_version"], VERSION, path)
            with _building(site, about, name, by, "restored the project from a backup", _take_up) as project:
                for number, upload_name in enumerate(about["uploads"]):
                    uploads.append(texts.store(site, upload_name, map(_document, _read(archive, f"upload-{number}"))))
                firsts = np.cumsum([0, *(upload.sentences for upload in uploads)]).tolist()
                if firsts[-1] != about["rows"]:
                    raise ValueError
                held = zip(firsts[:-1], uploads, about.get("taken_out", [None] * len(uploads)), strict=True)
                holdings = ({"first_row": row, "upload_id": u.id, "taken_out": change} for row, u, change in held)
                _insert(site, ProjectUpload, project, holdings)
                _restore_rows(site, project, archive, about)
                if "finishings.jsonl" in archive.namelist():
                    _insert(site, Finishing, project, map(goals.row_of, _read(archive, "finishings")))
                if "hints.jsonl" in archive.namelist():
                    _insert(site, Hint, project, map(hints.row_of, _read(archive, "hints")))
                for origin in (
                    origin for origin in ("start", "restored") if f"{origin}-model.zip" in archive.namelist()
                ):
                    types = about.get("model_types", {}).get(origin)
                    _keep(site, project, origin, archive.read(f"{origin}-model.zip"), types)
                _restore_versions(site, project, archive, about)
    except BaseException as error:
        for upload in uploads:
            texts.discard(site, upload)
        if isinstance(error, sa.exc.StatementError) and not isinstance(error, sa.exc.OperationalError):
            raise damaged from None  # records that the database refuses, while it is neither full nor out of reach
        raise
    return project


def copy(site: Site, project_id: int, by: str, name: str) -> Project:
    """With its answers, its people and its final models, whose wheels get a name of their own. The two share text."""
    with _snapshot(site) as db:
        about = _about(db, original := db.get_one(Project, project_id))
        about |= {"restored_at": original.restored_at, "former_members": original.former_members}
        with _building(site, about, name, by, f"copied the project from {about['name']}", _carry_over) as project:
            for table in (ProjectUpload, *_TABLES):
                _insert(site, table, project, _records(db, table, project_id))
            _insert(site, Finishing, project, map(goals.row_of, goals.record_of(db, project_id)))
            _insert(site, Hint, project, map(hints.row_of, hints.records(db, project_id)))
            for _, model in _models(db, project_id):
                content = io.BytesIO(b"".join(models.parts(db, model)))
                kept = models.store(site, project.id, model.origin, content)
                with site.writing() as writing:
                    models.publish(writing, kept, **{name: getattr(model, name) for name in _OF_A_MODEL})
            for model in models.versions(db, project_id):
                content = io.BytesIO(b"".join(models.parts(db, model)))
                _keep_version(site, project, content, _version_record(model), model.is_from_backup)
            with site.reading() as now:
                if now.get_one(Project, project_id).purges != original.purges:
                    raise Conflict("A document was purged meanwhile. Copy the project again.")
    return project


@contextmanager
def _snapshot(site: Site) -> Iterator[Session]:
    with site.reading() as db:
        if not site.is_sqlite:
            db.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        yield db


def _about(db: Session, project: Project) -> dict[str, Any]:
    further = ("type_names", "retired_types", "text_revised", "revised", "last_model_version", "package")
    about = {name: getattr(project, name) for name in (*_CHOSEN, *_COUNTERS, *_SINCE_VERSION_3, *further)}
    return about | {
        "former_types": project.renamed_types,
        "ancestors": (project.ancestors or {}) | {project.uid: project.clock},
        "members": lifecycle.members(db, project),
        "roles": lifecycle.roles(db, project),
        "former_roles": {name: role for name, role in former_members.undecided(db, project).items() if role},
        "model_types": {origin: model.types for origin, model in _models(db, project.id)},
        "monitor": db.get_one(Training, project.id).summary,
    }


@contextmanager
def _building(
    site: Site,
    about: dict[str, Any],
    name: str | None,
    by: str,
    what: str,
    finish: Callable[[Session, Project, dict[str, Any]], None],
) -> Iterator[Project]:
    """Give a hidden project to fill. It appears in the transaction in which `finish` is called."""
    new = checked(lifecycle.NewProject, {key: about[key] for key in _CHOSEN} | ({"name": name} if name else {}))
    building = lifecycle.create(site, new, by, state="building")
    try:
        yield building
        with site.changing(building.id, ("building",)) as (db, project):
            lifecycle.rename(db, project, new.name)
            for key in _COUNTERS:
                setattr(project, key, int(about[key]))
            for key in _SINCE_VERSION_3:
                setattr(project, key, int(about.get(key, 0)))
            project.state = "live"
            project.renamed_types = dict(about["former_types"])
            project.retired_types = about.get("retired_types")
            project.ancestors = _ANCESTORS.validate_python(about.get("ancestors"))
            project.text_revised = about.get("text_revised")
            project.revised = about.get("revised")
            project.last_model_version = int(about.get("last_model_version", 0))
            if [name for name in about.get("type_names", ()) if name] == project.types:
                project.type_names = list(about.get("type_names", ()))
            db.get_one(Training, project.id).summary = dict(about["monitor"])
            if former := about.get("former rows"):
                convert(db, project, former)
            finish(db, project, about)
            lifecycle.note(db, project, by, what)
        building.name = new.name
    except BaseException:
        with site.writing() as db:
            db.execute(sa.delete(Project).where(Project.uid == building.uid))
        raise


def _take_up(db: Session, project: Project, about: dict[str, Any]) -> None:
    """Finish a restore. The backup may be old or another server's, so it gives no account any access."""
    roles = about.get("former_roles", {}) | dict.fromkeys(about["members"], "annotator") | about.get("roles", {})
    former_members.remember(db, project, _ROLES.validate_python(roles))
    package = _PACKAGE.validate_python(about.get("package"))
    if package or project.last_model_version:
        packages.claim(db, project, package)


def _carry_over(db: Session, project: Project, about: dict[str, Any]) -> None:
    """Finish a copy. Its people are the very accounts that can reach the same text and answers now."""
    db.add_all(Member(project_id=project.id, user=user, role=role) for user, role in about["roles"].items())
    project.restored_at = about["restored_at"]
    project.former_members = about["former_members"]
    if project.last_model_version:
        packages.claim(db, project)


def _restore_rows(site: Site, project: Project, archive: zipfile.ZipFile, about: dict[str, Any]) -> None:
    """Before version 3, the items, answers and changes were of another form. They wait in `about` to be converted."""
    version = about["format_version"]

    def rows(table: Any) -> Iterable[dict[str, Any]]:
        may_lack = table is Attachment or (version < 3 and table in (Change, Flag, LinkedAnnotation))
        is_lacking = may_lack and f"{table.__tablename__}.jsonl" not in archive.namelist()
        return () if is_lacking else _read(archive, table.__tablename__)

    for table in _TABLES if version >= 3 else _UNCONVERTED:
        _insert(site, table, project, rows(table))
    if version >= 3:
        about.pop("former rows", None)
    else:
        about["former rows"] = Former(
            [*rows(Item)], [*rows(Answer)], [*rows(Change)], int(about["epoch"]), version == 1
        )


def _records(db: Session, table: Any, project_id: int) -> Iterator[dict[str, Any]]:
    columns = [column for column in table.__table__.columns if column.name not in ("id", "project_id")]
    query = sa.select(*columns).where(table.project_id == project_id).order_by(*table.__table__.primary_key)
    return (dict(row) for row in db.execute(query.execution_options(yield_per=1000)).mappings())


def _insert(site: Site, table: Any, project: Project, records: Iterable[dict[str, Any]]) -> None:
    for batch in batched((record | {"project_id": project.id} for record in records), 1000):
        with site.writing() as db:
            db.connection().execute(sa.insert(table), batch)


def _models(db: Session, project_id: int) -> list[tuple[str, Any]]:
    found = {
        "start": models.latest(db, project_id, "start"),
        "restored": models.latest(db, project_id, *models.AT_WORK),
    }
    return [(origin, model) for origin, model in found.items() if model]


def _keep(site: Site, project: Project, origin: str, content: bytes, types: list[str] | None) -> None:
    model = models.store(site, project.id, origin, io.BytesIO(content))
    with tempfile.TemporaryDirectory() as folder:
        tagger = unpack(io.BytesIO(content), Path(folder))["tagger"] if origin == "start" else None
    with site.writing() as db:
        models.publish(db, model, tagger=tagger, types=types)


def _version_record(model: Model) -> dict[str, Any]:
    return {name: getattr(model, name) for name in _Version.model_fields}


def _restore_versions(site: Site, project: Project, archive: zipfile.ZipFile, about: dict[str, Any]) -> None:
    last = 0
    for record in _read(archive, "final_models") if about["format_version"] >= 3 else ():
        version = _Version.model_validate(record)
        if not last < version.version <= about["last_model_version"]:
            raise ValueError
        last = version.version
        with archive.open(f"final-{last}.zip") as content:
            _keep_version(site, project, content, version.model_dump(), is_from_backup=True)


def _keep_version(
    site: Site, project: Project, content: IO[bytes], record: dict[str, Any], is_from_backup: bool
) -> None:
    model = models.store(site, project.id, "final", content)
    with site.writing() as db:
        models.publish(db, model, is_from_backup=is_from_backup, **record)


def _write_model(archive: zipfile.ZipFile, name: str, parts: Iterable[bytes]) -> None:
    with archive.open(name, "w", force_zip64=True) as file:
        file.writelines(parts)


def _write(archive: zipfile.ZipFile, name: str, records: Iterable[dict[str, Any]]) -> None:
    with archive.open(f"{name}.jsonl", "w", force_zip64=True) as file:
        for record in records:
            file.write(json.dumps(record).encode() + b"\n")


def _read(archive: zipfile.ZipFile, name: str) -> Iterator[dict[str, Any]]:
    with archive.open(f"{name}.jsonl") as file:
        yield from map(json.loads, file)


def _document_record(placed: texts.Placed) -> dict[str, Any]:
    own = placed.document
    return {
        "id": own.id,
        "text": own.text,
        "rows": placed.rows,
        "tokens": own.tokens.tolist(),
        "breaks": own.breaks.tolist(),
        "meta": stored_fields(own),
    }


def _document(record: dict[str, Any]) -> tuple[int, Document]:
    tokens, breaks = (
        offsets.ranges(record["tokens"], len(record["text"]), "tokens"),
        np.array(record["breaks"], dtype=int),
    )
    if record["text"] and (len(breaks) != record["rows"] + 1 or breaks[-1] != len(tokens)):
        raise ValueError
    document = Document(record["id"], record["text"], tokens, breaks, meta=dict(record["meta"]))
    return record["rows"], with_typed_fields(document)
