"""Final models as numbered versions, the names of their wheels, and the people of a restored backup."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("models", sa.Column("version", sa.Integer(), nullable=True))
    op.add_column("models", sa.Column("encoder", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("models", sa.Column("is_from_backup", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("trainings", sa.Column("encoder", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("projects", sa.Column("last_model_version", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("projects", sa.Column("package", sa.Text(), nullable=True))
    op.add_column("projects", sa.Column("restored_at", sa.Integer(), nullable=True))
    op.add_column("projects", sa.Column("former_members", sa.JSON(none_as_null=True), nullable=True))
    op.create_index("ix_projects_package", "projects", ["package"], unique=True)
