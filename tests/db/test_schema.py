import asyncio
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Engine, event, text

from bot.platforms.base import Deletion, Edit, Reaction
from db.database import Database
from db.errors import SetupError
from db.tables import metadata
from tests.conftest import SECRET
from tests.harness import ANN, DIRECT, GROUP, running


async def test_the_migrations_match_the_tables(database):
    async with database.transaction() as tx:
        differences = await tx.connection.run_sync(
            lambda connection: compare_metadata(MigrationContext.configure(connection), metadata)
        )
    assert differences == []


async def test_a_newer_releases_database_is_refused(database, database_url):
    async with database.transaction() as tx:
        await tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer EEM"):
        await Database.open(database_url, lambda _: SECRET)


async def test_two_starts_at_once_agree_on_the_keys(database_url):
    both = await asyncio.gather(*(Database.open(database_url, lambda _: SECRET) for _ in range(2)))
    assert both[0].vault.digest("x") == both[1].vault.digest("x")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_first_start_waits_for_another_writer_but_not_for_ever(database_url, monkeypatch):
    with closing(sqlite3.connect(database_url.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch, pytest.raises(SetupError, match="locked"):
            patch.setattr("db.connection._BUSY_SECONDS", 0.1)
            await Database.open(database_url, lambda _: SECRET)
        asyncio.get_running_loop().call_later(0.3, other.rollback)
        await (await Database.open(database_url, lambda _: SECRET)).close()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_no_query_of_a_conversation_scans_a_table_that_grows_with_messages(database):
    statements = {}

    def collect(connection, cursor, statement, parameters, context, many):
        statements[statement] = parameters

    event.listen(Engine, "before_cursor_execute", collect)
    async with running(database) as world:
        await world.command("/optin")
        first, second = await world.say("a"), await world.say("b")
        await world.core.on_reaction(Reaction(GROUP, first.id, ANN, "👍"))
        await world.core.on_edit(Edit(GROUP, first.reply_to, "c"))
        for line in ("/report", "/reset", "/mydata"):
            await world.command(line, place=DIRECT if line == "/mydata" else first.place)
        await world.core.on_deletion(Deletion(GROUP, (first.id, second.reply_to)))
        await world.tidy()
        await world.command("/optout")
        await world.command("/forget")
    event.remove(Engine, "before_cursor_execute", collect)

    assert len(statements) > 30
    scans = ("SCAN turns", "SCAN triplets", "SCAN receipts")
    async with database.transaction() as tx:
        for statement, parameters in statements.items():
            plan = await tx.connection.exec_driver_sql(
                f"EXPLAIN QUERY PLAN {statement}", parameters
            )
            for step in (row.detail for row in plan if "ix_triplets_unscored" not in row.detail):
                assert not step.startswith(scans), statement
                # A community's turns may be all of them. Only its own row may look them up so.
                if "ix_turns_community_id" in step:
                    assert statement.split()[2] == "communities", statement
