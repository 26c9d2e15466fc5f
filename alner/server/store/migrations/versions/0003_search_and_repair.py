"""Roles, changes that can be undone, flagged labels, and what a search reads."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("members", sa.Column("role", sa.Text(), nullable=False, server_default="annotator"))
    op.add_column("projects", sa.Column("listed", sa.Integer(), nullable=True))
    op.add_column("projects", sa.Column("text_revised", sa.Integer(), nullable=True))
    op.add_column("uploads", sa.Column("indexed", sa.Integer(), nullable=True))
    op.add_column("holdings", sa.Column("taken_out", sa.Integer(), nullable=True))
    op.add_column("answers", sa.Column("amends", sa.Integer(), nullable=True))
    op.add_column("answers", sa.Column("made_by", sa.Integer(), nullable=True))
    op.add_column("answers", sa.Column("voided_by", sa.Integer(), nullable=True))
    op.create_index("ix_answers_arrival", "answers", ["project_id", "user", sa.text("coalesce(amends, number)")])
    op.add_column("trainings", sa.Column("errors", _JSON, nullable=True))
    op.add_column("trainings", sa.Column("review", _JSON, nullable=True))
    op.create_table(
        "changes",
        _of_project(),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("before", _JSON, nullable=False),
        sa.Column("is_undone", sa.Boolean(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_table(
        "flags",
        _of_project(),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("item", sa.Integer(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("end", sa.Integer(), nullable=False),
        sa.Column("spans", _JSON, nullable=False),
        sa.Column("proposed", _JSON, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("elsewhere", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("decision", sa.Text(), nullable=True),
        sa.Column("change", sa.Integer(), nullable=True),
    )
    op.create_table(
        "listed",
        _of_project(),
        sa.Column("item", sa.Integer(), primary_key=True),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.Column("answer", sa.Integer(), nullable=True),
        sa.Column("spans", _JSON, nullable=False),
        sa.Column("asked", _JSON, nullable=True),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("comments", sa.Text(), nullable=False),
        sa.Column("folded_comments", sa.Text(), nullable=False),
        sa.Column("is_settled", sa.Boolean(), nullable=False),
        sa.Column("is_audit", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_listed_rows", "listed", ["project_id", "row"])
    op.create_table(
        "mentions",
        _of_project(),
        sa.Column("item", sa.Integer(), primary_key=True),
        sa.Column("start", sa.Integer(), primary_key=True),
        sa.Column("end", sa.Integer(), primary_key=True),
        sa.Column("type_id", sa.Integer(), primary_key=True),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute("CREATE VIRTUAL TABLE word_index USING fts5(words, size UNINDEXED, tokenize=ascii, detail=none)")
    else:
        op.execute("CREATE TABLE word_index (rowid bigint PRIMARY KEY, words tsvector, size integer)")
        op.execute("ALTER TABLE word_index ALTER words SET STORAGE MAIN")
        op.execute("CREATE INDEX ix_word_index ON word_index USING gin (words)")


def _of_project() -> sa.Column:
    return sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True)
