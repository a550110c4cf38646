"""`eem web`."""

import typer

from bot.cli.common import configure


def web(context: typer.Context) -> None:
    """Serve the dashboard and the raters' forms, without the bot."""
    import asyncio

    from bot.app import until_stopped
    from bot.storage import open_database
    from bot.studies.bench import Bench
    from bot.web.server import serving

    settings = configure()

    async def serve() -> bool:
        async with (
            open_database(settings) as database,
            Bench(settings, database, context.obj) as bench,
            serving(settings, database, bench),
        ):
            return await asyncio.Event().wait()

    asyncio.run(until_stopped(serve()))
