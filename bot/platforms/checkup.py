"""What a platform can tell `eem doctor` and `/status`."""

from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from bot.platforms.base import Place


@dataclass(frozen=True)
class Finding:
    # A problem stops the bot or a part of it. A note is worth knowing.
    status: Literal["ok", "note", "problem"]
    text: str
    fix: str = ""


@runtime_checkable
class KnowsObstacles(Protocol):
    """An adapter whose platform can keep the bot from hearing or answering."""

    async def obstacles(self, place: Place) -> list[str]:
        """Each that applies in this group's channel, with its remedy. Never raises."""
