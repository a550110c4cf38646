"""The Discord adapter alone, under simcord: translation, and faults."""

import asyncio
import itertools

import discord
import pytest
import simcord

from bot.platforms.base import (
    MAX_TEXT_LENGTH,
    Attachment,
    Button,
    Community,
    Deletion,
    DeliveryError,
    Edit,
    Outgoing,
    Place,
)
from bot.platforms.discord import DiscordAdapter, markup
from bot.platforms.discord.outgoing import NOT_RECORDED
from tests.platforms.discord_guild import joined
from tests.platforms.waiting import eventually


@pytest.fixture
def adapter(recorder):
    return DiscordAdapter(recorder, "unused")


@pytest.fixture
async def guild(adapter):
    async with joined(simcord.Env(adapter.client, settle_timeout=30)) as guild:
        yield guild


def place(guild):
    return Place(Community("discord", guild.handle.id), guild.channel.id)


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("*a* _b_ ||c|| `d` ~~e~~", r"\*a\* \_b\_ \|\|c\|\| \`d\` \~\~e\~\~"),
        ("# a\n  - b\n> c - d", "\\# a\n  \\- b\n\\> c - d"),
        ("[a](https://b.org/c_d) <@1>", r"\[a](https://b.org/c_d) \<@1>"),
    ],
)
def test_markup_is_escaped_reversibly(text, escaped):
    assert markup.escape(text) == escaped
    assert markup.unescape(escaped) == text


def test_escaping_never_exceeds_the_limit():
    assert len(markup.escape("_" * MAX_TEXT_LENGTH)) == MAX_TEXT_LENGTH


async def test_a_message_loses_its_ids(recorder, guild):
    text = f"hey {guild.ping} ask {guild.bob.mention} in {guild.channel.mention} <a:wave:12>"
    await guild.ada.send(guild.channel, text)
    await guild.ada.send(guild.channel, guild.ping)
    await guild.ada.send(guild.channel, guild.ping, attachments=[("cat.png", b"x")])
    texts = [event.text for event in recorder.events]
    assert texts == ["hey ask @someone in #channel :wave:", "", None]
    assert all(event.mentions_bot and event.place == place(guild) for event in recorder.events)


async def test_what_arrives_blank_is_not_handed_in(recorder, guild):
    recorder.answer = Outgoing("Help.")
    answer = (await guild.ada.slash(guild.channel, "help")).response
    recorder.events.clear()
    await guild.ada.send(guild.channel, "@everyone hello")
    await guild.ada.send(guild.channel, "thanks", reply_to=answer)
    assert recorder.events == []


async def test_a_thread_missing_from_the_cache_keeps_its_parent(recorder, guild):
    thread = await guild.open_thread()
    guild.env.bot.get_guild(guild.handle.id)._threads.clear()
    await guild.ada.send(thread, f"{guild.ping} hi")
    assert recorder.events[-1].place == Place(place(guild).community, guild.channel.id, thread.id)


async def test_editing_the_mention_away_takes_the_message_back(recorder, guild):
    message = await guild.ada.send(guild.channel, f"{guild.ping} hi")
    await guild.ada.edit(message, f"{guild.ping} hello")
    await guild.ada.edit(message, "never mind")
    where = place(guild).community
    assert recorder.events[1:] == [Edit(where, message.id, "hello"), Deletion(where, (message.id,))]


async def test_a_purge_is_one_deletion(recorder, guild):
    messages = [await guild.ada.send(guild.channel, text) for text in "ab"]
    ids = tuple(message.id for message in messages)
    await guild.env.bot.http.delete_messages(guild.channel.id, list(ids))
    await guild.env.settle()
    assert recorder.events == [Deletion(place(guild).community, ids)]


async def test_custom_emoji_are_left_out(recorder, guild):
    message = await guild.ada.send(guild.channel, "hi")
    await guild.ada.react(message, f"wave:{guild.handle.create_emoji('wave').id}")
    await guild.ada.react(message, "👍")
    await guild.ada.unreact(message, "👍")
    assert [(e.emoji, e.added) for e in recorder.events] == [("👍", True), ("👍", False)]


async def test_commands_are_offered_to_their_audience(guild):
    everyones = {"help", "chat", "why"}
    assert set(guild.ada.available_commands(guild.channel)) == everyones
    assert set(guild.mod.available_commands(guild.channel)) == everyones | {"setlambda", "pause"}
    assert set(guild.ada.user.available_commands()) == everyones | {"setlambda"}


async def test_the_message_menu_passes_on_only_the_bots_messages(recorder, adapter, guild):
    await adapter.send(place(guild), Outgoing("a *star*"))
    own = guild.channel.last_message
    await guild.ada.context_menu(guild.channel, "Explain", own)
    await guild.ada.context_menu(guild.channel, "Explain", await guild.bob.send(guild.channel, "x"))
    assert [(e.name, e.reply_to, e.reply_to_text) for e in recorder.events] == [
        ("why", own.id, "a *star*"),
        ("why", None, None),
    ]


@pytest.mark.parametrize("private", [False, True])
async def test_an_answer_is_as_private_as_the_core_asks(recorder, guild, private):
    recorder.answer = Outgoing("Here.", attachment=Attachment("a.json", b"{}"), private=private)
    answer = (await guild.ada.slash(guild.channel, "help")).response
    assert answer.ephemeral == private
    assert await answer.attachments[0].read() == b"{}"


async def test_a_slow_answer_is_deferred_in_time_and_private(recorder, guild):
    recorder.answer = Outgoing("Here.", private=True)
    recorder.command_seconds = 3.2
    answer = (await guild.ada.slash(guild.channel, "help")).response
    assert (answer.content, answer.ephemeral) == ("Here.", True)


async def test_a_command_runs_even_if_discord_drops_the_interaction(recorder, guild):
    guild.env.inject_error("POST", "/interactions/*", status=404, code=10062)
    result = await guild.ada.slash(guild.channel, "chat", text="hi")
    assert not result.acknowledged
    assert [event.argument for event in recorder.events] == ["hi"]


async def test_events_wait_in_order_while_the_core_is_down(recorder, guild, monkeypatch):
    # simcord cannot advance its clock past a task that waits for a lock.
    monkeypatch.setattr("bot.platforms.discord.client.backoff", lambda *_: itertools.repeat(0))
    recorder.down = True
    for text in ("one", "two"):
        guild.env.backend.create_message(guild.channel.id, guild.ada.id, f"{guild.ping} {text}")
    await eventually(lambda: recorder.refusals)
    recorder.down = False
    await guild.env.settle()
    assert [event.text for event in recorder.events] == ["one", "two"]


async def test_a_command_that_cannot_be_recorded_says_so(recorder, guild, monkeypatch):
    monkeypatch.setattr("bot.platforms.discord.client.PATIENCE_SECONDS", 0)
    recorder.down = True
    answer = (await guild.ada.slash(guild.channel, "help")).response
    assert (answer.content, answer.ephemeral) == (NOT_RECORDED.text, True)


async def test_a_message_is_plain_and_pings_nobody(adapter, guild):
    question = await guild.ada.send(guild.channel, "hi")
    message = Outgoing("@everyone *hi*", (Button("Yes", "eem:yes"),))
    await adapter.send(place(guild), message, question.id)
    [post] = guild.posts()
    assert post["content"] == r"@everyone \*hi\*"
    assert post["allowed_mentions"] == {"parse": []}
    assert post["flags"] == discord.MessageFlags(suppress_embeds=True).value
    assert post["enforce_nonce"]
    assert not guild.env.bot.persistent_views


async def test_without_the_right_to_reply_it_still_posts(adapter, guild):
    guild.env.inject_error("POST", "/channels/*/messages", status=400, code=160002)
    sent = await adapter.send(place(guild), Outgoing("hi"), reply_to=1)
    assert [message.id for message in guild.from_bot()] == [sent]


@pytest.mark.parametrize(("status", "code"), [(403, 50013), (503, 0)])
async def test_a_failed_send_is_not_repeated(adapter, guild, status, code):
    guild.env.inject_error("POST", "/channels/*/messages", status=status, code=code)
    with pytest.raises(DeliveryError, match=str(status)):
        await adapter.send(place(guild), Outgoing("hi"), reply_to=1)
    assert len(guild.posts()) == 1


async def test_typing_never_raises(adapter, guild):
    guild.env.inject_error("POST", "/channels/*/typing", status=403, code=50013)
    async with adapter.typing(place(guild)):
        await asyncio.sleep(0.01)
    assert guild.env.http_requests[-1].path == f"/channels/{guild.channel.id}/typing"
