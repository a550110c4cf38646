"""What the subcommands share."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bot.settings import Settings

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def configure() -> "Settings":
    """Read the settings and set up logging by them."""
    from bot import logs
    from bot.settings import load_settings

    settings = load_settings()
    logs.configure(settings.log_level, settings.secrets)
    return settings


def as_json(record: Mapping[str, object]) -> str:
    # Escaped to ASCII, since some readers also break lines at Unicode's separators.
    return json.dumps(record)
