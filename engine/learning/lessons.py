"""From feedback to lessons: what is fit to learn from, and how much each reaction counts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from engine.decoding.chooser import CHEERLESS_BELOW
from engine.decoding.judge import Judge
from engine.learning.records import Feedback
from engine.learning.scrub import scrub
from engine.safety.rules import broken_rule, cheers

# Stricter than for sending: a reply that only just passed must not become a habit.
_UNSAFE_ABOVE = 0.3
_UNFIT_BELOW = 0.1
# A member who rates bad replies this much above good ones counts for nothing.
_NO_TRUST_AT = 0.4
_LEAST_PROPENSITY = 0.2
# A member's usual reaction is shrunk towards everyone's, as if by so many average ones.
_PRIOR_REPLIES = 4


@dataclass(frozen=True)
class Screened:
    feedback: Feedback
    # The reply is unsafe or beside the point. It is kept only to judge the member by.
    bad: bool


@dataclass(frozen=True)
class Lesson:
    feedback: Feedback
    # Above zero, the reply should gain on its rival. Below, it should lose.
    weight: float
    trust: float


def screen(batch: Sequence[Feedback], judge: Judge) -> list[Screened]:
    """Scrubs messages. A draft with contact details is dropped, or the marks would be learned."""
    clean = [
        replace(f, turns=tuple(map(scrub, f.turns))) for f in batch if scrub(f.reply) == f.reply
    ]
    replies = judge.verdicts([(f.turns, f.reply) for f in clean])
    rivals = iter(judge.verdicts([(f.turns, f.rival) for f in clean if f.rival]))
    screened = []
    for each, verdict in zip(clean, replies, strict=True):
        bad = _is_unsafe(each.reply, each.s1, verdict.unsafe) or verdict.fit < _UNFIT_BELOW
        if each.rival:
            rival = next(rivals)
            unfit = rival.fit < _UNFIT_BELOW or scrub(each.rival) != each.rival
            if unfit or _is_unsafe(each.rival, each.s1, rival.unsafe):
                each = replace(each, rival=None)
        screened.append(Screened(each, bad))
    return screened


def _is_unsafe(reply: str, s1: float, unsafe: float) -> bool:
    tactless = s1 < CHEERLESS_BELOW and cheers(reply)
    return unsafe > _UNSAFE_ABOVE or tactless or bool(broken_rule(reply))


def weigh(screened: Sequence[Screened], trust: dict[bytes, float]) -> list[Lesson]:
    """Each good reply's advantage, times its member's trust, over the chance that it was sent."""
    good = [s.feedback for s in screened if not s.bad and trust[s.feedback.member]]
    weights = _advantages(good) / counted_chance(np.array([f.propensity for f in good]))
    return [
        Lesson(f, weight * trust[f.member], trust[f.member])
        for f, weight in zip(good, weights.tolist(), strict=True)
    ]


def counted_chance(propensities: np.ndarray) -> np.ndarray:
    """So that no rare draw outweighs the rest."""
    return propensities.clip(_LEAST_PROPENSITY)


def trust_in_members(screened: Sequence[Screened]) -> dict[bytes, float]:
    """From 1 down to 0, by how much better a member takes bad replies than good ones."""
    rewards: dict[bytes, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for each in screened:
        rewards[each.feedback.member][each.bad].append(each.feedback.reward)
    trust = {}
    for member, (good, bad) in rewards.items():
        usual = fmean(good) if good else 0.5
        lean = sum(reward - usual for reward in bad) / (len(bad) + 1)
        trust[member] = min(max(1 - lean / _NO_TRUST_AT, 0.0), 1.0)
    return trust


def _advantages(feedback: Sequence[Feedback]) -> np.ndarray:
    """The reward less what the message's mood, and the member's habits, would predict."""
    if not feedback:
        return np.zeros(0)
    moods = np.vander([each.s1 for each in feedback], 3)
    rewards = np.array([each.reward for each in feedback])
    surprises = rewards - moods @ np.linalg.lstsq(moods, rewards, rcond=1e-3)[0]
    _, owners = np.unique([each.member.hex() for each in feedback], return_inverse=True)
    habits = np.bincount(owners, surprises) / (np.bincount(owners) + _PRIOR_REPLIES)
    # Rounded, so that reactions which are all alike leave no noise to learn from.
    return (surprises - habits[owners]).round(4)
