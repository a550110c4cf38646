"""Mood lift: how much more positive reactions are than those in the control arm.

It compares s2, not s2 − s1. Within a conversation s1 is the reaction to the last reply, so the
difference would cancel the very effect that is sought.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import NormalDist

from db import trial
from db.database import Transaction
from db.keys import Chat
from db.trial import Tally
from engine.wording import counted

# No figure about mood is given for fewer people.
MIN_MEMBERS = 5
MIN_REACTIONS = 20
WINDOW = timedelta(days=30)


@dataclass(frozen=True)
class Arm:
    turns: int
    reactions: int
    # Those who reacted.
    members: int

    @property
    def no_reaction(self) -> float | None:
        """The share of turns that nobody reacted to."""
        return 1 - self.reactions / self.turns if self.turns else None


@dataclass(frozen=True)
class Estimate:
    """A difference in positivity, on its scale of 0 to 1, with a 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Lift:
    since: datetime
    until: datetime
    treated: Arm
    control: Arm
    # None when there is not enough data.
    estimate: Estimate | None

    def __str__(self) -> str:
        if (found := self.estimate) is None:
            return (
                f"not enough data (each arm needs {MIN_REACTIONS} reactions from {MIN_MEMBERS} "
                f"members; usual replies have {counted(self.treated.reactions, 'reaction')}, the "
                f"control {self.control.reactions})"
            )
        doubt = ", so it may be none" if found.low <= 0 <= found.high else ""
        return (
            f"{found.value:+.2f} (95% interval {found.low:+.2f} to {found.high:+.2f}{doubt}). "
            f"No reaction came to {self.treated.no_reaction:.0%} of {self.treated.turns} usual "
            f"replies and {self.control.no_reaction:.0%} of {self.control.turns} in the control"
        )


async def measure(
    tx: Transaction, since: datetime, until: datetime, chat: Chat | None = None
) -> Lift:
    """In one chat, or in all."""
    tallies = await trial.tallies(tx, since, until, chat)
    treated, control = (_arm([t for t in tallies if t.control == c]) for c in (False, True))
    enough = all(
        a.members >= MIN_MEMBERS and a.reactions >= MIN_REACTIONS for a in (treated, control)
    )
    return Lift(since, until, treated, control, estimate(tallies) if enough else None)


async def over_time(
    tx: Transaction, now: datetime, periods: int = 8, length: timedelta = timedelta(days=7)
) -> list[Lift]:
    """Oldest first. The cost grows with the turns covered, so a page should cache it."""
    ends = [now - length * back for back in reversed(range(periods))]
    return [await measure(tx, end - length, end) for end in ends]


def estimate(tallies: Sequence[Tally]) -> Estimate:
    """The interval is the jackknife's over members, as one member's turns are alike."""
    treated, control = (_Sums([t for t in tallies if t.control == c]) for c in (False, True))
    value = treated.mean() - control.mean()
    members = treated.weights.keys() | control.weights.keys()
    squares = sum((treated.mean(m) - control.mean(m) - value) ** 2 for m in members)
    error = (squares * (len(members) - 1) / len(members)) ** 0.5
    margin = _student(min(len(treated.weights), len(control.weights)) - 1) * error
    return Estimate(value, value - margin, value + margin)


class _Sums:
    """One arm's reactions by member, weighted by the draw in case its share was ever changed."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self.weights: dict[int | None, float] = defaultdict(float)
        self._scores: dict[int | None, float] = defaultdict(float)
        for tally in tallies:
            if tally.reactions:
                chance = tally.control_share if tally.control else 1 - tally.control_share
                self.weights[tally.member] += tally.reactions / chance
                self._scores[tally.member] += tally.positivity / chance
        self._weight, self._score = sum(self.weights.values()), sum(self._scores.values())

    def mean(self, without: int | None = None) -> float:
        weight = self._weight - self.weights.get(without, 0)
        return (self._score - self._scores.get(without, 0)) / weight


def _arm(tallies: Sequence[Tally]) -> Arm:
    members = {tally.member for tally in tallies if tally.reactions}
    return Arm(sum(t.turns for t in tallies), sum(t.reactions for t in tallies), len(members))


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, by Fisher's series: within 0.01 from 4 degrees up."""
    z = NormalDist().inv_cdf(0.975)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
