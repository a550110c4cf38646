"""`eem data stats`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import JsonOption, as_json, configure
from bot.cli.corpora import print_records


def stats(
    corpus: Annotated[Path | None, typer.Argument(help="An imported corpus's folder.")] = None,
    json: JsonOption = False,
) -> None:
    """Count the stored turns, triplets, choices and reports, or a corpus's triplets and scores."""
    if corpus is None:
        _live_stats(json)
        return
    from engine.corpora.summary import summarise

    print_records(list(summarise(corpus)), json)


def _live_stats(json: bool) -> None:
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
