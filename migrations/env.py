"""Run by Alembic, on the connection that `db.schema.upgrade` holds."""

from alembic import context

from db.study_tables import metadata  # With the tables of both modules.

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
