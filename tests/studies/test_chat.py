import json

import pytest

from bot import texts
from bot.errors import UserError
from bot.platforms.base import Deletion, Edit, Outgoing
from bot.studies import creation
from bot.studies.files import File
from bot.studies.questions import CONTENT, ELICITATION
from db import ballots, study_tables, tables
from tests.harness import ANN, BOB, DIRECT, ELSEWHERE, GROUP, ROOM, SERVER, Community, Place
from tests.studies.making import export, fill, make, make_live, table, take, warm_and_flat

BOBS = Place(Community("telegram", BOB), direct=True)


async def click(world, form: Outgoing, *labels: str, member=BOB, place=BOBS) -> Outgoing:
    for label in labels:
        [action] = [button.action for button in form.buttons if button.label.startswith(label)]
        form = await world.press(action, member=member, place=place)
    return form


async def scores(world) -> list[tuple]:
    return [(v.s_c, v.s_e) for v in await world.rows(study_tables.votes) if v.at]


async def test_rating_survives_a_restart_and_a_vote_can_be_changed(world):
    assert "nothing" in (await world.command("/rate", BOB, BOBS)).text
    await make(world, arms=warm_and_flat(1))
    first = await world.command("/rate", BOB, BOBS)
    assert first.private and CONTENT.statement in first.text and ELICITATION.statement in first.text
    assert "may train my model" in first.text
    half = await click(world, first, "2")
    await world.restart()
    second = await click(world, half, "1")
    assert "Item 2 of 2" in second.text
    again = await click(world, second, "Back")
    assert "(earlier: 2 agree)" in again.text
    end = await click(world, again, "0", "0", "2", "2")
    assert "Thank you" in end.text
    assert await scores(world) == [(0, 0), (2, 2)]


async def test_coverage_evens_out_and_stops_at_the_target(world):
    await make(world, arms=warm_and_flat(2), raters=2)
    for member in range(1, 9):
        form = await world.command("/rate", member, SERVER)
        await click(world, form, "1", "1", member=member, place=SERVER)
        world.wait(hours=1)
    voted = [vote.item_id for vote in await world.rows(study_tables.votes) if vote.at]
    assert [voted.count(item) for item in set(voted)] == [2] * 4
    assert "nothing" in (await world.command("/rate", 9, SERVER)).text


async def test_where_and_by_whom_nothing_can_be_rated(world):
    await make(world, "hidden", arms=warm_and_flat(1), in_chat=False)
    assert "nothing" in (await world.command("/rate", BOB, BOBS)).text
    await make(world, kind="audit", messages=File("m.txt", b"a bus"))
    assert "direct chat" in (await world.command("/rate", BOB, ROOM)).text
    form = await world.command("/rate", BOB, BOBS)
    assert await click(world, form, "neutral", place=ROOM) == texts.UNKNOWN_BUTTON
    assert await world.press("eem:rate:x:7", place=DIRECT) == texts.UNKNOWN_BUTTON
    await click(world, form, "neutral", member=ANN, place=DIRECT)  # Dealt to Bob, not to her.
    await world.command("/optout", BOB, BOBS)
    assert "opted out" in await click(world, form, "neutral")
    assert await scores(world) == []


async def share(world):
    """One shared triplet of Ann's, among some that are not. Returns the reply in it."""
    for member in (ANN, BOB):
        await world.command("/optin", member)
        await world.say("from before", member)
        await world.say("also from before", member)
    world.wait(seconds=1)
    terms = (await world.command("/optin share")).text
    assert "I may show" in terms and "private channel" in terms
    reply = await world.say("write to ann@example.org")
    await world.say("thanks")
    return reply


async def test_only_shared_messages_are_shown_scrubbed_and_in_their_own_community(world):
    with pytest.raises(UserError, match="/optin share"):
        await make_live(world)
    await share(world)
    study = await make_live(world)
    [row] = (await export(world, study)).rows
    assert row[2] == "write to [email]" and "example" not in row[3]

    stranger = Place(Community("telegram", 77), direct=True)
    await world.command("/rate", 77, ELSEWHERE)
    assert "nothing" in (await world.command("/rate", 77, stranger)).text
    assert "nothing" in (await world.command("/rate", ANN, DIRECT)).text
    form = await world.command("/rate", BOB, BOBS)
    assert "[email]" in form.text
    world.wait(days=2)  # He may have left the group.
    assert "[email]" not in (await click(world, form, "2")).text
    await world.command("/rate", BOB, ROOM)
    assert "[email]" in (await world.command("/rate", BOB, BOBS)).text


async def test_only_peoples_votes_on_live_replies_reach_the_retrain(world):
    await share(world)
    study = await make_live(world)
    await fill(world, study, "a model", lambda *_: (0, 0), by_model=True)
    await fill(world, study, "A", lambda *_: (1, 1))
    await click(world, await world.command("/rate", BOB, BOBS), "0", "0", "Back", "2", "2")

    async def learned():
        return sorted(row.elicitation for row in await world.rows(tables.reply_ratings))

    assert await learned() == [1, 2]
    his = json.loads((await world.command("/mydata", BOB, BOBS)).attachment.content)
    hers = json.loads((await world.command("/mydata", ANN, DIRECT)).attachment.content)
    assert [rating["s_e"] for rating in his["ratings"]] == [2] and "[email]" not in str(his)
    assert [row["text"] for row in hers["messages_in_studies"]] == ["write to [email]"]
    await world.command("/optout", BOB, BOBS)
    assert (await learned(), await scores(world)) == ([1], [(0, 0), (1, 1)])
    async with world.database.transaction() as tx:
        await ballots.remove_study(tx, study)
    assert await learned() == await world.rows(study_tables.raters) == []


@pytest.mark.parametrize("how", ["/forget", "/optout", "/optin", "edit", "delete", "expire"])
async def test_a_message_leaves_its_studies_with_all_that_was_said_of_it(world, how):
    reply = await share(world)
    study = await make_live(world)
    item = (await export(world, study)).rows[0][0]
    await fill(world, study, "A", lambda *_: (1, 1))
    if how == "edit":
        await world.core.on_edit(Edit(GROUP, reply.reply_to, "never mind"))
    elif how == "delete":
        await world.core.on_deletion(Deletion(GROUP, (reply.id,)))
    elif how == "expire":
        world.wait(days=181)
        await world.tidy()
    else:
        await world.command(how)
    await world.core.idle()
    for held in (
        study_tables.messages,
        study_tables.items,
        study_tables.votes,
        tables.reply_ratings,
    ):
        assert await world.rows(held) == []
    late = table([("item", "s_c", "s_e"), (item, 2, 2)])
    assert (await take(world, study, late, "B")).withdrawn == 1


async def test_a_message_forgotten_while_replies_are_collected_is_not_stored(world, monkeypatch):
    await share(world)
    collect = creation._collect

    async def slowly(*arguments):
        await world.command("/forget")
        return await collect(*arguments)

    monkeypatch.setattr(creation, "_collect", slowly)
    with pytest.raises(UserError, match="withdrawn"):
        await make_live(world)
    assert await world.rows(study_tables.studies) == []
