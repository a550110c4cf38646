"""The Telegram adapter alone, against the loopback server: translation, and faults."""

import asyncio
import itertools
import logging
import socket
from contextlib import asynccontextmanager
from time import monotonic

import pytest

from bot.platforms.base import (
    Attachment,
    Button,
    Community,
    Deletion,
    DeliveryError,
    Edit,
    Migration,
    Outgoing,
    Place,
    PlatformError,
)
from bot.platforms.telegram import TelegramAdapter
from tests.platforms.telegram_chat import HANDLE, PHOTO, Chat, person
from tests.platforms.telegram_server import BOT, TOKEN, ApiError, TelegramServer
from tests.platforms.waiting import eventually

ADA = person("Ada")


@asynccontextmanager
async def serving(core, url, webhook=None):
    adapter = TelegramAdapter(core, TOKEN, url, webhook)
    running = asyncio.create_task(adapter.run())
    try:
        yield adapter
    finally:
        await adapter.stop()
        await asyncio.wait_for(running, 30)


@pytest.fixture
async def adapter(server, recorder):
    async with serving(recorder, server.url) as adapter:
        await server.polled()
        yield adapter


@pytest.fixture
def group(server, adapter):
    return Chat.group(server)


def place(chat):
    return Place(Community("telegram", chat.id))


async def test_a_mention_is_cut_out_by_utf16_offsets(server, recorder, group):
    group.say(ADA, f"😀😀 {HANDLE.upper()} meet @bob")
    group.say(ADA, f"{HANDLE}_two hello")
    group.say(ADA, HANDLE)
    named = {"type": "text_mention", "offset": 0, "length": 3, "user": BOT}
    group.send(ADA, photo=PHOTO, caption="EEM look", caption_entities=[named])
    await server.drained()
    assert [(event.text, event.mentions_bot) for event in recorder.events] == [
        ("😀😀 meet @bob", True),
        (f"{HANDLE}_two hello", False),
        ("", True),
        ("look", True),
    ]


async def test_only_a_real_reply_to_the_bot_is_one(server, recorder, adapter):
    forum = Chat.group(server, is_forum=True)
    topic = forum.open_topic(BOT)
    own = server.post(forum.id, {"from": BOT, "text": "hi"})
    other = forum.say(ADA, "in a topic", topic=topic)
    forum.say(ADA, "to a member", topic=topic, reply_to=other)
    forum.say(ADA, "to the bot, outside topics", reply_to=own)
    await server.drained()
    assert [(event.reply_to, event.place.channel_id) for event in recorder.events] == [
        (None, topic["message_id"]),
        (None, topic["message_id"]),
        (own["message_id"], 0),
    ]


async def test_commands_that_are_not_ours_to_run(server, recorder, group):
    group.say(ADA, "/forget@other_bot")
    group.say(person("Robot", is_bot=True), "/forget")
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Bob"}
    group.say(ADA, "/forget", forward_origin=origin)
    group.say(ADA, "try /forget")
    group.say(ADA, f"/SetLambda{HANDLE}  0,8")
    await server.drained()
    forwarded, quoted, command = recorder.events
    assert (forwarded.text, quoted.text) == ("/forget", "try /forget")
    assert (forwarded.forwarded, quoted.forwarded) == (True, False)
    assert (command.name, command.argument) == ("setlambda", "0,8")


async def test_an_album_is_one_message_and_a_service_message_none(server, recorder, group):
    group.send(ADA, new_chat_members=[ADA])
    for _ in range(3):
        group.send(ADA, photo=PHOTO, media_group_id="1")
    await server.drained()
    assert [event.text for event in recorder.events] == [None]


async def test_anonymous_senders_have_no_id_and_are_no_bots(server, recorder, group):
    channel = {"id": -7, "type": "channel", "title": "News"}
    group.say_anonymously("hello")
    group.say_anonymously("a post", channel, is_automatic_forward=True)
    await server.drained()
    assert [(e.member_id, e.from_bot) for e in recorder.events] == [(None, False), (None, True)]


async def test_an_edit_is_never_a_command(server, recorder, group):
    message = server.post(group.id, {"from": ADA, "text": "hello"})
    group.edit(message, f"/chat{HANDLE} better now")
    group.edit(message, HANDLE)
    await server.drained()
    where = place(group).community
    assert recorder.events == [Edit(where, 1, "better now"), Deletion(where, (1,))]


async def test_reactions_arrive_as_differences(server, recorder, group):
    group.promote(BOT)
    message = server.post(group.id, {"from": BOT, "text": "hi"})
    group.react(ADA, message, "👍")
    group.react(ADA, message, "🔥")
    change = {"chat": group.chat, "message_id": 1, "date": 1, "old_reaction": []}
    custom = [{"type": "custom_emoji", "custom_emoji_id": "5"}, {"type": "paid"}]
    server.push("message_reaction", change | {"user": ADA, "new_reaction": custom})
    thumb = [{"type": "emoji", "emoji": "👍"}]
    server.push("message_reaction", change | {"actor_chat": group.chat, "new_reaction": thumb})
    await server.drained()
    assert [(e.emoji, e.added) for e in recorder.events] == [
        ("👍", True),
        ("👍", False),
        ("🔥", True),
    ]


async def test_a_button_on_a_message_too_old_to_read_still_works(recorder, group):
    inaccessible = {"chat": group.chat, "message_id": 4, "date": 0}
    assert await group.press(ADA, inaccessible, "eem:x") == "Noted."
    assert recorder.events[0].message_id == 4


async def test_nobody_is_a_moderator_while_telegram_cannot_tell(server, recorder, group):
    group.promote(ADA)
    group.say(ADA, "/pause")
    await server.drained()
    server.failures["getChatAdministrators"].append(ApiError(502, "Bad Gateway"))
    assert not await recorder.events[0].is_moderator()
    assert await recorder.events[0].is_moderator()


async def test_the_bots_own_status_is_cached_and_kept_current(server, adapter, group):
    assert not await adapter.delivers_reactions(place(group))
    group.promote(BOT)
    await server.drained()
    assert await adapter.delivers_reactions(place(group))
    assert len(server.requests("getChatMember")) == 1


async def test_menus_differ_by_audience(server, adapter):
    menus = {
        request["scope"]["type"]: {command["command"] for command in request["commands"]}
        for request in server.requests("setMyCommands")
    }
    assert menus == {
        "all_private_chats": {"help", "chat", "why", "setlambda"},
        "all_group_chats": {"help", "chat", "why"},
        "all_chat_administrators": {"help", "chat", "why", "setlambda", "pause"},
    }


async def test_a_message_is_plain_and_pings_nobody(server, adapter, group):
    text = f"*hi* @bob, ask {HANDLE} or a@b.org"
    await adapter.send(place(group), Outgoing(text, (Button("👍", "eem:up"),)), reply_to=99)
    [request] = server.requests("sendMessage")
    assert request["text"] == text.replace("@bob", "@\N{WORD JOINER}bob")
    assert request["link_preview_options"] == {"is_disabled": True}
    assert not request.keys() & {"parse_mode", "entities"}


@pytest.mark.parametrize("text", ["Your data.", "😀" * 600])
async def test_a_file_keeps_its_text_whatever_the_length(server, adapter, group, text):
    await adapter.send(place(group), Outgoing(text, attachment=Attachment("data.json", b"{}")))
    assert server.requests("sendDocument")[0]["document"] == b"{}"
    last = group.from_bot()[-1]
    assert last.get("caption", last.get("text")) == text


async def test_flood_control_is_waited_out_and_stalls_no_other_chat(server, adapter, group):
    other = Chat.group(server)
    server.failures["sendMessage"].append(ApiError(429, "Too Many Requests", retry_after=2))
    sends = [asyncio.create_task(adapter.send(place(group), Outgoing(text))) for text in "ab"]
    await eventually(lambda: server.requests("sendMessage"))
    await adapter.send(place(other), Outgoing("c"))
    await asyncio.gather(*sends)
    calls = [call for call in server.calls if call.method == "sendMessage"]
    assert [call.parameters["text"] for call in calls] == list("acab")
    assert calls[2].at - calls[0].at >= 2


@pytest.mark.parametrize(
    "error",
    [
        ApiError(502, "Bad Gateway"),
        ApiError(403, "Forbidden: bot was kicked from the group chat"),
        ApiError(429, "Too Many Requests", retry_after=3600),
    ],
)
async def test_a_doubtful_or_hopeless_send_is_not_repeated(server, adapter, group, error):
    server.failures["sendMessage"].append(error)
    with pytest.raises(DeliveryError):
        await adapter.send(place(group), Outgoing("hi"))
    assert len(server.requests("sendMessage")) == 1


async def test_a_send_follows_an_unannounced_migration(server, recorder, adapter):
    old = Chat.group(server, "group")
    new = old.upgrade(ADA, announce=False)
    server.post(new.id, {"from": ADA, "text": "an unrelated message with the same id"})
    await adapter.send(place(old), Outgoing("hi"), reply_to=1)
    assert recorder.events == [Migration(place(old).community, place(new).community)]
    assert "reply_to_message" not in new.from_bot()[0]


async def test_typing_goes_to_the_topic_and_never_raises(server, adapter, group):
    server.failures["sendChatAction"].append(ApiError(403, "Forbidden"))
    async with adapter.typing(Place(place(group).community, 7)):
        [request] = await eventually(lambda: server.requests("sendChatAction"))
        await asyncio.sleep(0.05)
    assert request == {"chat_id": group.id, "action": "typing", "message_thread_id": 7}


async def test_nothing_is_acknowledged_until_it_is_recorded(server, recorder, group):
    recorder.down = True
    group.say(ADA, "one")
    group.say(ADA, "two")
    await eventually(lambda: recorder.refusals >= 2)
    assert len(server.unacknowledged) == 2
    recorder.down = False
    await server.drained()
    assert [event.text for event in recorder.events] == ["one", "two"]


async def test_a_press_is_acknowledged_before_what_follows_is_handled(server, recorder):
    group = Chat.group(server)
    notice = server.post(group.id, {"from": BOT, "text": "Choose."})
    query = {"id": "1", "from": ADA, "chat_instance": "1", "data": "eem:optin", "message": notice}
    server.push("callback_query", query)
    group.say(ADA, "/optout")
    async with serving(recorder, server.url):
        await server.drained()
    offsets = [request.get("offset") for request in server.requests("getUpdates")]
    assert offsets[:2] == [None, server.updates[1]["update_id"]]
    assert len(recorder.events) == 2


async def test_an_unreadable_update_blocks_nothing(server, recorder, group, caplog):
    caplog.set_level(logging.DEBUG)
    server.unacknowledged.append({"update_id": 1, "message": {"text": "my secret"}})
    group.say(ADA, "my other secret")
    await server.drained()
    assert [event.text for event in recorder.events] == ["my other secret"]
    assert "Skipped Telegram update 1" in caplog.text
    assert "secret" not in caplog.text
    assert TOKEN not in caplog.text


async def test_update_ids_may_restart_lower(server, recorder, monkeypatch):
    monkeypatch.setattr("bot.platforms.telegram.api.POLL_SECONDS", 1)
    group = Chat.group(server)
    group.say(ADA, "before")
    async with serving(recorder, server.url):
        await server.drained()
        await server.polled()
        server.update_ids = itertools.count(5)
        group.say(ADA, "a week later")
        await server.drained()
    assert [event.text for event in recorder.events] == ["before", "a week later"]


@pytest.mark.filterwarnings("ignore:.*retry_after")
async def test_faults_are_outlasted_and_named(recorder, caplog):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        async with serving(recorder, f"http://127.0.0.1:{port}/"):
            await eventually(lambda: "TELEGRAM_API_URL is not available" in caplog.text)
            server = TelegramServer()
            server.failures["setMyCommands"] = [ApiError(429, "Too Many", retry_after=9999)]
            server.failures["getUpdates"] = [
                ApiError(502, f"Bad Gateway for /bot{TOKEN}/getUpdates"),
                ApiError(409, "Conflict: terminated by other getUpdates request"),
            ]
            Chat.direct(server, ADA).say(ADA, "hello")
            reserved.close()
            async with server.listening(port):
                await server.drained()
    assert [event.text for event in recorder.events] == ["hello"]
    assert TOKEN not in caplog.text


@pytest.mark.parametrize(
    ("token", "url", "named"),
    [
        ("1:wrong", "{}", "rejected TELEGRAM_TOKEN"),
        ("no token", "{}", "TELEGRAM_TOKEN is not"),
        ("  ", "{}", "TELEGRAM_TOKEN is not"),
        (TOKEN, "{}/wrong/root", "TELEGRAM_API_URL"),
        (TOKEN, "no scheme", "TELEGRAM_API_URL must"),
    ],
)
async def test_a_bad_setting_is_named(server, recorder, token, url, named):
    with pytest.raises(PlatformError, match=named) as raised:
        await TelegramAdapter(recorder, token, url.format(server.url)).run()
    assert token not in str(raised.value)
    assert raised.value.__cause__ is None


async def test_a_second_poller_gets_one_error_and_the_first_goes_on(
    server, recorder, monkeypatch, caplog
):
    monkeypatch.setattr("bot.platforms.telegram.patience.RIVAL_SECONDS", 1)
    async with serving(recorder, server.url):
        await server.polled()
        monkeypatch.setattr("bot.platforms.telegram.patience.monotonic", lambda: monotonic() + 3600)
        with pytest.raises(PlatformError, match="Another program is polling"):
            await TelegramAdapter(recorder, TOKEN, server.url).run()
        Chat.direct(server, ADA).say(ADA, "hello")
        await server.drained()
    assert len(server.requests("getUpdates")) > 5
    assert 1 <= caplog.text.count("Another program is polling") <= 2  # At most once each.


async def test_an_album_that_was_refused_once_still_gets_its_one_answer(server, recorder, group):
    recorder.down = True
    first, _ = [group.send(ADA, photo=PHOTO, media_group_id="1") for _ in range(2)]
    await eventually(lambda: recorder.refusals)
    recorder.down = False
    await server.drained()
    assert [event.id for event in recorder.events] == [first["message_id"]]


async def test_another_programs_webhook_is_reported_not_removed(server, recorder):
    conflict = "Conflict: can't use getUpdates method while webhook is active"
    server.failures["getUpdates"].append(ApiError(409, conflict))
    with pytest.raises(PlatformError, match="deleteWebhook"):
        await TelegramAdapter(recorder, TOKEN, server.url).run()


async def test_stopping_is_safe_before_running_and_twice(server, recorder):
    adapter = TelegramAdapter(recorder, TOKEN, server.url)
    await adapter.stop()
    await adapter.stop()
    await asyncio.wait_for(adapter.run(), 30)
    with pytest.raises(DeliveryError):
        await adapter.send(Place(Community("telegram", 1)), Outgoing("hi"))
