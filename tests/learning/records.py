"""Runs and versions put straight into a database."""

from datetime import datetime

from db import provenance, runs, versions
from db.database import Database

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
