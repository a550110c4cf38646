"""Brings a database up to this release's schema."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from db.errors import SetupError

_SETUP_LOCK = 0x45454D


def upgrade(connection: Connection, to: str | None = None) -> None:
    if connection.dialect.name == "postgresql":
        # Processes that start together take turns, until this transaction ends.
        connection.execute(select(func.pg_advisory_xact_lock(_SETUP_LOCK)))
    try:
        command.upgrade(_config(connection), to or "head")
    except CommandError as error:
        raise unknown(str(error)) from None


def unknown(detail: str) -> SetupError:
    return SetupError(
        f"The database at EEM_DATABASE_URL belongs to a newer EEM or another program ({detail})."
        " Upgrade EEM, or choose another database."
    )


def revisions() -> list[str]:
    """Those that this release knows, newest first."""
    return [each.revision for each in ScriptDirectory.from_config(_config()).walk_revisions()]


def revision(connection: Connection) -> str | None:
    """None for an empty database."""
    return next(iter(MigrationContext.configure(connection).get_current_heads()), None)


def _config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config
