"""What goes into the engine and what comes out. Importing this loads no model."""

from dataclasses import dataclass, field
from typing import Literal

NEGATIVE_BELOW = 0.35
POSITIVE_ABOVE = 0.65
# Someone who sounds low, or was just in crisis, is never answered under this λ.
LOW_MOOD_LAMBDA = 0.5
# What the control arm is answered at.
CONTROL_LAMBDA = 0.5
# How many earlier exchanges the generator reads.
CONTEXT_EXCHANGES = 3

Label = Literal["negative", "neutral", "positive"]
ReplyKind = Literal["generated", "fallback", "crisis"]


@dataclass(frozen=True)
class Reading:
    """What the classifier makes of one message."""

    positivity: float
    crisis: bool
    classifier_version: str

    @property
    def label(self) -> Label:
        if self.positivity < NEGATIVE_BELOW:
            return "negative"
        return "positive" if self.positivity > POSITIVE_ABOVE else "neutral"


@dataclass(frozen=True)
class Exchange:
    message: str
    reply: str


@dataclass(frozen=True)
class Request:
    text: str
    lam: float = 1.0
    # Oldest first. The last few are context; none of the replies is said again.
    history: tuple[Exchange, ...] = ()
    blocked_phrases: tuple[str, ...] = ()
    # Set for the few turns that follow a crisis message.
    careful: bool = False
    # The chance of sending a runner-up, so that there is something to learn from.
    explore: float = 0.0
    # Drawn for the control arm.
    control: bool = False
    # A name in `engine.act.personas.PERSONAS`.
    persona: str | None = None

    @property
    def context(self) -> tuple[Exchange, ...]:
        return self.history[-CONTEXT_EXCHANGES:]

    @property
    def turns(self) -> list[str]:
        """The context and then the message. They begin and end with the member's."""
        return [*(turn for e in self.context for turn in (e.message, e.reply)), self.text]

    def is_low(self, reading: Reading) -> bool:
        return self.careful or reading.label == "negative"

    def lam_for(self, reading: Reading) -> float:
        if self.is_low(reading):
            return max(self.lam, LOW_MOOD_LAMBDA)
        return CONTROL_LAMBDA if self.control else self.lam


@dataclass(frozen=True)
class Reply:
    text: str
    kind: ReplyKind
    # The λ that was used, which may be above the one asked for.
    lam: float
    reading: Reading
    backbone: str
    model_version: str
    # The chance that this draft was sent, and not its rival. None for a fixed reply.
    propensity: float | None = None
    # The draft that lost the draw, if there was one.
    rival: str | None = None


@dataclass(frozen=True)
class Adapters:
    """Retrained weights that take the place of a base model's."""

    version: str
    # The version of the adapters that they were built from.
    base: str
    weights: bytes = field(repr=False)
