import asyncio
import json
from datetime import UTC, datetime, time, timedelta

import pytest

from bot.conversation.identity import Identities
from bot.learning.child import learn_in_child
from bot.learning.export import triplet_records
from bot.learning.job import Retrainer
from bot.learning.nightly import latest_night, retrain_if_due
from bot.learning.serving import Follower
from bot.platforms.base import Reaction
from bot.settings import Settings
from db import ratings, runs, tables, versions
from db.database import Database
from tests.conftest import SECRET
from tests.harness import ANN, BOB, DIRECT, GROUP, ROOM, SERVER
from tests.learning.records import add_feedback
from tests.scripted import BASE, CRASH, FAIL, ScriptedLearner


class Nights:
    """Runs the real job, with the scripted learner in this process."""

    def __init__(self, world) -> None:
        self.world = world
        self.assignments = []
        self.meanwhile = None
        self._follower = Follower(world.database, world.inference)

    async def _compute(self, learner, assignment):
        self.assignments.append(assignment)
        if self.meanwhile:
            await self.meanwhile()
        return learner.learn(assignment)

    def job(self, model=None, compute=None, database=None, **settings) -> Retrainer:
        world, chosen = self.world, Settings(_env_file=None, **settings)
        learner, compute = ScriptedLearner(model), compute or self._compute
        return Retrainer(chosen, database or world.database, learner, lambda: world.now, compute)

    async def run(self, model=None, compute=None, **settings):
        self.world.wait(minutes=1)
        return await self.job(model, compute, **settings).run()

    async def feed(self, **options) -> None:
        self.world.wait(minutes=1)
        await add_feedback(self.world.database, self.world.now, **options)

    async def serving(self) -> str:
        await self._follower.catch_up()
        await self.world.say("which version?", 99)
        return (await self.world.rows(tables.turns))[-1].model_version

    async def stored(self) -> list[int]:
        return [row.version_id for row in await self.world.rows(tables.version_weights)]

    def member(self, part: str) -> int:
        """Someone from the last run's `training` or `held_out`."""
        return int(getattr(self.assignments[-1], part)[0].turns[-1].split()[-1])


@pytest.fixture
async def nights(world):
    nights = Nights(world)
    await nights.feed()
    return nights


async def test_only_a_candidate_that_passes_comes_to_serve(nights):
    assert (await nights.run("worse")).outcome == "rejected"
    assert await nights.serving() == BASE
    assert "0 replies have new reactions" in (await nights.run()).reason
    await nights.feed()
    assert (await nights.run()).outcome == "promoted"
    assert await nights.serving() == "v3"
    await nights.feed()
    run = await nights.run(retrain_needs_approval=True)
    assert (run.outcome, await nights.serving()) == ("waiting", "v3")
    first, _, last = nights.assignments
    assert (first.active, last.active.version) == (None, "v3")
    assert len(last.training) + len(last.held_out) == 8 * 36
    assert not {f.member for f in last.training} & {f.member for f in last.held_out}


async def test_forget_rebuilds_against_the_base_and_deletes_what_held_the_member(nights):
    await nights.run()
    await nights.world.command("/forget", nights.member("held_out"))
    assert (await nights.run()).outcome == "skipped"
    gone = nights.member("training")
    await nights.world.command("/forget", gone)
    run = await nights.run()
    assert (run.outcome, await nights.serving(), await nights.stored()) == ("promoted", "v3", [3])
    assert nights.assignments[-1].active is None
    assert not any(f.turns[-1].endswith(str(gone)) for f in nights.assignments[-1].training)

    for member in range(1, 9):
        await nights.world.command("/optout", member)
    assert "Deleted v3" in (await nights.run()).reason
    assert (await nights.serving(), await nights.stored()) == (BASE, [])


async def test_a_withdrawal_during_training_drops_the_candidate(nights):
    nights.meanwhile = lambda: nights.world.command("/forget", nights.member("training"))
    assert (await nights.run()).outcome == "interrupted"
    assert await nights.stored() == []
    nights.meanwhile = None
    assert (await nights.run()).outcome == "promoted"


async def test_a_rebuild_that_a_second_withdrawal_spoils_is_done_again(nights):
    await nights.run()
    await nights.world.command("/forget", nights.member("training"))
    nights.meanwhile = lambda: nights.world.command("/forget", nights.member("training"))
    assert ((await nights.run()).outcome, await nights.stored()) == ("interrupted", [])
    nights.meanwhile = None
    assert ((await nights.run()).outcome, await nights.serving()) == ("promoted", "v3")
    assert (await nights.run()).outcome == "skipped"


@pytest.mark.parametrize("how", ["/forget", "/optout"])
@pytest.mark.parametrize("during_training", [False, True])
async def test_a_rater_who_never_opted_in_can_leave_the_model(nights, how, during_training):
    world = nights.world
    rater = Identities(world.database.vault).sender(ROOM, ANN).member
    turns = await world.rows(tables.turns)
    async with world.database.transaction() as tx:
        for turn in turns:
            await ratings.rate(tx, turn.id, rater, 0, 0, world.now)
    if during_training:
        nights.meanwhile = lambda: world.command(how)
        assert (await nights.run()).outcome == "interrupted"
        nights.meanwhile = None
    else:
        await nights.run()
        assert ((await nights.run()).outcome, await nights.stored()) == ("skipped", [1])
        hers = json.loads((await world.command("/mydata", ANN, DIRECT)).attachment.content)
        assert hers["model_versions_trained_on_your_ratings"] == [{"version_id": 1}]
        await world.command(how)
    run = await nights.run()
    assert (run.outcome, await nights.stored()) == ("promoted", [run.id])
    assert [{f.reward for f in a.training} for a in nights.assignments] == [{0.45, 0.9}, {0.9}]


async def test_a_rollback_during_training_is_not_overruled(nights):
    async def roll_back():
        async with nights.world.database.transaction() as tx:
            await versions.rollback(tx)

    await nights.run()
    await nights.feed()
    nights.meanwhile = roll_back
    assert ((await nights.run()).outcome, await nights.serving()) == ("waiting", BASE)


async def test_a_new_base_model_is_rebuilt_on_once(nights):
    await nights.run()
    assert (await nights.run("upgraded", retrain_needs_approval=True)).outcome == "waiting"
    assert nights.assignments[-1].active is None
    assert (await nights.run("upgraded")).outcome == "skipped"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_failure_leaves_the_model_but_cannot_keep_a_member_in_it(nights, capfd):
    await nights.run()
    await nights.world.command("/forget", nights.member("training"))
    run = await nights.run(CRASH, learn_in_child)
    assert (run.outcome, await nights.serving()) == ("failed", "v1")
    run = await nights.run(FAIL, learn_in_child)
    assert "ValueError" in run.reason
    assert "purple" not in run.reason + capfd.readouterr().err
    assert (await nights.serving(), await nights.stored()) == (BASE, [])


async def test_discord_trains_only_while_it_is_permitted(world):
    nights = Nights(world)
    await nights.feed(place=SERVER)
    assert "Discord triplets wait for EEM_DISCORD_TRAINING" in (await nights.run()).reason
    assert (await nights.run(discord_training_permitted=True)).outcome == "promoted"
    assert "Deleted v2" in (await nights.run()).reason


async def test_a_night_runs_once_among_processes_and_a_lapsed_lease_is_taken(nights, database_url):
    world, other = nights.world, await Database.open(database_url, lambda _: SECRET)
    async with world.database.transaction() as tx:
        await runs.start(tx, world.now.date(), "another host", 1, world.now)
    assert await nights.run() is None
    world.wait(minutes=5)
    for _ in range(2):
        await asyncio.gather(*(retrain_if_due(nights.job(database=d)) for d in (None, other)))
    await other.close()
    outcomes = [run.outcome for run in await world.rows(tables.retrain_runs)]
    assert outcomes == ["interrupted", "promoted"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_once_a_night_across_clock_changes_and_downtime(world):
    job = Nights(world).job(retrain_at="02:30", retrain_zone="Europe/Berlin")
    for start in (datetime(2027, 3, 27, 23, tzinfo=UTC), datetime(2027, 10, 30, 23, tzinfo=UTC)):
        for quarter in range(20):
            world.now = start + timedelta(minutes=15 * quarter)
            await retrain_if_due(job)
    started = [f"{run.started_at:%m-%d %H:%M}" for run in await world.rows(tables.retrain_runs)]
    assert started == ["03-27 23:00", "03-28 01:00", "10-30 23:00", "10-31 00:30"]
    assert latest_night(world.now, time(20), "America/New_York").day == 30


async def test_what_is_learned_from_and_exported(nights):
    world = nights.world
    await world.command("/optin")
    await world.say("unanswered, from someone who chose nothing", BOB)
    await world.say("mail me at ann@example.org")
    reply = await world.say("thanks")
    for emoji in "👍👎":
        await world.core.on_reaction(Reaction(GROUP, reply.id, ANN, emoji))
    world.wait(hours=7)
    await world.say("only rated")
    world.wait(hours=1)
    await world.say("rated without the turn before")
    turns = await world.rows(tables.turns)
    async with world.database.transaction() as tx:
        for turn in turns[-3:]:
            await ratings.rate(tx, turn.id, b"a rater", 2, 1, world.now)
    world.wait(hours=1)
    reply = await world.say("reported")
    await world.core.on_reaction(Reaction(GROUP, reply.id, ANN, "👍"))
    await world.command("/report")

    await nights.run()
    given = [*nights.assignments[0].training, *nights.assignments[0].held_out]
    rewards = {f.turns[-1]: f.reward for f in given if "purple" not in f.turns[-1]}
    assert rewards == {"mail me at ann@example.org": 0.9, "thanks": 0.5, "only rated": 0.75}
    exported = [record async for record in triplet_records(world.database, ["telegram"])]
    assert len(exported) == (await world.totals())["trainable_triplets"]
    assert [(r["u1"], r["u2"], r["context"][:1]) for r in exported[:3]] == [
        ("thanks", "👍", ["mail me at [email]"]),
        ("thanks", "👎", ["mail me at [email]"]),
        ("mail me at [email]", "thanks", []),
    ]
