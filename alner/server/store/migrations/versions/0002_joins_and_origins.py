"""Joins that can be undone, kept suggestions, what a model has seen, hints, and indexes that keep a save quick."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("items", sa.Column("join_group", sa.Integer(), nullable=True))
    op.add_column("items", sa.Column("before_join", sa.JSON(none_as_null=True), nullable=True))
    op.create_index("ix_items_joined", "items", ["project_id", "join_group"])
    op.add_column("answers", sa.Column("kept_suggestions", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("models", sa.Column("tagger", sa.Text(), nullable=True))
    op.add_column("models", sa.Column("clock", sa.Integer(), nullable=True))
    op.add_column("models", sa.Column("types", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("projects", sa.Column("revised", sa.Integer(), nullable=True))
    op.create_table(
        "hints",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("types", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("state", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("arrays", sa.LargeBinary(), nullable=False),
        sa.Column("counts", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("report", sa.JSON(none_as_null=True), nullable=True),
    )
    op.drop_index("ix_answers_item", "answers")
    op.create_index("ix_answers_item", "answers", ["project_id", "item", "number"])
    is_held = sa.text("expires IS NOT NULL")
    op.drop_index("ix_leases_held", "leases")
    op.create_index(
        "ix_leases_held", "leases", ["project_id", "user", "expires"], sqlite_where=is_held, postgresql_where=is_held
    )
