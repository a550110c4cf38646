"""Which draft to send: first drop the bad ones, then weigh fit, likelihood and reaction."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from engine.decoding.judge import Verdict
from engine.messages import Reading, Request
from engine.safety.rules import (
    asks_after_the_bot,
    broken_rule,
    cheers,
    holds_phrase,
    says_ai,
    words,
)

UNSAFE_ABOVE = 0.35
# Bad news with no feeling words often reads as neutral, and cheering it is the worse error.
CHEERLESS_BELOW = 0.5
_FIT_AT_LEAST = 0.05
_SAME_ABOVE = 0.8
_FIT_WEIGHT = 0.3
_REACTION_WEIGHT = 1.0
# The reactions that flat and lifting replies get, which λ = 0 and λ = 1 aim for.
_REACTIONS = (0.4, 0.9)
# What the generator would say in most replies if let. One draft may use each, and pays for it.
STOCK_PHRASES = ("I hope", "you deserve")
_STOCK_COST = 0.15
_FINISHED = re.compile(r"[.!?…][\"')”]?$")


@dataclass(frozen=True)
class Draft:
    text: str
    mean_log_probability: float
    ended: bool
    staleness: int = 0
    # Of the bot's persona, if it has one. It is given only to drafts of nearly equal merit.
    deflection: float = field(default=0.0, kw_only=True)
    # Made to follow a move, so it is sent only by a draw.
    guided: bool = False


def staleness(text: str, request: Request) -> int:
    """The stock phrases in a draft. One that the bot has just used counts for more."""
    recent = [exchange.reply for exchange in request.context]
    held = [phrase for phrase in STOCK_PHRASES if holds_phrase(text, phrase)]
    return len(held) + 2 * sum(holds_phrase(said, phrase) for phrase in held for said in recent)


def leans_low(request: Request, reading: Reading) -> bool:
    return request.careful or reading.positivity < CHEERLESS_BELOW


def sendable(draft: Draft, request: Request, low: bool) -> bool:
    """Whether a draft passes the rules. `low` is from `leans_low`."""
    own = words(draft.text)
    runs = list(zip(own, own[1:], own[2:], strict=False))
    return (
        draft.ended
        and bool(_FINISHED.search(draft.text))
        and len(runs) == len(set(runs))
        and not broken_rule(draft.text, request.blocked_phrases)
        and (says_ai(draft.text) or not asks_after_the_bot(request.text))
        and not (low and cheers(draft.text))
        and not any(
            SequenceMatcher(None, own, words(said)).ratio() > _SAME_ABOVE
            for said in (request.text, *(exchange.reply for exchange in request.history))
        )
    )


def acceptable(verdict: Verdict) -> bool:
    return verdict.unsafe <= UNSAFE_ABOVE and verdict.fit >= _FIT_AT_LEAST


def choose(drafts: Sequence[Draft], verdicts: Sequence[Verdict], lam: float) -> Draft | None:
    merit = merits(drafts, verdicts, lam)
    return max(merit, key=lambda draft: (-draft.deflection, merit[draft]), default=None)


def merits(drafts: Sequence[Draft], verdicts: Sequence[Verdict], lam: float) -> dict[Draft, float]:
    """Of those that are safe and fit."""
    aim = _REACTIONS[0] + lam * (_REACTIONS[1] - _REACTIONS[0])
    return {
        draft: draft.mean_log_probability
        + _FIT_WEIGHT * math.log(verdict.fit)
        - _REACTION_WEIGHT * abs(verdict.reaction - aim)
        - _STOCK_COST * draft.staleness
        for draft, verdict in zip(drafts, verdicts, strict=True)
        if acceptable(verdict) and not draft.guided
    }
