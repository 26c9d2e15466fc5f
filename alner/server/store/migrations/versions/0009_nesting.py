"""Whether an answer could have nested spans, and what hangs on imported spans."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("answers", sa.Column("may_nest", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "attachments",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("change", "document_row", "start", "end")),
        *(sa.Column(name, _JSON, nullable=False) for name in ("spans", "relations")),
    )
    op.create_index("ix_attachments_text", "attachments", ["project_id", "document_row"])
