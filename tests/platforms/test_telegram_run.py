"""Telegram through one real `eem run` process. Each test has chats and people of its own."""

import pytest
import pytest_asyncio

from bot import texts
from tests.platforms.process import eem_run
from tests.platforms.telegram_chat import HANDLE, PHOTO, Chat, buttons, person, stored
from tests.platforms.telegram_server import BOT, TOKEN, TelegramServer
from tests.platforms.waiting import eventually
from tests.scripted import SLOW

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("telegram")
    async with TelegramServer().listening() as server, eem_run(folder, server) as eem:
        await server.polled()
        yield server
    for unwanted in (TOKEN, "ERROR", "Traceback", "Reply to", "so sad"):
        assert unwanted not in eem.log


@pytest.fixture
def ada():
    return person("Ada")


@pytest.fixture
def group(server):
    return Chat.group(server)


async def sources(server, user):
    return [(row["source"], row["emoji"]) for row in (await stored(server, user))["triplets"]]


async def test_from_first_contact_to_a_triplet(server, ada):
    chat = Chat.direct(server, ada)
    await chat.ask(ada, "hello")
    notice = chat.from_bot()[0]
    assert "an AI" in notice["text"]
    assert "opted in" in await chat.press(ada, notice, buttons(notice)["Opt in"])
    await chat.ask(ada, f"I am so sad {SLOW}")
    await chat.ask(ada, "thanks")
    data = await stored(server, ada)
    assert [turn["text"] for turn in data["turns"]] == [None, f"I am so sad {SLOW}", "thanks"]
    assert [row["positivity"] for row in data["triplets"]] == [0.9]
    assert server.requests("sendChatAction", chat.id)[0]["action"] == "typing"


async def test_a_consent_button_acts_for_whoever_presses_it(server, ada, group):
    bob = person("Bob")
    await group.ask(ada, "/chat hello")
    notice = group.from_bot()[0]
    assert "opted out" in await group.press(bob, notice, buttons(notice)["Opt out"])
    assert await group.press(bob, notice, "forged") == texts.UNKNOWN_BUTTON
    await group.ask(bob, "/chat hello")
    assert len((await stored(server, ada))["turns"]) == 1
    assert (await stored(server, bob))["turns"] == []


async def test_a_group_is_answered_only_when_it_addresses_the_bot(ada, group):
    ignored = [
        group.say(ada, "hello @everyone"),
        group.say(ada, "/chat@other_bot hello"),
        group.say(ada, "/weather"),
        group.say(person("Robot", is_bot=True), f"{HANDLE} hello"),
        group.send(ada, photo=PHOTO),
    ]
    first = await group.ask(ada, f"{HANDLE} one")
    second = await group.ask(ada, "two", reply_to=first)
    third = await group.ask(ada, f"/chat{HANDLE} three")
    assert [reply["text"] for reply in (first, second, third)] == [
        "Reply to <one> (λ=1, context=0)",
        "Reply to <two> (λ=1, context=1)",
        "Reply to <three> (λ=1, context=2)",
    ]
    assert not any(map(group.answers_to, ignored))


async def test_a_picture_is_answered_by_its_caption_or_not_read(server, ada):
    chat = Chat.direct(server, ada)
    assert (await chat.answer_to(chat.send(ada, photo=PHOTO)))["text"] == texts.TEXT_ONLY
    captioned = chat.send(ada, photo=PHOTO, caption="my cat")
    assert "<my cat>" in (await chat.reply_to(captioned))["text"]


async def test_buttons_stand_in_for_reactions(server, ada, group):
    await group.command(ada, "/optin")
    reply = await group.ask(ada, "/chat hello")
    votes = buttons(reply)
    assert await group.press(person("Bob"), reply, votes["👎"]) == texts.VOTE_NOT_COUNTED
    assert await group.press(ada, reply, votes["👍"]) == texts.VOTE_COUNTED
    assert await sources(server, ada) == [("button", "👍")]


async def test_an_admin_bot_gets_reactions_and_their_withdrawal(server, ada, group):
    group.promote(BOT)
    await group.command(ada, "/optin")
    reply = await group.ask(ada, "/chat hello")
    assert not buttons(reply)
    group.react(person("Bob"), reply, "👎")
    group.react(ada, reply, "👍")
    assert await sources(server, ada) == [("emoji", "👍")]
    group.react(ada, reply)
    assert await sources(server, ada) == []


async def test_an_edit_rescores_without_a_second_reply(server, ada, group):
    await group.command(ada, "/optin")
    message = group.say(ada, "/chat I am so sad")
    await group.reply_to(message)
    answers = group.answers_to(message)
    group.edit(message, "/chat I am happy")
    await group.ask(ada, "/chat next")
    turn = (await stored(server, ada))["turns"][0]
    assert (turn["text"], turn["positivity"]) == ("I am happy", 0.9)
    assert group.answers_to(message) == answers


async def test_only_this_groups_admins_moderate(server, ada, group):
    Chat.group(server).promote(ada)
    assert "Only" in await group.command(ada, "/setlambda 0.6")
    channel = {"id": -9, "type": "channel", "title": "Ada's"}
    posing = await group.answer_to(group.say_anonymously("/setlambda 0.6", channel))
    assert "Only" in posing["text"]
    assert "λ=1," in (await group.ask(ada, "/chat hello"))["text"]

    await group.answer_to(group.say_anonymously("/setlambda 70%"))
    assert "λ=0.7," in (await group.ask(ada, "/chat hello"))["text"]
    group.promote(ada)
    await group.command(ada, "/setlambda 0,8")
    await group.command(ada, f"/persona{HANDLE} mentor")
    assert "λ=0.8, context=2, persona=mentor" in (await group.ask(ada, "/chat hello"))["text"]


async def test_an_anonymous_sender_is_answered_but_cannot_consent(group):
    assert "anonymously" in (await group.answer_to(group.say_anonymously("/optin")))["text"]
    assert not buttons(await group.reply_to(group.say_anonymously("/chat hello")))


async def test_personal_data_is_not_posted_in_a_group(server, ada, group):
    assert "direct chat" in await group.command(ada, "/mydata")
    assert not server.requests("sendDocument", group.id)


async def test_each_forum_topic_is_a_channel_of_its_own(server, ada):
    forum = Chat.group(server, is_forum=True)
    forum.promote(ada)
    pets, work = forum.open_topic(ada), forum.open_topic(ada)
    await forum.command(ada, "/optin", topic=pets)
    await forum.command(ada, "/setlambda 0.6", topic=pets)
    replies = [await forum.ask(ada, "/chat hello", topic=topic) for topic in (pets, work, None)]
    assert [(reply.get("message_thread_id"), reply["text"]) for reply in replies] == [
        (pets["message_id"], "Reply to <hello> (λ=0.6, context=0)"),
        (work["message_id"], "Reply to <hello> (λ=1, context=0)"),
        (None, "Reply to <hello> (λ=1, context=0)"),
    ]
    assert await sources(server, ada) == []


async def test_settings_and_consent_follow_a_migration(server, ada):
    old = Chat.group(server, "group")
    old.promote(ada)
    await old.command(ada, "/optin")
    await old.command(ada, "/setlambda 0.6")
    await old.ask(ada, "/chat before")
    new = old.upgrade(ada)
    # Enough of them to reuse the old group's message ids.
    for text in ("one", "two", "three"):
        assert "λ=0.6," in (await new.ask(ada, f"/chat {text}"))["text"]
    turns = (await stored(server, ada))["turns"]
    assert [turn["text"] for turn in turns] == ["before", "one", "two", "three"]
    assert len({turn["chat"] for turn in turns}) == 1


async def test_a_reply_under_way_follows_a_migration(server, ada):
    old = Chat.group(server, "group")
    old.promote(ada)
    await old.command(ada, "/setlambda 0.6")
    old.say(ada, "/chat hello")
    new = old.upgrade(ada, announce=False)
    await eventually(lambda: any("<hello>" in sent["text"] for sent in new.from_bot()))
    assert "λ=0.6," in (await new.ask(ada, "/chat again"))["text"]
