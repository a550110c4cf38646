"""What a retrain is given and what it returns. Importing this loads no model."""

from dataclasses import dataclass, field

from engine.messages import Adapters


@dataclass(frozen=True)
class Feedback:
    """A reply of the bot's, and how it was taken."""

    # A keyed hash.
    member: bytes
    # The conversation, ending with the message that was answered.
    turns: tuple[str, ...] = field(repr=False)
    reply: str = field(repr=False)
    # The draft that it was drawn against, if any, and the chance that the reply won.
    rival: str | None = field(repr=False)
    propensity: float
    s1: float
    # From 0 to 1: the mean of its reactions' s2 and its ratings.
    reward: float
    age_days: float


@dataclass(frozen=True)
class Assignment:
    training: list[Feedback]
    held_out: list[Feedback]
    # What the candidate must beat. None for the base model.
    active: Adapters | None
    minutes: float
    seed: int


@dataclass(frozen=True)
class Check:
    """One of the gate's figures."""

    name: str
    value: float
    # The figure of the model that the candidate is compared with.
    against: float
    limit: float
    passed: bool


@dataclass(frozen=True)
class Candidate:
    base: str
    weights: bytes = field(repr=False)
    # Whose data it holds.
    members: frozenset[bytes]
    data: dict[str, float]
    checks: list[Check]

    @property
    def failed(self) -> list[str]:
        return [check.name for check in self.checks if not check.passed]


class TooLittleDataError(Exception):
    """The message says what is lacking."""
