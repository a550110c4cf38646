"""An older backup brings back nothing that a member has withdrawn."""

from pathlib import Path

import pytest

from bot.operations.backups import back_up, restore
from bot.platforms.base import Community, Migration, Place
from bot.storage import open_database
from db import ballots, erasure_requests, sharing, studies, tables, versions
from tests.db.lived_in import CY, DI, contents, live_in
from tests.db.test_released import RELEASES
from tests.harness import ANN, BOB, ELSEWHERE, GROUP, World, running
from tests.learning.records import add_version
from tests.operations.conftest import settings_for, sqlite_only
from tests.studies.making import make, warm_and_flat

BACKUP = Path("old.backup")


async def go_back(world: World, settings):
    await world.database.close()
    return await restore(settings, BACKUP, world.now)


async def traces(world: World, member_id: int) -> set[str]:
    """The tables that hold the member's hash, whole or within a value."""
    member = world.database.vault.digest("member", "telegram", member_id)
    return {
        name
        for name, rows in (await contents(world.database)).items()
        if any(isinstance(v, bytes) and member in v for row in rows for v in row.values())
    }


async def test_a_forgotten_member_and_their_versions_stay_gone(world, settings):
    await live_in(world)
    await back_up(settings, BACKUP)
    bobs = await traces(world, BOB)
    await world.command("/optout", place=ELSEWHERE)
    await world.command("/forget")
    assert await traces(world, ANN) == {"opt_outs"}
    for _ in range(2):  # What the first restore knew, the second must too.
        done = await go_back(world, settings)
        assert (done.members_erased, done.versions_deleted) == (1, ("v1",))
        assert await traces(world, ANN) == {"opt_outs"}
    kept = {"bob's orange day", "great", "purple on discord", None}
    assert set(await world.stored_texts()) == kept
    # He rated a reply to her, and was in the version.
    assert await traces(world, BOB) == bobs - {"version_members", "reply_ratings"}
    assert await world.rows(tables.version_weights) == []
    async with world.database.transaction() as tx:
        assert await versions.active(tx) is None


@sqlite_only
async def test_an_opt_out_covers_its_chat_even_after_a_new_opt_in(world, settings):
    for place in (ELSEWHERE, Place(GROUP)):
        await world.command("/optin", place=place)
        await world.say(f"in {place.community.id}", place=place)
    await back_up(settings, BACKUP)
    await world.command("/optout")
    await world.command("/optin")
    await world.say("newer")
    await back_up(settings, newer := Path("newer.backup"))
    await go_back(world, settings)
    assert await world.stored_texts() == [f"in {ELSEWHERE.community.id}"]
    await world.database.close()
    assert (await restore(settings, newer, world.now)).members_erased == 0
    assert "newer" in await world.stored_texts()


@sqlite_only
async def test_traces_that_outlast_a_members_row_stay_gone(world, settings):
    await make(world, arms=warm_and_flat(1))
    await world.moderate("/pause", ELSEWHERE, member=1)
    await world.command("/rate", 2, Place(Community("telegram", 2), direct=True))
    await world.say("hello", 3)
    await world.command("/report", 3)
    await back_up(settings, BACKUP)
    world.wait(days=8)
    await world.tidy()
    assert await world.rows(tables.members) == []
    for member in (1, 2, 3):
        await world.command("/forget", member)
    assert (await go_back(world, settings)).members_erased == 3
    assert [await traces(world, member) for member in (1, 2, 3)] == [set()] * 3


@sqlite_only
async def test_an_erasure_follows_a_group_to_its_new_id(world, settings):
    await world.command("/optin")
    await world.say("hello")
    await back_up(settings, BACKUP)
    await world.command("/optin", place=ELSEWHERE)
    await world.core.on_migration(Migration(GROUP, ELSEWHERE.community))
    await world.command("/forget", place=ELSEWHERE)
    await go_back(world, settings)
    assert await traces(world, ANN) == set()


@sqlite_only
async def test_an_untainted_version_serves_and_ended_sharing_stays_ended(world, settings):
    await add_version(world.database, world.now, promote=True)
    world.wait(seconds=1)
    await live_in(world)
    await back_up(settings, BACKUP)
    await world.command("/optin")
    await world.command("/forget", BOB)
    assert (await go_back(world, settings)).versions_deleted == ("v2",)
    async with world.database.transaction() as tx:
        assert (await versions.active(tx)).name == "v1"
        assert await ballots.every(tx, await studies.find(tx, "live")) == []
    assert "to no rater" in (await world.command("/privacy")).text


async def test_an_undo_keeps_the_choices_made_since_the_backup(world, settings):
    await world.command("/optin")
    await world.say("hello", BOB)
    await back_up(settings, BACKUP)
    world.wait(minutes=1)
    for member in (ANN, BOB):
        await world.command("/optin share", member)
    chosen = await world.rows(tables.members)
    replaced = (await go_back(world, settings)).replaced
    await world.database.close()
    await restore(settings, Path(replaced), world.now)
    assert set(await world.rows(tables.members)) == set(chosen)


async def undo(world: World, settings, done):
    await world.database.close()
    return await restore(settings, Path(done.replaced), world.now)


@pytest.mark.parametrize("opts_out_again", [False, True])
async def test_an_undo_keeps_the_later_of_an_opt_out_and_an_opt_in(world, settings, opts_out_again):
    await world.command("/optout")
    await back_up(settings, BACKUP)
    world.wait(minutes=1)
    await world.command("/optin")
    await world.say("kept")
    done = await go_back(world, settings)
    world.wait(minutes=1)
    if opts_out_again:
        await world.command("/optout")
    assert (await undo(world, settings, done)).members_erased == opts_out_again
    assert await world.stored_texts() == ([] if opts_out_again else ["kept"])
    assert len(await world.rows(tables.opt_outs)) == opts_out_again


async def test_a_forget_that_found_no_row_is_repeated_and_names_nobody(world, settings):
    for member in (ANN, BOB):
        await world.say("hello", member)
    await back_up(settings, BACKUP)
    world.wait(days=8)
    await world.tidy()
    assert await traces(world, ANN) == set()
    for member in (DI, ANN):
        await world.command("/forget", member)
    async with world.database.transaction() as tx:
        assert await erasure_requests.take_over(tx, await erasure_requests.every(tx)) == set()
    await world.command("/optin")
    await world.say("back again")
    first = await go_back(world, settings)
    for done in (first, await go_back(world, settings)):
        assert done.members_erased == 1
        assert await traces(world, ANN) == set()
        assert "turns" in await traces(world, BOB)
    assert (await undo(world, settings, first)).members_erased == 0
    assert await world.stored_texts() == ["back again"]


@sqlite_only
async def test_sharing_that_ended_and_began_again_covers_no_earlier_message(world, settings):
    await live_in(world)
    await back_up(settings, BACKUP)
    for line in ("/optin", "/optin share"):
        world.wait(minutes=1)
        await world.command(line)
    await go_back(world, settings)
    async with world.database.transaction() as tx:
        assert await ballots.every(tx, await studies.find(tx, "live")) == []
        assert await sharing.sample(tx, 5) == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
async def test_a_copy_from_before_an_upgrade_brings_nobody_back(release):
    settings = settings_for("sqlite:///eem.db", secret_key=(release / "secret.key").read_text())
    for path in (BACKUP, Path("eem.db")):
        path.write_bytes((release / "eem.db").read_bytes())
    async with open_database(settings) as database, running(database) as world:
        world.ids = iter(range(10**10, 10**11))
        await world.command("/forget")
        world.wait(days=1)
        await world.command("/optin", CY)
        done = await go_back(world, settings)
        assert await traces(world, ANN) == set()
        assert "turns" in await traces(world, BOB)
        await undo(world, settings, done)
        assert await traces(world, CY) == {"members"}
