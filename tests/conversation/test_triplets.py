import asyncio
import random

from bot import texts
from bot.platforms.base import Deletion, Edit, Reaction
from db import tables, turns
from db.errors import UnavailableError
from tests.harness import ANN, BOB, GROUP, OTHER_ROOM
from tests.scripted import CRISIS, REFERRAL


async def scores(world) -> list[tuple[str, float]]:
    await world.core.idle()
    return [(row.source, row.positivity) for row in await world.rows(tables.triplets)]


async def test_the_next_message_within_half_an_hour_is_the_reaction(opted):
    await opted.say("a")
    opted.wait(minutes=30)
    await opted.restart()
    await opted.say("thanks")
    opted.wait(minutes=31)
    await opted.say("c")
    assert await opted.pairs() == [("a", "thanks")]
    assert await scores(opted) == [("text", 0.9)]


async def test_an_explicit_reply_pairs_with_that_message_if_it_was_to_them(opted):
    first = await opted.say("a")
    await opted.say("b")
    opted.wait(hours=2)
    await opted.say("about a", reply_to=first.id)
    await opted.say("bob")
    await opted.say("bob's own", BOB)
    await opted.say("butting in", BOB, reply_to=first.id)
    assert await opted.pairs() == [("a", "b"), ("a", "about a"), ("about a", "bob")]


async def test_messages_written_before_the_reply_came_are_no_reaction_to_it(opted):
    await opted.say("a")
    async with opted.model_held():
        for text in ("b", "c", "d"):
            await opted.post(text)
    await opted.say("e")
    assert await opted.pairs() == [("a", "b"), ("d", "e")]


async def test_a_reply_that_may_not_have_arrived_is_neither_resent_nor_paired(opted):
    opted.sends_fail = True
    await opted.say("a")
    opted.sends_fail = False
    await opted.say("b")
    assert len(opted.sent) == 2
    assert await opted.pairs() == []


async def test_a_reply_lost_in_a_crash_or_a_sticker_breaks_the_chain(opted):
    await opted.say("a")
    async with opted.model_held():
        lost = await opted.post("lost")
        await opted.restart()
    await opted.core.on_message(lost)
    await opted.say("b")
    await opted.say(None)
    await opted.say("c")
    assert await opted.pairs() == []
    assert await opted.stored_texts() == ["a", "lost", "b", "c"]


async def test_a_reply_stored_late_lets_no_message_take_anothers_place(opted, monkeypatch):
    opted.expected_errors = ("The database failed",)
    set_delivered = turns.set_delivered

    async def fail_once(*_):
        monkeypatch.setattr(turns, "set_delivered", set_delivered)
        raise UnavailableError("disk full")

    async def interfere(sent):
        if "<a>" in sent.message.text:
            await opted.post("first after the reply")
            await opted.post("second")
        elif "<b>" in sent.message.text:
            monkeypatch.setattr(turns, "set_delivered", fail_once)
        elif "<first" in sent.message.text:
            await opted.core._services.overdue.idle()

    opted.on_send = interfere
    async with opted.model_held():
        await opted.post("a")
        await opted.post("b")
    assert len(opted.sent) == 4
    assert ("a", "second") not in await opted.pairs()


async def test_random_interleavings_give_exactly_the_true_triplets(opted):
    """The oracle reads only the chat's visible order: a message right after a reply to them."""
    rng = random.Random(7)
    await opted.restart(member_rate=1000, chat_rate=1000)
    await opted.core.idle()
    posted = []
    for _ in range(15):
        async with opted.model_held():
            for _ in range(rng.randint(1, 4)):
                where = rng.choice([{}, {"place": OTHER_ROOM}])
                posted.append(await opted.post(f"m{len(posted)}", rng.choice([ANN, BOB]), **where))
                await opted.core.on_message(rng.choice(posted))
        if rng.random() < 0.3:
            await opted.restart(member_rate=1000, chat_rate=1000)

    by_id = {message.id: message for message in posted}
    timeline = [(m.id, m, False) for m in posted]
    timeline += [(sent.id, by_id[sent.reply_to], True) for sent in opted.sent]
    expected, answered = [], {}
    for _, message, is_reply in sorted(timeline):
        talk = (message.member_id, message.place)
        if is_reply:
            answered[talk] = message.text
        elif talk in answered:
            expected.append((answered.pop(talk), message.text))
    assert len(opted.sent) == len(posted)
    assert len(expected) > 10
    assert sorted(await opted.pairs()) == sorted(expected)


async def test_the_members_emoji_is_a_reaction_until_it_is_removed(opted):
    reply = await opted.say("a")
    for member in (ANN, ANN, BOB):
        await opted.core.on_reaction(Reaction(GROUP, reply.id, member, "😂"))
    await opted.core.on_reaction(Reaction(GROUP, reply.id, BOB, "😂", added=False))
    assert await scores(opted) == [("emoji", 0.9)]
    assert await opted.pairs() == [("a", "😂")]
    await opted.core.on_reaction(Reaction(GROUP, reply.id, ANN, "😂", added=False))
    assert await scores(opted) == []


async def test_a_reaction_that_overtakes_the_replys_id_still_counts(opted):
    reacting = []

    async def react(sent):
        reaction = Reaction(GROUP, sent.id, ANN, "👍")
        reacting.append(asyncio.create_task(opted.core.on_reaction(reaction)))
        await asyncio.sleep(0.05)

    opted.on_send = react
    await opted.say("a")
    await asyncio.gather(*reacting)
    assert await scores(opted) == [("emoji", 0.9)]


async def test_an_emoji_left_unscored_by_a_crash_is_scored_later(opted):
    reply = await opted.say("a")
    opted.worker.holds_readings = True
    async with opted.model_held():
        await opted.core.on_reaction(Reaction(GROUP, reply.id, ANN, "👎"))
        await opted.worker.entered.wait()
        await opted.restart()
    assert await scores(opted) == [("emoji", None)]
    await opted.tidy()
    assert await scores(opted) == [("emoji", 0.1)]


async def test_a_vote_can_be_changed_but_not_cast_by_another(opted):
    reply = await opted.say("a")
    up, down = (button.action for button in reply.message.buttons)
    assert await opted.press(up, reply.id) == texts.VOTE_COUNTED
    await opted.press(down, reply.id)
    assert await opted.press(up, reply.id, BOB) == texts.VOTE_NOT_COUNTED
    assert await opted.press("eem:nonsense", reply.id) == texts.UNKNOWN_BUTTON
    assert await scores(opted) == [("button", 0.1)]


async def test_an_edit_rescores_without_a_second_reply(opted):
    await opted.say("a")
    second = await opted.say("great")
    await opted.restart()
    await opted.core.on_edit(Edit(GROUP, second.reply_to, "awful"))
    await opted.core.on_edit(Edit(GROUP, 404, "never seen"))
    assert await scores(opted) == [("text", 0.1)]
    assert await opted.pairs() == [("a", "awful")]
    assert len(opted.sent) == 2


async def test_an_edit_during_the_reply_wins(opted):
    async with opted.model_held():
        message = await opted.post("great")
        await opted.worker.entered.wait()
        await opted.core.on_edit(Edit(GROUP, message.id, "awful"))
    assert await opted.stored_texts() == ["awful"]
    assert [row.positivity for row in await opted.rows(tables.turns)] == [0.1]


async def test_an_edit_into_a_crisis_removes_the_turn(opted):
    reply = await opted.say("a")
    await opted.core.on_edit(Edit(GROUP, reply.reply_to, f"I will {CRISIS}"))
    await opted.core.idle()
    assert await opted.stored_texts() == []
    assert "context=0, careful" in await opted.ask("b")


async def test_deletions_delete(opted):
    _, b, c, _ = [await opted.say(text) for text in "abcd"]
    await opted.core.on_deletion(Deletion(GROUP, (b.reply_to, 404)))
    assert await opted.pairs() == [("c", "d")]
    await opted.core.on_deletion(Deletion(GROUP, (c.id,)))
    assert await opted.pairs() == []
    assert await opted.stored_texts() == ["a", "c", "d"]
    assert [row.reply is None for row in await opted.rows(tables.turns)] == [False, True, False]
    assert "context=2" in await opted.ask("e")


async def test_a_message_deleted_in_time_is_not_answered(opted):
    async with opted.model_held():
        message = await opted.post("oops")
        await opted.core.on_deletion(Deletion(GROUP, (message.id,)))
    assert opted.sent == await opted.stored_texts() == []


async def test_a_forwarded_message_is_answered_but_neither_stored_nor_paired(opted):
    await opted.say("a")
    reply = await opted.say("a friend's sad words", forwarded=True)
    assert "a friend's sad words" in reply.message.text
    await opted.core.on_reaction(Reaction(GROUP, reply.id, ANN, "👍"))
    await opted.say("thanks", reply_to=reply.id)
    assert await opted.ask(CRISIS, forwarded=True) == REFERRAL
    assert await opted.stored_texts() == ["a", None, "thanks"]
    bare = (await opted.rows(tables.turns))[1]
    assert (bare.positivity, bare.reply, bare.rival) == (None, None, None)
    assert await opted.pairs() == []
