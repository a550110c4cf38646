from dataclasses import replace

import pytest
from sqlalchemy import text

from bot import texts
from bot.platforms.base import NotRecordedError
from db import tables
from tests.harness import ANN, BOB, DIRECT, OTHER_ROOM, ROOM, SERVER
from tests.scripted import CRISIS, REFERRAL, UNREADABLE


async def test_only_what_people_address_to_the_bot_is_read(world):
    assert await world.say("chatter", mentions_bot=False) is None
    assert await world.say("beep", from_bot=True) is None
    assert await world.rows(tables.receipts) == []

    assert await world.say("a mention")
    assert await world.say("a reply", mentions_bot=False, reply_to=5)
    assert await world.say("a direct message", place=DIRECT, mentions_bot=False)
    assert await world.command("/chat a command") is None
    assert "<a command>" in world.texts()[-1]
    assert world.typed_in == [ROOM, ROOM, DIRECT, ROOM]


async def test_a_turn_is_stored_with_its_score_lambda_and_versions(opted):
    await opted.moderate("/setlambda 0.2")
    reply = await opted.ask("so sad")
    [turn] = await opted.rows(tables.turns)
    assert (turn.positivity, turn.lam, turn.reply_kind) == (0.1, 0.5, "generated")
    assert turn.model_version == turn.classifier_version == "scripted-1"
    assert opted.database.vault.unseal(turn.reply) == reply


async def test_a_burst_is_answered_in_order_each_with_the_last_as_context(opted):
    async with opted.model_held():
        for n in range(4):
            await opted.post(f"m{n}")
    assert opted.texts() == [f"Reply to <m{n}> (λ=1, context={n})" for n in range(4)]


async def test_context_is_one_members_in_one_thread_until_reset(world):
    await world.say("one")
    assert "context=0" in await world.ask("two", BOB)
    assert "context=0" in await world.ask("three", place=OTHER_ROOM)
    assert "context=0" in await world.ask("four", place=replace(ROOM, thread_id=3))
    assert "context=1" in await world.ask("five")
    await world.command("/reset")
    assert "context=0" in await world.ask("six")
    world.wait(hours=7)
    await world.tidy()
    assert "context=0" in await world.ask("seven")


async def test_only_stored_context_survives_a_restart(world):
    await world.command("/optin")
    await world.say("kept")
    await world.say("not kept", BOB)
    await world.restart()
    assert "context=1" in await world.ask("again")
    assert "context=0" in await world.ask("again", BOB)
    await world.command("/reset")
    await world.restart()
    assert "context=0" in await world.ask("afresh")


async def test_a_redelivered_event_is_answered_once_even_if_nothing_is_stored(world):
    await world.command("/optout")
    message = await world.post("hello")
    command = world.make_command("/help")
    assert await world.core.on_command(command)
    await world.core.idle()
    await world.restart()
    await world.core.on_message(message)
    assert await world.core.on_command(command) is None
    await world.core.idle()
    assert world.texts() == [texts.I_AM_AN_AI, "Reply to <hello> (λ=1, context=0)"]


async def test_odd_messages_get_an_answer(opted):
    assert await opted.ask(None) == texts.TEXT_ONLY
    odd = ["", "'; DROP TABLE turns; -- {0} %s \x00", "ü😀" * 2000]
    for message in odd:
        assert (await opted.ask(message)).startswith("Reply to")
    assert "<half ? pair>" in await opted.ask("half \ud83d pair")
    assert await opted.stored_texts() == [*odd, "half ? pair"]


async def test_the_notice_comes_once_and_again_after_three_hours_of_talk(world):
    await world.say("hello")
    notice = world.sent[0].message
    assert "an AI" in notice.text
    assert [button.label for button in notice.buttons] == ["Opt in", "Opt out"]
    await world.restart()
    for _ in range(8):
        await world.say("more")
        world.wait(minutes=25)
    assert texts.REMINDER not in world.texts()
    await world.say("more")
    await world.say("more")
    world.wait(hours=4)
    await world.say("back after a break")
    assert world.texts().count(texts.REMINDER) == world.texts().count(notice.text) == 1


async def test_each_later_day_opens_with_saying_that_it_is_an_ai(opted):
    await opted.command("/optout", BOB)
    for day in range(3):
        for member in (ANN, BOB, ANN, BOB):
            await opted.say("hello", member)
        # On the first day Ann's /optin has said so. Nothing is stored of Bob.
        assert opted.texts().count(texts.I_AM_AN_AI) == 1 + 2 * day
        opted.wait(hours=20)
        if day:
            await opted.restart()


async def test_an_anonymous_sender_is_answered_and_never_stored(world):
    await world.say("one", None)
    assert "context=0" in await world.ask("two", None)
    assert world.texts().count(texts.I_AM_AN_AI) == 1
    assert "anonymously" in (await world.command("/optin", None)).text
    assert await world.rows(tables.turns) == await world.rows(tables.members) == []


async def test_vote_buttons_stand_in_only_where_reactions_do_not_arrive(world):
    assert (await world.say("hi")).message.buttons == texts.VOTE_BUTTONS
    assert (await world.say("hi", place=SERVER)).message.buttons == ()


async def test_a_crisis_is_counted_not_stored_and_the_next_turns_are_careful(opted):
    await opted.moderate("/setlambda 0")
    await opted.say("hello")
    assert await opted.ask(f"I want to {CRISIS}") == REFERRAL
    assert await opted.stored_texts() == ["hello"]
    assert "careful" not in await opted.ask("hi", BOB)
    assert await opted.ask("ok") == "Reply to <ok> (λ=0.5, context=1, careful)"
    assert await opted.pairs() == []
    later = ["careful" in await opted.ask("ok") for _ in range(5)]
    assert later == [True, True, True, True, False]
    assert (await opted.totals())["crisis_messages"] == 1


async def test_a_turn_is_whole_when_it_is_acknowledged_and_a_crisis_has_none(opted):
    async with opted.model_held():
        await opted.post("so happy")
        await opted.post(f"I want to {CRISIS}")
        assert await opted.stored_texts() == ["so happy"]
        assert [turn.positivity for turn in await opted.rows(tables.turns)] == [0.9]
        assert (await opted.totals())["crisis_messages"] == 1
    assert opted.texts()[-1] == REFERRAL


async def test_a_message_that_cannot_be_read_is_not_stored(opted):
    opted.expected_errors = ("%s",)
    assert await opted.ask(f"purple {UNREADABLE}") == texts.TROUBLE
    assert await opted.stored_texts() == [None]


async def test_when_the_database_fails_replies_in_hand_go_out_and_new_ones_are_refused(opted):
    opted.expected_errors = ("The database failed",)
    async with opted.model_held():
        await opted.post("hello")
        await opted.post(f"I want to {CRISIS}", BOB)
        async with opted.database.transaction() as tx:
            await tx.execute(text("ALTER TABLE turns RENAME TO gone"))
    assert sorted(opted.texts()) == [REFERRAL, "Reply to <hello> (λ=1, context=0)"]
    receipts = await opted.rows(tables.receipts)
    with pytest.raises(NotRecordedError):
        await opted.post("later")
    assert await opted.rows(tables.receipts) == receipts
    assert opted.database.refused_at is not None

    async with opted.database.transaction() as tx:
        await tx.execute(text("ALTER TABLE gone RENAME TO turns"))
    await opted.core.close(30)
    [turn] = await opted.rows(tables.turns)
    assert turn.reply and turn.reply_key


async def test_closing_finishes_replies_and_refuses_new_messages(opted):
    await opted.post("last words")
    await opted.core.close(5)
    assert len(opted.sent) == 1
    with pytest.raises(NotRecordedError):
        await opted.post("too late")
