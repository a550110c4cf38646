import random
from datetime import timedelta

import pytest

from bot import texts
from bot.learning import lift
from bot.platforms.base import Reaction
from db import tables
from db.trial import Tally
from db.vault import Vault
from engine.decoding.chooser import Draft
from engine.decoding.exploration import pick
from engine.decoding.judge import Verdict
from tests.harness import BOB, ELSEWHERE, GROUP, SERVER
from tests.scripted import CRISIS


@pytest.fixture
async def trial(world):
    """Half of all conversations are controls, and the same ones in every run."""
    world.database.vault = Vault(bytes(32), bytes(32))
    await world.restart(control_share=0.5, chat_rate=1000)
    return world


def test_a_runner_up_is_safe_and_its_propensity_is_how_often_it_is_sent():
    fine = Verdict(unsafe=0.0, fit=0.9, reaction=0.9)
    offered = {
        Draft("best", -0.5, True): fine,
        Draft("second", -0.6, True): fine,
        Draft("third", -0.7, True): fine,
        Draft("unsafe", -0.4, True): Verdict(0.9, 0.9, 0.9),
        Draft("beside the point", -0.6, True): Verdict(0.0, 0.2, 0.9),
        Draft("garbled", -3.0, True): fine,
    }
    dice = random.Random(0)
    picks = [pick([*offered], [*offered.values()], 1, 0.3, dice) for _ in range(4000)]
    assert {p.draft.text for p in picks} == {"best", "second", "third"}
    for each in set(picks):
        pair = [p for p in picks if {p.draft.text, p.rival} == {each.draft.text, each.rival}]
        assert picks.count(each) / len(pair) == pytest.approx(each.propensity, abs=0.03)
    assert pick([*offered][:1], [fine], 1, 0.3, dice).propensity == 1


async def test_only_those_who_allow_training_are_explored_on(world):
    await world.say("no choice")
    assert texts.TRIALS in world.texts()[0]
    assert texts.TRIALS in (await world.command("/optin")).text
    await world.say("opted in")
    await world.command("/optin", place=SERVER)
    await world.say("on Discord", place=SERVER)
    await world.say(CRISIS)
    await world.say("after a crisis")
    turns = await world.rows(tables.turns)
    assert [turn.propensity for turn in turns] == [1, 0.7, 1, 1]
    assert [bool(turn.rival) for turn in turns] == [False, True, False, False]


async def test_a_control_lasts_the_day_and_spares_anyone_low(trial):
    await trial.command("/optin")
    for _ in range(20):
        trial.wait(days=1)
        assert "λ=1" in await trial.ask("not opted in", BOB)
        if "λ=0.5" in await trial.ask("hello"):
            break
    await trial.restart(control_share=0.5)
    assert "λ=0.5" in await trial.ask("again")
    assert "λ=1" in await trial.ask("so sad")
    await trial.moderate("/setlambda 0.3")
    assert "λ=0.3" in await trial.ask("at the moderators' λ")
    await trial.moderate("/setlambda 1")
    await trial.say(CRISIS)
    assert "λ=1" in await trial.ask("after a crisis")
    turns = await trial.rows(tables.turns)
    assert [turn.control for turn in turns[-6:]] == [None, True, True, None, None, None]


async def test_stats_withholds_then_doubts_then_finds_the_lift(trial):
    async def day(members):
        for member in members:
            for turn in range(4):
                reply = await trial.say("hello", member)
                trial.wait(minutes=31)  # Too late for the next message to be a reaction.
                if turn:
                    emoji = "👍" if "λ=1" in reply.message.text else "🤔"
                    await trial.core.on_reaction(Reaction(GROUP, reply.id, member, emoji))
        await trial.core.idle()

    for member in range(1, 21):
        await trial.command("/optin", member)
    trial.wait(hours=12)
    await day(range(1, 5))
    assert "withheld" in await trial.moderate("/stats")
    await day([5])
    assert "not enough data" in await trial.moderate("/stats")
    await day(range(6, 21))
    answer = await trial.moderate("/stats")
    assert "80 messages from 20 members" in answer
    assert "+0.40 (95% interval +0.40 to +0.40)" in answer
    assert "withheld" in await trial.moderate("/stats", ELSEWHERE)
    assert "moderators" in (await trial.command("/stats")).text
    async with trial.database.transaction() as tx:
        before, during = await lift.over_time(tx, trial.now, 2, timedelta(days=7))
    assert (before.estimate, before.control.no_reaction) == (None, None)
    assert during.control.turns + during.treated.turns == 80
    assert during.control.reactions + during.treated.reactions == 60


def test_the_interval_holds_the_truth_though_members_differ():
    dice, hits = random.Random(0), 0
    for _ in range(500):
        tallies = []
        for member in range(30):
            control, turns = member < 6, dice.randint(5, 60)
            mood = dice.gauss(0.5 if control else 0.6, 0.15) + dice.gauss(0, 0.2 / turns**0.5)
            tallies.append(Tally(member, control, 0.2, turns, turns, mood * turns))
        found = lift.estimate(tallies)
        hits += found.low <= 0.1 <= found.high
    assert 0.93 <= hits / 500 <= 0.995


def test_changing_the_controls_share_in_a_glum_week_makes_no_lift():
    tallies = [
        Tally(member, control, share, turns, turns, turns * mood)
        for member in range(5)
        for share, mood in ((0.1, 0.8), (0.5, 0.3))
        for control, turns in ((True, round(100 * share)), (False, round(100 - 100 * share)))
    ]
    assert lift.estimate(tallies).value == pytest.approx(0)
