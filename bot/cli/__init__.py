"""The `eem` command. Each subcommand imports what it needs, so that `--help` stays quick."""

import os
import sys

import typer

from bot.cli import act, data, learning, operations, research, serving, study, text, web
from bot.errors import UserError
from bot.inference.models import Models
from bot.platforms.base import PlatformError
from db.errors import BackupError, SetupError, UnavailableError, VersionError
from engine.errors import EngineError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="EEM: a chat bot whose replies aim to leave a person feeling better.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    data_app = typer.Typer(help="Corpora and live triplets.", no_args_is_help=True)
    for command in (serving.run, serving.chat, web.web, text.reply, text.score):
        app.command()(command)
    data_app.command()(data.stats)
    app.add_typer(data_app, name="data")
    learning.register(app, data_app)
    app.add_typer(study.app, name="study")
    research.register(app, data_app)
    act.register(app)
    operations.register(app)
    return app


def main(models: Models | None = None) -> None:
    """`models` lets a program run these commands with models of its own."""
    try:
        build_app()(prog_name="eem", obj=models or Models())
    except UnavailableError as error:
        sys.exit(f"Error: The database at EEM_DATABASE_URL failed ({error}).")
    except (UserError, EngineError, SetupError, PlatformError, VersionError, BackupError) as error:
        sys.exit(f"Error: {error}")
    finally:
        _flush_output()


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
