"""Alembic's entry point. `Site.open` gives it a connection, whose transaction holds the whole upgrade.

A migration changes tables only. What follows from the answers is derived afterwards, by the code that always derives
it, which needs the tables as they are now.
"""

from alembic import context
from sqlalchemy import select
from sqlalchemy.orm import Session

from alner.server.store.tables import Project, Table

connection = context.config.attributes["connection"]
context.configure(connection, target_metadata=Table.metadata, render_as_batch=True)
found = context.get_context().get_current_revision()
context.run_migrations()

if found and context.get_context().get_current_revision() != found:
    from alner.server.projects import upgrading

    with Session(connection) as db:
        for project in db.scalars(select(Project).where(Project.state != "building").order_by(Project.id)).all():
            if found == "0001":
                upgrading.from_first_release(db, project)
            upgrading.number_final_models(db, project)
