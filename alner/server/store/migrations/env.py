"""Alembic's entry point. `Site.open` gives it a connection, whose transaction holds the whole upgrade.

A migration changes tables only. Rows are converted afterwards, by the code that also converts an earlier release's
backups, which needs the tables as they are now.
"""

from alembic import context
from sqlalchemy.orm import Session

from alner.server.store.tables import Table

connection = context.config.attributes["connection"]
context.configure(connection, target_metadata=Table.metadata, render_as_batch=True)
found = context.get_context().get_current_revision()
context.run_migrations()

if (found or "") < "0007" <= (context.get_context().get_current_revision() or ""):
    from alner.server.store.migrations import databases

    with Session(connection) as db:
        databases.convert_projects(db, is_first_release=found == "0001")
