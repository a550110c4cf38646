"""`eem run` and `eem chat`."""

import sys
from typing import TYPE_CHECKING

import typer

from bot.cli.common import configure
from bot.errors import UserError

if TYPE_CHECKING:
    from bot.settings import Settings


def run(context: typer.Context) -> None:
    """Serve each platform that has a token; with none, chat in this terminal."""
    settings = configure()
    if not settings.has_token:
        advice = "Set DISCORD_TOKEN or TELEGRAM_TOKEN in the environment or in .env"
        if not sys.stdin.isatty():
            raise UserError(f"No platform to serve. {advice}, or use `eem chat`.")
        typer.echo(f"No token is set, so this is the terminal chat. {advice} to serve.", err=True)
    elif settings.shard and not (settings.discord_token or settings.webhook_url):
        raise UserError("Only shard 0 polls Telegram. Set EEM_WEBHOOK_URL to share it out.")
    _serve(context, settings, in_terminal=not settings.has_token)


def chat(context: typer.Context) -> None:
    """Talk to the bot in this terminal, with its commands and database."""
    _serve(context, configure(), in_terminal=True)


def _serve(context: typer.Context, settings: "Settings", in_terminal: bool) -> None:
    import asyncio

    from bot import app

    adapters = app.terminal if in_terminal else app.chat_platforms
    nightly = settings.retrain_nightly and not in_terminal
    learner = context.obj.learner(settings.chosen_model) if nightly else None
    if not asyncio.run(app.serve(settings, context.obj, adapters, learner)):
        raise typer.Exit(1)
