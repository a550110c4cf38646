import asyncio
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import texts
from bot.commands.router import COMMANDS_A_MINUTE
from bot.conversation.intake import MAX_WAITING
from bot.conversation.limits import RateLimit
from bot.inference.queue import FairQueue
from bot.platforms.base import Edit, NotRecordedError
from db import tables
from tests.harness import ANN, BOB, ELSEWHERE, GROUP, ROOM
from tests.scripted import BATCH, CRISIS, REFERRAL

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def replies(world) -> list[str]:
    return [text for text in world.texts() if text.startswith("Reply to")]


@on_sqlite
async def test_a_flooder_gets_one_notice_and_does_not_use_up_the_chat(opted):
    await opted.restart(member_rate=2, chat_rate=3)
    for _ in range(6):
        await opted.say("spam")
    assert (len(replies(opted)), opted.texts().count(texts.BUSY)) == (2, 1)
    assert await opted.say("hello", BOB)
    assert await opted.say("over the chat's limit", BOB) is None
    assert await opted.say("another chat", BOB, ELSEWHERE)
    opted.wait(seconds=30)
    assert "Reply to" in await opted.ask("later")


@on_sqlite
async def test_a_crisis_gets_its_referral_over_any_limit(opted):
    await opted.restart(member_rate=1)
    await opted.say("one")
    await opted.say("two")
    assert await opted.ask(f"I will {CRISIS}") == REFERRAL
    assert await opted.say(f"I will {CRISIS}") is None
    assert await opted.stored_texts() == ["one", "two"]


@on_sqlite
async def test_a_backlog_gets_one_notice_and_no_stale_replies(opted):
    for _ in range(3):
        await opted.say("anyone?", sent_at=opted.now - timedelta(hours=1))
    assert opted.texts() == [texts.BUSY]
    assert await opted.stored_texts() == ["anyone?"] * 3


@on_sqlite
async def test_of_a_recent_backlog_each_member_gets_one_reply(opted):
    for member in (ANN, BOB) * 3:
        await opted.say("anyone?", member, sent_at=opted.now - timedelta(minutes=3))
    assert (len(replies(opted)), opted.texts().count(texts.BUSY)) == (2, 1)
    assert "Reply to" in await opted.ask("now")


@on_sqlite
async def test_a_reply_that_flood_control_holds_back_is_dropped_but_not_a_referral(
    opted, monkeypatch, caplog
):
    monkeypatch.setattr("bot.conversation.outbox.SEND_SECONDS", 0.01)
    opted.on_send = lambda _: asyncio.sleep(0.2)
    await opted.say("hello")
    await opted.say(CRISIS)
    assert caplog.text.count("held back too long") == 1
    assert [turn.reply_key for turn in await opted.rows(tables.turns)] == [None]


@on_sqlite
async def test_replies_in_one_place_share_a_typing_signal(world):
    async with world.model_held():
        for member in range(1, 6):
            await world.post("hello", member)
    assert world.typed_in == [ROOM]


@on_sqlite
async def test_past_their_ration_a_members_messages_hold_up_nobody_and_are_read_later(opted):
    essay = "word " * 800 + "end"
    await opted.say(essay)
    opted.worker.holds_readings = True
    async with opted.model_held():
        await opted.post(essay)
        await opted.post(f"{essay} {CRISIS}")
        assert await opted.stored_texts() == [essay, None, None]
    assert opted.texts()[-1] == REFERRAL
    assert await opted.pairs() == [(essay, essay)]
    assert await opted.stored_texts() == [essay, essay]
    assert (await opted.totals())["crisis_messages"] == 1


@on_sqlite
async def test_a_message_past_both_its_ration_and_the_rate_is_still_read(opted):
    await opted.restart(member_rate=1)
    essay = "word " * 800 + "end"
    for text in (essay, essay):
        await opted.say(text)
    assert await opted.ask(f"{essay} {CRISIS}") == REFERRAL
    assert await opted.stored_texts() == [essay, essay]
    assert (await opted.totals())["crisis_messages"] == 1


@on_sqlite
async def test_edits_past_their_ration_hold_up_nobody_and_are_read_later_in_order(opted):
    essay = "word " * 800
    first, second = [(await opted.say(text)).reply_to for text in "ab"]
    await opted.core.on_edit(Edit(GROUP, first, essay))
    opted.worker.holds_readings = True
    async with opted.model_held():
        for edit in ((first, essay + CRISIS), (second, essay), (first, "c"), (second, "d")):
            await opted.core.on_edit(Edit(GROUP, *edit))
        assert await opted.stored_texts() == [None, None]
    assert await opted.stored_texts() == ["d"]
    assert (await opted.totals())["crisis_messages"] == 1
    assert "context=1, careful" in await opted.ask("e")


@on_sqlite
async def test_an_edit_in_a_backlog_leaves_the_messages_after_it_read(opted):
    written = opted.now
    opted.wait(hours=1)
    first = await opted.post("a", sent_at=written)
    await opted.core.on_edit(Edit(GROUP, first.id, "b"))
    await opted.say("c", sent_at=written)
    assert await opted.stored_texts() == ["b", "c"]


async def test_past_the_backlog_limit_messages_stay_with_the_platform(opted, monkeypatch):
    monkeypatch.setattr("bot.conversation.core.MAX_BACKLOG", 2)
    async with opted.model_held():
        await opted.post("one")
        await opted.post("two")
        with pytest.raises(NotRecordedError):
            await opted.post("three")
    await opted.say("three")
    assert await opted.stored_texts() == ["one", "two", "three"]


@on_sqlite
async def test_past_their_rate_commands_are_ignored_except_those_that_erase(world):
    answers = [await world.command("/help") for _ in range(COMMANDS_A_MINUTE + 1)]
    assert [answer is None for answer in answers[-2:]] == [False, True]
    assert await world.command("/optout") and await world.command("/forget")


@on_sqlite
async def test_a_reply_that_would_be_late_becomes_a_notice(opted):
    await opted.restart(reply_deadline=0.3)
    async with opted.model_held():
        await opted.post("first")
        await opted.worker.entered.wait()
        await opted.post("second", BOB)
        await asyncio.sleep(0.35)
    assert sorted(opted.texts()) == [texts.BUSY, "Reply to <first> (λ=1, context=0)"]


@on_sqlite
async def test_a_full_queue_makes_room_for_a_quiet_chat_and_batches_eight(world):
    await world.restart(queue_size=10)
    async with world.model_held():
        await world.post("first")
        await world.worker.entered.wait()
        for member in range(1, 15):
            await world.post(f"loud {BATCH}", member)
        await world.post(f"quiet {BATCH}", place=ELSEWHERE)
        await asyncio.sleep(0.01)
    assert Counter(text[10:14] + text[-8:] for text in replies(world)[1:]) == {
        "quiebatch=8)": 1,
        "loudbatch=8)": 7,
        "loudbatch=2)": 2,
    }
    assert world.texts().count(texts.BUSY) == 1


@on_sqlite
async def test_one_member_cannot_pile_up_messages_without_end(opted):
    async with opted.model_held():
        for _ in range(MAX_WAITING + 5):
            await opted.post("spam")
    assert len(await opted.stored_texts()) == MAX_WAITING


@given(st.integers(1, 8), st.lists(st.sampled_from("abc"), max_size=30))
def test_the_queue_is_bounded_loses_nothing_and_serves_chats_in_turn(capacity, chats):
    queue = FairQueue(capacity)
    items = list(zip(chats, range(len(chats)), strict=True))
    refused = [out for item in items if (out := queue.put(item[0], item))]
    taken = [queue.take() for _ in range(len(queue))]
    assert len(taken) == min(capacity, len(items))
    assert sorted(taken + refused) == sorted(items)
    rounds = [[c for c, _ in taken[:n]].count(chat) for n, (chat, _) in enumerate(taken)]
    assert rounds == sorted(rounds)
    assert sorted(taken, key=lambda item: item[0]) == sorted(taken)
    if capacity >= 3:
        assert {chat for chat, _ in taken} == set(chats)


@given(st.integers(1, 20), st.lists(st.integers(0, 20), min_size=1, max_size=80))
def test_a_rate_limit_allows_its_burst_and_no_more_than_its_rate(per_minute, gaps):
    limit, now = RateLimit(per_minute), datetime(2027, 1, 1, tzinfo=UTC)
    allowed = [limit.allow("a", now := now + timedelta(seconds=gap)) for gap in gaps]
    assert all(allowed[:per_minute])
    assert sum(allowed) <= per_minute * (1 + sum(gaps) / 60) + 1e-3
    assert limit.allow("a", now + timedelta(minutes=1))
