import re
from dataclasses import replace

from bot import texts
from bot.commands.router import COMMANDS, COMMANDS_A_MINUTE
from bot.commands.tuning import USAGE
from bot.platforms.base import MAX_TEXT_LENGTH, Community, Migration
from db import tables
from tests.harness import ANN, BOB, DIRECT, ELSEWHERE, GROUP, OTHER_ROOM, ROOM
from tests.scripted import CRISIS


def test_commands_keep_to_both_platforms_limits():
    for name, command in COMMANDS.items():
        assert re.fullmatch("[a-z0-9_]{1,32}", name)
        assert 0 < len(command.spec.description) <= 100


async def test_help_lists_every_command_and_unknown_ones_matter_only_in_private(world):
    text = (await world.command("/help")).text
    assert all(f"/{name}" in text for name in COMMANDS)
    assert await world.command("/weather") is None
    assert "/help" in (await world.command("/weather", place=DIRECT)).text


async def test_only_moderators_change_anything(world):
    for name, command in COMMANDS.items():
        if command.spec.moderators_only:
            assert "moderators" in (await world.command(f"/{name} 0.3")).text
    assert await world.rows(tables.communities) == []
    assert "λ is 1 here" in (await world.command("/setlambda")).text


async def test_lambda_is_per_channel_with_a_default_persistent_and_audited(world):
    assert "0.5 or more" not in await world.moderate("/setlambda 80% server")
    assert "0.5 or more" in await world.moderate("/setlambda 0,2", member=None)
    for bad in ("nan", "-1", "2", "server", "0.5 0.6"):
        assert await world.moderate(f"/setlambda {bad}") == USAGE
    await world.restart()
    assert "λ=0.2" in await world.ask("hi", place=replace(ROOM, thread_id=4))
    assert "λ=0.8" in await world.ask("hi", place=OTHER_ROOM)
    assert "λ=1," in await world.ask("hi", place=ELSEWHERE)
    await world.moderate("/setlambda reset")
    assert "λ=0.8" in await world.ask("hi")
    trail = [
        (world.database.vault.unseal(row.value), bool(row.channel), bool(row.member))
        for row in await world.rows(tables.audit)
    ]
    assert trail == [("0.8", False, True), ("0.2", True, False), ("reset", True, True)]


async def test_a_member_sets_lambda_in_their_direct_chat(world):
    await world.command("/setlambda 0", place=DIRECT)
    assert "λ=0," in await world.ask("hi", place=DIRECT)
    assert "groups" in (await world.command("/pause", place=DIRECT)).text


async def test_a_paused_bot_reads_nothing_but_still_takes_commands(world):
    await world.moderate("/pause")
    assert await world.say("hi") is None
    assert (await world.command("/chat hi")).text == texts.SILENCED
    assert await world.rows(tables.turns) == []
    assert "deleted" in (await world.command("/forget")).text
    await world.moderate("/resume")
    assert await world.say("hi")


async def test_moderators_choose_the_channels(world):
    for choice, place, expected in [
        ("off", ROOM, [False, True]),
        ("only", ROOM, [True, False]),
        ("sideways", OTHER_ROOM, [True, False]),
        ("on", OTHER_ROOM, [True, True]),
        ("only", OTHER_ROOM, [False, True]),
        ("all", ROOM, [True, True]),
    ]:
        await world.moderate(f"/channels {choice}", place)
        assert [bool(await world.say("hi", place=p)) for p in (ROOM, OTHER_ROOM)] == expected


async def test_blocked_phrases_reach_the_engine_for_that_community(world):
    await world.moderate("/block Cheer   UP")
    await world.moderate("/block cheer up")
    assert "characters" in await world.moderate("/block " + "x" * 101)
    assert (await world.ask("hi")).endswith("blocked=cheer up)")
    assert "blocked" not in await world.ask("hi", place=ELSEWHERE)
    assert await world.moderate("/unblock CHEER up") == "Unblocked."
    assert "blocked" not in await world.ask("hi")
    for n in range(25):
        await world.moderate(f"/block {n:0>100}")
    assert len(await world.moderate("/block")) == MAX_TEXT_LENGTH


async def test_a_reported_reply_leaves_training_and_is_listed_with_its_version(opted):
    reply = await opted.say("a")
    await opted.say("b")
    assert (await opted.totals())["trainable_triplets"] == 1
    await opted.restart()
    for _ in range(2):
        await opted.command("/report", BOB, reply_to=reply.id)
    assert (await opted.totals())["trainable_triplets"] == 0
    _, line = (await opted.moderate("/reports")).splitlines()
    assert line.endswith(f"model scripted-1, λ 1: {reply.message.text}")
    assert "No reply" in await opted.moderate("/reports", ELSEWHERE)


async def test_a_reply_that_was_not_stored_can_be_reported(world):
    assert "no reply" in (await world.command("/report")).text
    await world.command("/optout")
    reply = await world.ask("a")
    await world.command("/report")
    old = await world.say("b", BOB)
    await world.restart()
    await world.command("/report", reply_to=old.id, reply_to_text="an old reply")
    listed = await world.moderate("/reports")
    assert f"scripted-1, λ 1: {reply}" in listed
    assert "scripted-1, λ 1: an old reply" in listed
    assert [row.member is None for row in await world.rows(tables.reports)] == [True, False]


async def test_no_report_is_kept_of_a_referral_or_a_form(opted):
    referral = await opted.say(CRISIS)
    for message_id, text in ((referral.id, referral.message.text), (404, "Message: Bob's words")):
        answer = await opted.command("/report", reply_to=message_id, reply_to_text=text)
        assert "tell a moderator" in answer.text
    assert await opted.rows(tables.reports) == []


async def test_a_command_flood_is_ignored_but_erasure_never_is(world):
    for _ in range(COMMANDS_A_MINUTE):
        await world.command("/help")
    assert await world.command("/help") is None
    assert await world.command("/forget")


async def test_settings_and_consent_follow_a_group_to_its_new_id(world):
    await world.moderate("/setlambda 0.7")
    await world.command("/optin")
    await world.command("/optout", BOB)
    before = await world.say("before")
    new = replace(ROOM, community=Community("telegram", -1005))
    # The new chat's first messages can come before the news of the move.
    await world.say("early", ANN, new)
    await world.say("early", BOB, new)
    for _ in range(2):
        await world.core.on_migration(Migration(GROUP, new.community))
    # A supergroup numbers its messages afresh.
    assert "λ=0.7" in await world.ask("after", ANN, new, id=before.reply_to)
    await world.say("after", BOB, new)
    assert await world.stored_texts() == ["before", None, "after"]
    assert await world.pairs() == []
    assert (await world.totals())["communities"] == 1
