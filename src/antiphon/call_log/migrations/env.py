"""Alembic runs this, on the connection that `Database` gives it."""

from alembic import context

connection = context.config.attributes["connection"]
context.configure(connection, version_table="call_log_version")
context.run_migrations()
