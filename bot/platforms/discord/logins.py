"""Paces logins by Discord's own count of them, which outlasts a crash and covers every shard.

A bot that uses up its allowance, 1000 a day, has its token reset.
"""

from collections.abc import Mapping
from typing import Any

import discord

_FREE_SHARE = 0.1
_RESERVE = 50
_SECONDS_BETWEEN_SHARDS = 5


class TooManyLoginsError(Exception):
    """The next login must wait longer than an open gateway connection can."""


def rationed(limit: Mapping[str, Any]) -> float:
    """Seconds to wait, so that the logins that are left last until the count is reset."""
    if limit["remaining"] >= limit["total"] * (1 - _FREE_SHARE):
        return 0
    return limit["reset_after"] / 1000 / max(limit["remaining"] - _RESERVE, 1)


async def pauses(client: discord.Client) -> tuple[float, float]:
    """Before a login: the ration's pause, and this shard's wait for those that start with it."""
    try:
        _, _, limit = await client.http.get_bot_gateway()
    except discord.GatewayNotFound:
        return 0, 0
    wave = (client.shard_id or 0) // limit["max_concurrency"]
    return rationed(limit), wave * _SECONDS_BETWEEN_SHARDS
