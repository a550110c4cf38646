"""Brings a database up to this release's schema."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from db.errors import SetupError

_SETUP_LOCK = 0x45454D


def upgrade(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        # Processes that start together take turns, until this transaction ends.
        connection.execute(select(func.pg_advisory_xact_lock(_SETUP_LOCK)))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise SetupError(
            f"The database at EEM_DATABASE_URL belongs to a newer EEM or another program ({error})."
            " Upgrade EEM, or choose another database."
        ) from None
