"""`eem doctor`: looks at everything that the bot needs, and changes none of it."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Iterator
from difflib import get_close_matches

from dotenv import dotenv_values

from bot import logs
from bot.errors import UserError
from bot.learning.job import DISCORD_WAITS
from bot.operations import host_checks, storage_checks
from bot.platforms.checkup import Finding
from bot.settings import ENV_ENCODING, ENV_FILE, Settings, load_settings, variable
from db.errors import SetupError
from engine.errors import EngineError

Check = Callable[[Settings], AsyncIterator[Finding]]

_PLATFORM_SECONDS = 60


async def examine() -> AsyncIterator[tuple[str, Finding]]:
    """Each finding, with the name of its check."""
    try:
        settings = load_settings()
    except UserError as error:
        yield "settings", Finding("problem", str(error), "Correct that, and run this again.")
        return
    # The findings say all that a warning would.
    logs.configure("ERROR", settings.secrets)
    for name, check in CHECKS.items():
        for finding in await run_check(check, settings):
            yield name, finding


async def run_check(check: Check, settings: Settings) -> list[Finding]:
    found = []
    limit = _PLATFORM_SECONDS if check in (_discord, _telegram) else None
    try:
        async with asyncio.timeout(limit):
            async for finding in check(settings):
                found.append(finding)
    except (UserError, SetupError, EngineError) as error:  # These name their remedy.
        found.append(Finding("problem", str(error)))
    except TimeoutError:
        text = f"No answer came in {limit} s."
        found.append(Finding("problem", text, "Check the connection, and try again."))
    except OSError as error:
        text = f"Cannot look at {error.filename} ({error.strerror})."
        found.append(Finding("problem", text, "Run this as the user that runs the bot."))
    return found


async def _settings(settings: Settings) -> AsyncIterator[Finding]:
    yield Finding("ok", "Every value is valid.")
    for finding in _of_variables(settings):
        yield finding
    if not settings.has_token:
        fix = "Set DISCORD_TOKEN or TELEGRAM_TOKEN in the environment or in .env."
        yield Finding("note", "No token is set, so only `eem chat` can talk.", fix)
    elif not settings.privacy_url:
        text = "/privacy links to no privacy policy, which Discord and Telegram require."
        yield Finding("note", text, "Publish the dashboard's /privacy, and set EEM_PRIVACY_URL.")
    if settings.has_token and not (settings.operator and settings.contact):
        text = "The privacy notice does not say who runs the bot, or how to reach them."
        yield Finding("note", text, "Set EEM_OPERATOR and EEM_CONTACT.")
    if not settings.retrain_nightly:
        text = "EEM_RETRAIN_NIGHTLY is off, so nothing takes a member out of the model by itself."
        yield Finding("note", text, "Run `eem retrain` regularly.")


def _of_variables(settings: Settings) -> Iterator[Finding]:
    in_file = dotenv_values(ENV_FILE, encoding=ENV_ENCODING)
    known = [variable(field) for field in Settings.model_fields]
    # In a line such as "NAME:token", all of it is read as the name.
    names = {re.split(r"[^\w-]", name.upper())[0] for name in (*os.environ, *in_file)}
    for name in sorted(names - set(known)):
        if name.startswith("EEM_TEST_"):
            continue
        if name.startswith(("EEM_", "DISCORD_", "TELEGRAM_")) or f"EEM_{name}" in known:
            close = get_close_matches(name, known, n=1)
            fix = f"Did you mean {close[0]}?" if close else "Remove it."
            yield Finding("note", f"{name} is no setting, and is ignored.", fix)
    holds_secret = any(secret in in_file.values() for secret in settings.secrets)
    if holds_secret and storage_checks.others_can_read(ENV_FILE):
        yield Finding("note", "Other users can read the secrets in .env.", "chmod 600 .env")


async def _discord(settings: Settings) -> AsyncIterator[Finding]:
    if not settings.discord_token:
        return
    from bot.platforms.discord import checkup

    if not settings.discord_training_permitted:
        yield Finding("note", DISCORD_WAITS, "Set it only once Discord has given you permission.")
    async for finding in checkup.check(settings.discord_token.get_secret_value().strip()):
        yield finding


async def _telegram(settings: Settings) -> AsyncIterator[Finding]:
    if not settings.telegram_token:
        return
    from bot.platforms.telegram import checkup

    token = settings.telegram_token.get_secret_value().strip()
    async for finding in checkup.check(token, settings.telegram_api_url, settings.webhook_url):
        yield finding


CHECKS: dict[str, Check] = {
    "settings": _settings,
    "discord": _discord,
    "telegram": _telegram,
    "database": storage_checks.database,
    "key": storage_checks.key,
    "models": host_checks.models,
    "version": host_checks.version,
    "memory": host_checks.memory,
    "disk": host_checks.disk,
}
