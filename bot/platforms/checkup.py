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


def problem(error: str) -> Finding:
    """From an error whose first sentence is the fault, and whose others are the fix."""
    text, _, fix = error.partition(". ")
    return Finding("problem", f"{text.rstrip('.')}.", fix or "Correct it, or leave it empty.")
