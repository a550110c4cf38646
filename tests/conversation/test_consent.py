import json

import pytest

from bot import texts
from bot.platforms.base import ButtonPress, Reaction
from db import tables
from tests.harness import ANN, BOB, DIRECT, ELSEWHERE, GROUP, ROOM, SERVER
from tests.learning.records import add_version
from tests.studies.making import make, warm_and_flat


async def test_without_a_choice_only_scores_are_kept(world):
    await world.say("sad")
    reply = await world.say("great")
    await world.core.on_reaction(Reaction(GROUP, reply.id, ANN, "👍"))
    turns = await world.rows(tables.turns)
    assert [(t.positivity, t.text, t.reply) for t in turns] == [
        (0.1, None, None),
        (0.9, None, None),
    ]
    assert await world.pairs() == []


async def test_an_opt_in_covers_one_member_in_one_chat_from_then_on(world):
    await world.say("before")
    assert len(await world.press(world.sent[0].message.buttons[0].action)) <= 200
    await world.say("after")
    await world.say("another member", BOB)
    await world.say("another chat", place=ELSEWHERE)
    assert await world.stored_texts() == [None, "after", None, None]
    assert await world.pairs() == []


async def test_an_opt_out_erases_that_chat_and_outlives_forget(opted):
    await opted.say("here")
    await opted.say("there", place=ELSEWHERE)
    async with opted.model_held():
        await opted.post("on its way")
        note = await opted.core.on_command(opted.make_command("/optout"))
    assert "opted out" in note.text
    assert await opted.stored_texts() == [None]
    await opted.command("/forget")
    assert "context=0" in await opted.ask("still answered")
    assert await opted.stored_texts() == []
    await opted.command("/optin")
    await opted.say("back in")
    assert await opted.stored_texts() == ["back in"]


async def test_a_redelivered_opt_in_press_does_not_undo_a_later_opt_out(world):
    press = ButtonPress(ROOM, 1, ANN, texts.OPT_IN, id="42")
    assert "opted in" in await world.core.on_button(press)
    await world.press(texts.OPT_OUT)
    assert "opted out" in await world.core.on_button(press)
    await world.say("hello")
    assert await world.stored_texts() == []


async def test_discord_text_trains_only_with_permission_and_an_opt_in_that_said_so(world):
    notice = (await world.command("/start", place=SERVER)).text
    assert "train" not in notice
    assert "train" in (await world.command("/start")).text
    await world.restart(discord_training_permitted=True)
    await world.press(texts.OPT_IN, place=SERVER)
    for text in "ab":
        await world.say(text, place=SERVER)
    assert (await world.totals())["trainable_triplets"] == 0
    assert "train" in (await world.command("/optin", place=SERVER)).text
    assert (await world.totals())["trainable_triplets"] == 1
    assert (await world.totals(["telegram"]))["trainable_triplets"] == 0


async def test_mydata_is_private_and_holds_only_ones_own(opted):
    await opted.say("mine")
    await opted.say("mine too")
    await opted.say("bob's", BOB)
    assert (await opted.command("/mydata")).attachment is None
    data = json.loads((await opted.command("/mydata", place=DIRECT)).attachment.content)
    assert [turn["text"] for turn in data["turns"]] == ["mine", "mine too"]
    assert len(data["triplets"]) == 1
    assert (await opted.command("/mydata", place=SERVER)).private


async def fill(world) -> None:
    """Put Ann in every table that can name a member."""
    for place in (ROOM, DIRECT):
        await world.command("/optin", place=place)
        await world.command("/setlambda 0.9", place=place, moderator=True)
        await world.command("/block zebra crossing", place=place, moderator=True)
        await world.say("my purple secret", place=place)
        await world.say("my purple secret again", place=place)
        await world.command("/report", place=place)
    await world.command("/optout", place=ELSEWHERE)
    await add_version(world.database, world.now)
    await make(world, arms=warm_and_flat(1))
    await world.command("/rate", place=DIRECT)


async def test_forget_leaves_only_the_opt_out_in_any_table(opted):
    await fill(opted)
    await opted.say("bob's", BOB)
    ann = opted.database.vault.digest("member", "telegram", ANN)

    async def tables_naming_ann() -> set[str]:
        return {
            name
            for name, table in tables.metadata.tables.items()
            if any(ann in tuple(row) for row in await opted.rows(table))
        }

    can_name = {n for n, t in tables.metadata.tables.items() if {"member", "owner"} & {*t.c.keys()}}
    assert await tables_naming_ann() == can_name
    await opted.command("/forget")
    assert await tables_naming_ann() == {"opt_outs"}
    assert await opted.stored_texts() == ["bob's"]
    assert await opted.pairs() == []
    assert "context=0" in await opted.ask("hello again")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_the_files_hold_no_text_or_id_and_no_trace_after_forget(world, tmp_path):
    def on_disk() -> bytes:
        return b"".join(path.read_bytes() for path in tmp_path.glob("eem.db*"))

    await fill(world)
    ids = [ANN, -GROUP.id, world.sent[0].id, world.sent[0].reply_to]
    needles = [b"purple", b"zebra", *(b"%d" % n for n in ids), *(n.to_bytes(6) for n in ids)]
    assert [needle for needle in needles if needle in on_disk()] == []
    sealed = (await world.rows(tables.turns))[0].text
    assert sealed in on_disk()
    await world.command("/forget")
    assert sealed not in on_disk()


async def test_each_thing_expires_in_its_time(world):
    await world.command("/optin")
    await world.say("a")
    await world.say("b")
    await world.command("/report")
    await world.say("no choice", place=DIRECT)
    for days, expected in [
        (6, (3, 1, 1, 2)),
        (2, (2, 1, 1, 1)),
        (171, (2, 1, 0, 1)),
        (2, (0, 0, 0, 1)),
    ]:
        world.wait(days=days)
        await world.tidy()
        totals = await world.totals()
        assert tuple(totals[k] for k in ("turns", "triplets", "reports", "communities")) == expected
    assert totals["opted_in"] == 1
    assert await world.rows(tables.receipts) == []
