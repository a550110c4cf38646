from importlib.resources import files

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import text

from bot.platforms.base import Community, Migration, Place
from db import keyring, provenance, ratings, tables, versions
from db.connection import create_engine
from db.database import Database
from db.errors import VersionError
from tests.conftest import SECRET
from tests.harness import BOB, ELSEWHERE, GROUP, SERVER
from tests.learning.records import add_version


async def statuses(world) -> dict[str, str]:
    async with world.database.transaction() as tx:
        return {v.name: v.status + "!" * v.withdrawn for v in await versions.latest(tx)}


async def test_a_database_from_before_learning_opens_with_its_turns(database_url):
    def first_release(connection):
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(files("migrations")))
        command.upgrade(config, "0001")

    engine = create_engine(database_url)
    async with engine.begin() as connection:
        await connection.run_sync(first_release)
        await keyring.unlock(connection, lambda _: SECRET, None)
        for statement in (
            "INSERT INTO communities (id, key, platform, paused, enabled) "
            "VALUES (1, 'k', 'telegram', false, true)",
            "INSERT INTO turns (community_id, member, thread, message_key, at, expires_at, "
            "keeps_text, positivity, awaits_reaction, in_context, reported) VALUES (1, 'm', 't', "
            "'k', '2027-01-01 00:00:00', '2027-06-01 00:00:00', true, 0.25, true, true, false)",
        ):
            await connection.execute(text(statement))
    await engine.dispose()
    database = await Database.open(database_url, lambda _: SECRET)
    async with database.transaction() as tx:
        [turn] = await tx.execute(tables.turns.select())
        assert (turn.positivity, turn.propensity, turn.control) == (0.25, None, None)
        assert await versions.active(tx) is None
    await database.close()


async def test_rolling_back_walks_down_to_the_base(world):
    for _ in range(2):
        await add_version(world.database, world.now, promote=True)
    async with world.database.transaction() as tx:
        assert await versions.weights(tx, await versions.active(tx)) == b"purple weights"
        assert [await versions.rollback(tx), await versions.rollback(tx)] == ["v1", "base"]
        with pytest.raises(VersionError, match="nothing to roll back"):
            await versions.rollback(tx)
    assert b"purple" not in (await world.rows(tables.version_weights))[0].weights


async def test_what_cannot_be_promoted(opted):
    await add_version(opted.database, opted.now)
    await opted.command("/forget")
    await add_version(opted.database, opted.now, passed=False)
    async with opted.database.transaction() as tx:
        for name, why in [
            ("v1", "withdrawn"),
            ("v2", "failed"),
            ("v3", "no version"),
            ("9" * 30, "no"),
        ]:
            with pytest.raises(VersionError, match=why):
                await versions.promote(tx, name, opted.now, force=name == "v1")
        await versions.promote(tx, "2", opted.now, force=True)
    assert await statuses(opted) == {"v1": "waiting!", "v2": "active"}


async def test_only_a_withdrawal_of_data_that_it_holds_marks_a_version(world):
    await world.restart(discord_training_permitted=True)
    await world.command("/optin")
    await add_version(world.database, world.now)
    await world.command("/optin", place=SERVER)
    await add_version(world.database, world.now)
    await world.command("/optout", place=ELSEWHERE)
    await world.command("/forget", BOB)
    async with world.database.transaction() as tx:
        await provenance.withdraw_unpermitted(tx, ["telegram"])
    assert await statuses(world) == {"v1": "waiting", "v2": "waiting!"}


async def test_a_version_follows_its_members_to_a_groups_new_id(opted):
    moved = Place(Community("telegram", -1005550001111))
    await opted.command("/optin", 77, moved)
    await add_version(opted.database, opted.now)
    await opted.core.on_migration(Migration(GROUP, moved.community))
    await opted.command("/optout", 77, moved)
    assert await statuses(opted) == {"v1": "waiting!"}


async def test_pruning_keeps_the_way_back_and_the_newest(world):
    for promote in [True] * 2 + [False] * 7:
        await add_version(world.database, world.now, promote=promote)
    async with world.database.transaction() as tx:
        await versions.prune(tx)
    kept = [row.version_id for row in await world.rows(tables.version_weights)]
    assert kept == [1, 2, 6, 7, 8, 9]


async def test_a_rating_is_changed_in_place_and_goes_with_its_rater(opted):
    await opted.say("hello")
    bob = opted.database.vault.digest("member", "telegram", BOB)
    async with opted.database.transaction() as tx:
        for turn_id, score in [(1, 0), (1, 2), (99, 1)]:
            await ratings.rate(tx, turn_id, bob, score, score, opted.now)
    await opted.command("/optout", BOB, ELSEWHERE)
    assert [row.content for row in await opted.rows(tables.reply_ratings)] == [2]
    await opted.command("/optout", BOB)
    assert await opted.rows(tables.reply_ratings) == []
