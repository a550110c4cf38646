"""What is left to chance in a reply: exploration, and the control arm. Both need an opt-in."""

from dataclasses import dataclass
from datetime import datetime

from bot.settings import Settings
from db import members
from db.database import Transaction
from db.keys import Sender
from db.members import Consent
from engine.messages import CONTROL_LAMBDA


@dataclass(frozen=True)
class Draw:
    explore: float = 0.0
    # None if this conversation could not have been a control.
    control: bool | None = None
    control_share: float = 0.0


async def draw(
    tx: Transaction, settings: Settings, sender: Sender, lam: float, now: datetime
) -> Draw:
    if await members.consent(tx, sender) is not Consent.IN:
        return Draw()
    platform, share = sender.chat.platform, settings.control_share
    trains = platform in settings.training_platforms and await members.allows_training(tx, sender)
    explore = settings.explore_share if trains else 0.0
    # The control is never livelier than moderators asked for, and the operator is no subject.
    if not share or lam <= CONTROL_LAMBDA or platform == "terminal":
        return Draw(explore)
    # A conversation is a member's day in a thread. By a keyed hash, every process agrees on it.
    assert sender.member is not None
    lot = tx.vault.digest("control", sender.member.hex(), sender.thread.hex(), now.toordinal())
    return Draw(explore, int.from_bytes(lot[:4]) / 2**32 < share, share)
