from bot.commands.persona import CHOICES
from bot.platforms.base import Migration
from db import tables
from engine.act.personas import PERSONAS
from tests.harness import DIRECT, ELSEWHERE, GROUP, OTHER_ROOM


async def test_a_persona_is_the_chats_persistent_shown_and_audited(world):
    shown = (await world.command("/persona")).text
    assert "no persona" in shown and all(name in shown for name in PERSONAS)
    assert "is coach" in await world.moderate("/persona  Coach ")
    for name in ("enemy", "@everyone", "coach friend", "x" * 5000):
        assert await world.moderate(f"/persona {name}") == f"I have no such persona. {CHOICES}"
    await world.restart()
    assert "persona=coach" in await world.ask("hi", place=OTHER_ROOM)
    assert "persona" not in await world.ask("hi", place=ELSEWHERE)
    assert "is coach" in (await world.command("/persona")).text
    assert "is coach" in await world.moderate("/status")
    for word in ("OFF", "reset"):
        assert "Done" in await world.moderate(f"/persona {word}")
    assert "persona" not in await world.ask("hi")
    unseal = world.database.vault.unseal
    assert [unseal(row.value) for row in await world.rows(tables.audit)] == ["coach", "off", "off"]


async def test_a_direct_chats_persona_is_kept_until_it_is_forgotten(world):
    await world.command("/persona mentor", place=DIRECT)
    world.wait(days=400)
    await world.tidy()
    assert (
        b'"persona": "mentor"' in (await world.command("/mydata", place=DIRECT)).attachment.content
    )
    await world.command("/forget")
    assert await world.rows(tables.communities) == []


async def test_a_choice_made_in_a_groups_new_chat_outlasts_the_move(world):
    for line in ("/persona friend", "/setlambda 0.7 server"):
        await world.moderate(line)
    await world.moderate("/persona coach", ELSEWHERE)
    await world.core.on_migration(Migration(GROUP, ELSEWHERE.community))
    assert "λ=0.7, context=0, persona=coach" in await world.ask("hi", place=ELSEWHERE)
