"""Which feedback is trained on, which judges the result, and in what order it is taken."""

import random
from collections import Counter
from collections.abc import Sequence
from math import log

from engine.learning.records import Feedback, TooLittleDataError
from engine.wording import counted

MIN_MEMBERS = 5
# Replies that were drawn against a rival, in training and held out alike.
MIN_DRAWN = 20
_HELD_OUT_SHARE = 0.25
_MEMBER_SHARE = 0.1
_HALF_LIFE_DAYS = 14


def split(feedback: Sequence[Feedback], seed: int) -> tuple[list[Feedback], list[Feedback]]:
    """For training, and held out. Any start of either is a sample that favours recent replies."""
    ordered = _recent_first(feedback, seed)
    drawn = Counter(each.member for each in ordered if each.rival)
    held = _held_out(sorted({each.member for each in ordered}), drawn)
    training = _capped([each for each in ordered if each.member not in held])
    held_out = _capped([each for each in ordered if each.member in held and each.rival])
    counts = sum(bool(each.rival) for each in training), len(held_out)
    if len(drawn) < MIN_MEMBERS or min(counts) < MIN_DRAWN:
        raise TooLittleDataError(
            f"Too little data: {MIN_MEMBERS} members must have reacted to replies that were drawn "
            f"against a runner-up, {MIN_DRAWN} times for training and {MIN_DRAWN} for the gate. "
            f"So far: {counted(len(drawn), 'member')}, with {counts[0]} and {counts[1]}."
        )
    return training, held_out


def _recent_first(feedback: Sequence[Feedback], seed: int) -> list[Feedback]:
    """Weighted sampling without replacement, by a race of exponential clocks."""
    dice = random.Random(seed)
    return sorted(
        feedback, key=lambda f: log(dice.expovariate(1)) + log(2) * f.age_days / _HALF_LIFE_DAYS
    )


def _held_out(members: list[bytes], drawn: Counter[bytes]) -> set[bytes]:
    """The lowest hashes, and in a small community the next ones too, up to half of its members."""
    count = sum(member[0] < 256 * _HELD_OUT_SHARE for member in members)
    most = len(members) // 2
    while count < most and (count < 2 or sum(drawn[m] for m in members[:count]) < 2 * MIN_DRAWN):
        count += 1
    return set(members[: min(count, most)])


def _capped(feedback: list[Feedback]) -> list[Feedback]:
    """Leaves nobody more than a tenth of the whole, or among few, 1.5 times an even share."""
    counts = Counter(each.member for each in feedback).values()
    if not counts:
        return []
    share, limit = max(_MEMBER_SHARE, 1.5 / len(counts)), max(counts)
    while (lower := max(int(share * sum(min(n, limit) for n in counts)), 1)) < limit:
        limit = lower
    taken: Counter[bytes] = Counter()
    kept = []
    for each in feedback:
        taken[each.member] += 1
        if taken[each.member] <= limit:
            kept.append(each)
    return kept
