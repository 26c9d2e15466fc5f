"""Alembic's entry point. `Site.open` gives it a connection, whose transaction holds the whole upgrade."""

from alembic import context

from alner.server.store.tables import Table

context.configure(context.config.attributes["connection"], target_metadata=Table.metadata, render_as_batch=True)
context.run_migrations()
