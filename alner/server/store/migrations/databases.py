"""The rows of an earlier release's database, once its tables are up to date."""

import io
import json
import zipfile
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from alner.server.models import final_models
from alner.server.store import models
from alner.server.store.migrations.records import Former, convert
from alner.server.store.tables import Model, Project
from alner.storage import MODEL_FILE

_JSON_COLUMNS = {
    "items": ("asked", "suggested", "confidence", "before_join"),
    "answers": ("spans", "breaks", "asked", "self_tags", "kept_suggestions", "types"),
    "changes": ("before",),
    "epochs": (),
}


def convert_projects(db: Session, is_first_release: bool) -> None:
    """Convert every project's rows in the tables that migration 0007 has set aside, and drop those."""
    for project in db.scalars(sa.select(Project).where(Project.state != "building").order_by(Project.id)).all():
        items, answers, changes, (own,) = (_rows(db, project, table) for table in _JSON_COLUMNS)
        convert(db, project, Former(items, answers, changes, own["epoch"], is_first_release))
        _number_final_models(db, project)
    db.flush()
    for table in _JSON_COLUMNS:
        db.execute(sa.text(f"DROP TABLE former_{table}"))


def _rows(db: Session, project: Project, table: str) -> list[dict[str, Any]]:
    query = sa.text(f"SELECT * FROM former_{table} WHERE project_id = :id").bindparams(id=project.id)
    typed = query.columns(**dict.fromkeys(_JSON_COLUMNS[table], sa.JSON()))
    return list(map(dict, db.execute(typed).mappings()))


def _number_final_models(db: Session, project: Project) -> None:
    """Make versions of the final models that have no number, with the encoders that their files name."""
    finals = sa.select(Model).filter_by(project_id=project.id, origin="final", is_whole=True, version=None)
    for model in db.scalars(finals.order_by(Model.id)).all():
        with zipfile.ZipFile(io.BytesIO(b"".join(models.parts(db, model)))) as archive:
            settings = json.loads(archive.read(MODEL_FILE))["settings"]
        final_models.add_version(db, project, model, encoder=models.encoder_in(settings))
