"""Discord under simcord, with the real core and database and a scripted responder."""

import json
from types import SimpleNamespace

import discord
import pytest
import simcord

from bot import texts
from bot.conversation.core import BotCore
from bot.inference.service import Inference
from bot.platforms.discord import DiscordAdapter
from bot.settings import Settings
from bot.storage import open_database
from tests.platforms.discord_guild import joined
from tests.scripted import ScriptedResponder
from tests.studies.making import make, warm_and_flat


class InlineWorker:
    """Spares each test the start of a process."""

    async def start(self):
        self._responder = ScriptedResponder()

    async def stop(self):
        del self._responder

    async def call(self, method, batch):
        return getattr(self._responder, method)(batch)


@pytest.fixture
async def guild(tmp_path):
    # Defaults alone, whatever the developer's environment holds.
    settings = Settings.model_construct(
        data_dir=tmp_path / "data", secret_key_file=tmp_path / "key", control_share=0
    )
    async with open_database(settings) as database, Inference(InlineWorker(), 64) as inference:

        def fresh_client():
            core = BotCore(settings, database, inference, now=lambda: env.now())
            adapter = DiscordAdapter(core, "unused")
            core.attach(adapter)
            return adapter.client

        env = simcord.Env(
            fresh_client(), settle_timeout=30, approved_intents=discord.Intents.none()
        )
        async with joined(env) as guild:
            guild.restart = lambda: env.restart_bot(fresh_client())
            guild.database = database
            yield guild


def replies(guild, channel=None):
    return [m for m in guild.from_bot(channel) if m.content.startswith("Reply to")]


def words(message):
    return message.content.replace("\\", "")


async def ask(guild, member, text, channel=None):
    await member.send(channel or guild.channel, f"{guild.ping} {text}")
    return replies(guild, channel)[-1]


async def stored(guild, member):
    answer = (await member.slash(guild.channel, "mydata")).response
    assert answer.ephemeral
    return json.loads(await answer.attachments[0].read())


async def test_from_a_mention_to_a_triplet(guild):
    ada = guild.ada
    await ask(guild, ada, "hello")
    notice = guild.from_bot()[0]
    assert "an AI" in notice.content
    note = (await ada.click(notice, label="Opt in")).response
    assert note.ephemeral
    assert "opted in" in note.content
    assert "train" not in note.content

    reply = await ask(guild, ada, "I am sad")
    await ada.send(guild.channel, "thanks", reply_to=reply)
    data = await stored(guild, ada)
    assert [turn["text"] for turn in data["turns"]] == [None, "I am sad", "thanks"]
    assert [row["positivity"] for row in data["triplets"]] == [0.9]
    assert all(post["allowed_mentions"] == {"parse": []} for post in guild.posts())
    assert f"/channels/{guild.channel.id}/typing" in [r.path for r in guild.env.http_requests]


async def test_bystanders_bots_and_everyone_get_no_answer(guild):
    robot = guild.handle.add_member(guild.env.create_user("robot", bot=True))
    await guild.ada.send(guild.channel, "hello")
    await guild.mod.send(guild.channel, "@everyone hello")
    await robot.send(guild.channel, f"{guild.ping} hello")
    await guild.handle.create_webhook(guild.channel).send(f"{guild.ping} hello")
    assert guild.posts() == []


async def test_a_reply_to_chats_answer_is_readable(guild):
    result = await guild.ada.slash(guild.channel, "chat", text="hello")
    assert result.acknowledged
    assert result.response is None
    [reply] = replies(guild)
    await guild.ada.send(guild.channel, "again", reply_to=reply)
    assert words(replies(guild)[-1]) == "Reply to <again> (λ=1, context=1)"


async def test_a_picture_alone_is_not_read(guild):
    await guild.ada.send(guild.channel, guild.ping, attachments=[("cat.png", b"x")])
    assert [message.content for message in guild.from_bot()] == [texts.TEXT_ONLY]


async def test_a_direct_chat_is_the_members_own(guild):
    user = guild.ada.user
    await user.slash("setlambda", value="60%")
    message = await user.send_dm("hello")
    assert "λ=0.6," in user.dm_channel.last_message.content
    assert "λ=1," in (await ask(guild, guild.ada, "hello")).content
    await user.delete(message)
    assert len((await stored(guild, guild.ada))["turns"]) == 1


async def test_a_reaction_counts_until_it_is_removed(guild):
    await guild.ada.slash(guild.channel, "optin")
    reply = await ask(guild, guild.ada, "hello")
    assert not reply.components
    await guild.bob.react(reply, "👎")
    await guild.ada.react(reply, "👍")
    [triplet] = (await stored(guild, guild.ada))["triplets"]
    assert (triplet["source"], triplet["emoji"], triplet["positivity"]) == ("emoji", "👍", 0.9)
    await guild.ada.unreact(reply, "👍")
    assert (await stored(guild, guild.ada))["triplets"] == []


async def test_an_edit_rescores_and_a_deletion_deletes(guild):
    await guild.ada.slash(guild.channel, "optin")
    message = await guild.ada.send(guild.channel, f"{guild.ping} I am sad")
    await guild.ada.edit(message, f"{guild.ping} I am happy")
    [turn] = (await stored(guild, guild.ada))["turns"]
    assert (turn["text"], turn["positivity"]) == ("I am happy", 0.9)
    assert len(replies(guild)) == 1
    await guild.ada.delete(message)
    assert (await stored(guild, guild.ada))["turns"] == []


async def test_an_override_shows_a_command_but_does_not_grant_it(guild):
    pause = discord.utils.get(await guild.env.bot.tree.fetch_commands(), name="pause")
    guild.handle.set_command_permissions(pause, {guild.ada: True})
    assert "Only" in (await guild.ada.slash(guild.channel, "pause")).response.content
    await guild.mod.slash(guild.channel, "pause")
    await guild.ada.send(guild.channel, f"{guild.ping} hello")
    assert (await guild.ada.slash(guild.channel, "chat", text="hi")).response.ephemeral
    assert guild.posts() == []
    await guild.mod.slash(guild.channel, "resume")
    assert "<back>" in words(await ask(guild, guild.ada, "back"))


async def test_a_thread_follows_its_channel_but_is_its_own_conversation(guild):
    thread = await guild.open_thread()
    await guild.mod.slash(guild.channel, "setlambda", value="0,8")
    await guild.ada.slash(guild.channel, "optin")
    await ask(guild, guild.ada, "outside")
    inside = await ask(guild, guild.ada, "inside", thread)
    assert words(inside) == "Reply to <inside> (λ=0.8, context=0)"
    assert (await stored(guild, guild.ada))["triplets"] == []
    await guild.ada.slash(thread, "chat", text="more")
    assert words(replies(guild, thread)[-1]) == "Reply to <more> (λ=0.8, context=1)"


async def test_buttons_reactions_and_replies_outlive_a_restart(guild):
    notice = (await guild.ada.slash(guild.channel, "start")).response
    await guild.ada.click(notice, label="Opt in")
    reply = await ask(guild, guild.ada, "hello")
    await guild.restart()
    await guild.ada.react(reply, "👍")
    await guild.ada.send(guild.channel, "thanks", reply_to=reply)
    assert [t["source"] for t in (await stored(guild, guild.ada))["triplets"]] == ["emoji", "text"]
    await guild.ada.click(notice, label="Opt out")
    assert (await stored(guild, guild.ada))["turns"] == []


async def test_a_redelivered_message_is_answered_once(guild):
    message = await guild.ada.send(guild.channel, f"{guild.ping} hello")
    await guild.env.bot.on_message(message)
    await ask(guild, guild.ada, "again")
    assert [words(reply).split()[2] for reply in replies(guild)] == ["<hello>", "<again>"]


async def test_a_reply_is_reported_from_its_menu(guild):
    reply = await ask(guild, guild.ada, "hello")
    await guild.bob.context_menu(guild.channel, "Report this reply", reply)
    assert "<hello>" in words((await guild.mod.slash(guild.channel, "reports")).response)


async def test_a_rating_form_is_private_and_outlives_a_restart(guild):
    await make(SimpleNamespace(database=guild.database, now=guild.env.now()), arms=warm_and_flat(1))
    form = (await guild.ada.slash(guild.channel, "rate")).response
    assert form.ephemeral
    await guild.restart()
    for label in ("2 agree", "1 partly agree"):
        form = (await guild.ada.click(form, label=label)).response
    assert "Item 2 of 2" in form.content and form.ephemeral
    rating = (await stored(guild, guild.ada))["ratings"][0]
    assert (rating["s_c"], rating["s_e"]) == (2, 1)


async def test_a_moderator_sets_the_persona(guild):
    await guild.mod.slash(guild.channel, "persona", name="coach")
    assert "persona=coach" in words(await ask(guild, guild.ada, "hello"))
