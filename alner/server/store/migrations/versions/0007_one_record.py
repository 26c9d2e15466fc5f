"""One record of labels, and its projection. `records.convert` then moves the rows out of the former tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_JSON = sa.JSON(none_as_null=True)
_INDEXES = {
    "items": {
        "queue": ["away", "state", "rank", "number"],
        "rows": ["away", "row"],
        "documents": ["away", "document_row"],
        "changed": ["changed"],
    },
    "answers": {"item": ["item", "number"], "user": ["user", "number"], "text": ["document_row", "end_row", "row"]},
    "edits": {"text": ["document_row", "end_row", "row"]},
    "passages": {"rows": ["row"], "documents": ["document_row"]},
}


def upgrade() -> None:
    for table in ("items", "answers", "changes"):
        op.execute(f"CREATE TABLE former_{table} AS SELECT * FROM {table}")
        op.drop_table(table)
    op.execute("CREATE TABLE former_epochs AS SELECT id AS project_id, epoch FROM projects")
    for name in ("epoch", "version"):
        op.execute(f"ALTER TABLE projects DROP COLUMN {name}")
    for name in ("last_change", "projected", "reset_at", "restarted"):
        op.add_column("projects", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    for name in ("retired_types", "ancestors"):
        op.add_column("projects", sa.Column(name, _JSON, nullable=True))
    op.add_column("events", sa.Column("exported", sa.Integer(), nullable=True))

    def place() -> list[sa.Column]:
        return _required(sa.Integer(), "document_row", "row", "end_row", "start", "end")

    _create(
        "items",
        "number",
        *_required(sa.String(8), "away"),
        *_required(sa.String(16), "role", "state"),
        *place(),
        *_required(sa.Integer(), "rank", "wanted", "answered", "changed"),
        *_optional(_JSON, "asked", "suggested", "confidence"),
    )
    _create(
        "answers",
        "number",
        *_required(sa.Integer(), "item", "tokens"),
        *_required(sa.Text(), "user", "key", "comment"),
        *_required(sa.String(16), "status"),
        *_required(sa.Boolean(), "is_first", "is_join", "is_audit", "saw_suggestions"),
        *place(),
        *_required(_JSON, "spans", "types"),
        *_optional(_JSON, "asked", "self_tags", "kept_suggestions", "mends", "overruled"),
        *_optional(sa.Double(), "seconds"),
        *_required(sa.Double(), "at"),
        *_optional(sa.Integer(), "change"),
        sa.UniqueConstraint("project_id", "user", "key", name="uq_answers_project_id_user_key"),
    )
    _create(
        "edits",
        "number",
        *_required(sa.Integer(), "change", "document_row", "row", "end_row"),
        *_required(_JSON, "removed", "added"),
        *_optional(_JSON, "beside", "looked_for"),
        *_optional(sa.Integer(), "of"),
    )
    _create(
        "changes",
        "number",
        *_required(sa.Text(), "kind", "user", "what"),
        *_required(_JSON, "effects"),
        *_required(sa.Boolean(), "is_undoable"),
        *_required(sa.Double(), "at"),
    )
    _create(
        "passages",
        "item",
        *place(),
        *_required(sa.Integer(), "tokens", "answer", "latest"),
        *_required(_JSON, "content"),
        *_required(sa.Text(), "user", "authors"),
        *_required(sa.Double(), "at"),
        *_optional(_JSON, "first_reading"),
        *_required(sa.Boolean(), "is_settled", "is_audit"),
    )
    _create("retracted", "answer")
    _create("stale_documents", "row")
    _create("taken_out", "row", *_required(sa.Integer(), "end_row"))


def _create(table: str, key: str, *others: Any) -> None:
    project = sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True)
    op.create_table(table, project, sa.Column(key, sa.Integer(), primary_key=True), *others)
    for name, columns in _INDEXES.get(table, {}).items():
        op.create_index(f"ix_{table}_{name}", table, ["project_id", *columns])


def _required(kind: Any, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=True) for name in names]
