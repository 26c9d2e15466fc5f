"""A project's goal with its frozen labels, and a wanted recall for a production model."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.create_table(
        "finishings",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        *(sa.Column(name, _JSON, nullable=True) for name in ("goal", "state", "report", "basis")),
        sa.Column("arrays", sa.LargeBinary(), nullable=True),
        sa.Column("clock", sa.Integer(), nullable=True),
    )
    op.add_column("final_fits", sa.Column("wanted", _JSON, nullable=True))
