"""Feedback, runs and versions put straight into a database."""

import os
from datetime import datetime

from bot.conversation.identity import Identities
from bot.platforms.base import Place
from db import communities, members, provenance, retention, runs, tables, versions
from db.database import Database
from tests.harness import ROOM

CHECK = {"name": "preference", "value": 3.1, "against": 0.0, "limit": 2.33, "passed": True}


async def add_version(
    database: Database, at: datetime, passed=True, promote=False, base="scripted-1"
) -> str:
    """A version that holds the data of everyone who allows training."""
    async with database.transaction() as tx:
        run_id = await runs.start(tx, None, "host", 1, at)
        await versions.begin(tx, run_id, at)
        await provenance.enrol(tx, run_id, ["telegram", "discord", "terminal"])
        checks = [{**CHECK, "passed": passed}]
        version = await versions.complete(
            tx, run_id, base, b"purple weights", passed, {"replies": 120}, checks
        )
        if promote:
            await versions.promote(tx, version.name, at)
        outcome = "promoted" if promote else "waiting" if passed else "rejected"
        await runs.report(tx, run_id, at, outcome, "Made for a test.")
    return version.name


async def add_feedback(database: Database, at: datetime, place: Place = ROOM, each=12) -> None:
    """Members 1 to 8 opt in, and give a 👍 to so many drawn replies each."""
    seal = database.vault.seal
    async with database.transaction() as tx:
        for member in range(1, 9):
            sender = Identities(database.vault).sender(place, member)
            await members.opt_in(tx, sender, at, allows_training=True)
            turn = {
                "community_id": await communities.ensure(tx, sender),
                "member": sender.member,
                "thread": sender.thread,
                "at": at,
                "expires_at": at + retention.TEXT,
                "keeps_text": True,
                "text": seal(f"purple, from member {member}"),
                "positivity": 0.5,
                "reply": seal("A reply."),
                "reply_kind": "generated",
                "rival": seal("Another."),
                "propensity": 0.7,
            }
            rows = [{**turn, "message_key": os.urandom(16)} for _ in range(each)]
            ids = await tx.execute(tables.turns.insert().values(rows).returning(tables.turns.c.id))
            liked = {"source": "emoji", "emoji": seal("👍"), "positivity": 0.9, "at": at}
            await tx.execute(
                tables.triplets.insert().values([{**liked, "turn_id": n} for n in ids.scalars()])
            )
