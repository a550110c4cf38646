"""A message that has been taken in, with all that its answer needs."""

from dataclasses import dataclass, field
from time import monotonic

from bot.conversation.memory import Entry, Session
from bot.learning.draws import Draw
from bot.platforms.base import Message
from db.keys import Sender
from engine.messages import Request


@dataclass(frozen=True)
class Job:
    message: Message
    sender: Sender
    session: Session
    entry: Entry
    lam: float
    persona: str | None
    draw: Draw
    blocked_phrases: tuple[str, ...] = field(repr=False)
    # By `time.monotonic`. None for a message that is stale or over a rate limit.
    deadline: float | None
    # If not, it is read when its turn to be answered comes.
    was_read: bool
    # False for an anonymous sender, and for a member who has opted out.
    has_turn: bool
    taken_in: float = field(default_factory=monotonic)

    def request(self, careful: bool) -> Request:
        return Request(
            self.entry.text,
            self.lam,
            self.session.history(),
            self.blocked_phrases,
            careful=careful,
            explore=0 if careful else self.draw.explore,
            control=bool(self.draw.control),
            persona=self.persona,
        )
