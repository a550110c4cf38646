"""`eem data stats`."""

import typer

from bot.cli.common import JsonOption, as_json, configure


def stats(json: JsonOption = False) -> None:
    """Count the stored turns, triplets, choices and reports."""
    import asyncio

    from bot.storage import open_database
    from db import counts

    settings = configure()

    async def count() -> dict[str, int]:
        async with open_database(settings) as database, database.transaction(read_only=True) as tx:
            return await counts.totals(tx, settings.training_platforms)

    totals = asyncio.run(count())
    lines = (f"{name.replace('_', ' '):<20}{value:>12,}" for name, value in totals.items())
    typer.echo(as_json(totals) if json else "\n".join(lines))
