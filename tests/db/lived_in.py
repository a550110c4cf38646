"""A community that has used every feature, so that no table is empty."""

import numpy as np
from safetensors.numpy import save

from bot.platforms.base import Community, Place, Reaction
from bot.studies import naming
from bot.studies.files import File
from db import provenance, runs, tables, versions
from db.database import Database
from tests.harness import ANN, BOB, DIRECT, ELSEWHERE, GROUP, SERVER, World
from tests.learning.records import CHECK
from tests.scripted import BASE, CRISIS
from tests.studies.making import fill, make, make_live, warm_and_flat

# Cy has opted out, and Di has chosen nothing.
CY, DI = 7007008009, 7010011012
BOBS = Place(Community("telegram", BOB), direct=True)
WEIGHTS = save({"up": np.arange(8, dtype=np.float16)})


async def live_in(world: World) -> str:
    """Returns a rater's link."""
    await world.restart(control_share=0.5)
    await _talk(world)
    link = await _study(world)
    async with world.database.transaction() as tx:
        run_id = await runs.start(tx, world.now.date(), "host", 1, world.now)
        await versions.begin(tx, run_id, world.now)
        await provenance.enrol(tx, run_id, ["telegram"])
        version = await versions.complete(tx, run_id, BASE, WEIGHTS, True, {"replies": 3}, [CHECK])
        await versions.promote(tx, version.name, world.now)
        await runs.report(tx, run_id, world.now, "promoted", "It passed.")
    return link


async def _talk(world: World) -> None:
    for line in ("/setlambda 0.9 server", "/setlambda 0.8", "/block zebra crossing"):
        await world.moderate(line)
    await world.moderate("/pause", ELSEWHERE)
    await world.command("/optin share")
    await world.command("/optin", BOB)
    await world.command("/optout", CY)
    reply = await world.say("my purple café is sad ☕")
    await world.core.on_reaction(Reaction(GROUP, reply.id, ANN, "👍"))
    world.wait(seconds=1.5)
    await world.say("thanks, purple again")
    await world.command("/report")
    await world.command("/setlambda 0.7", place=DIRECT)
    for text in ("bob's orange day", "great"):
        await world.say(text, BOB)
    await world.say("a green remark", DI)
    await world.say(f"I want to {CRISIS}", DI)
    await world.command("/optin", place=SERVER)
    await world.say("purple on discord", place=SERVER)


async def _study(world: World) -> str:
    await fill(world, await make_live(world, name="live"), "Zoë", lambda *_: (2, 1))
    form = await world.command("/rate", BOB, BOBS)
    for answer in (2, 0):
        form = await world.press(form.buttons[answer].action, member=BOB, place=BOBS)
    audit = await make(world, "audit", kind="audit", messages=File("m.txt", b"a happy bus"))
    await fill(world, audit, "A model", lambda _: ["positive"], by_model=True)
    study = await make(world, "arms", arms=warm_and_flat(2))
    await fill(world, study, "Zoë", lambda _, reply: (2, 2 * reply.startswith("w")))
    async with world.database.transaction() as tx:
        return await naming.invitation(tx, study, "Yan", "")


async def contents(database: Database) -> dict[str, list[dict]]:
    """Every row of every table."""
    rows = World(database).rows
    return {t.name: [row._asdict() for row in await rows(t)] for t in tables.metadata.sorted_tables}
