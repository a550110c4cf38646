"""What members prefer in a reply's wording, estimated over all draws together.

One reaction is mostly noise, and says nothing of the draft that was not sent. Pooled, the
reactions tell which of any two drafts would be taken better.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.learning.lessons import Lesson, counted_chance
from engine.learning.sampling import MIN_DRAWN

_Trait = str | tuple[str, str]
_PIECE = re.compile(r"[\w']+|[^\w\s]")
_MOST_TRAITS = 1500
_ROUNDS = 200
# A trait counts once its effect is so many standard errors from none.
_NOTICEABLE = 2.5
# The part that a draw's own reaction keeps, as wording does not show every taste.
_OWN_SHARE = 0.1
# A draw that tells less than this share of what the clearest ones do is not worth its time.
_CLEAR_SHARE = 0.3


class Preferences:
    def __init__(self, drawn: Sequence[Lesson]) -> None:
        counts = Counter(trait for lesson in drawn for trait in _differences(lesson))
        self._traits = sorted(counts, key=lambda t: (-counts[t], repr(t)))[:_MOST_TRAITS]
        # Sending a draft was a surprise of 1 − its chance. Only that part of the choice is free of
        # the message, so only it may explain the reward (the R-learner of Nie and Wager, 2021).
        chances = np.array([lesson.feedback.propensity for lesson in drawn], np.float32)
        advantages = np.array([lesson.weight for lesson in drawn], np.float32) * counted_chance(
            chances
        )
        self._effects = _lasso(self._table(drawn) * (1 - chances[:, None]), advantages)

    def gains(self, drawn: Sequence[Lesson]) -> np.ndarray:
        """For each draw, how much more reward its reply would get than its rival."""
        return self._table(drawn) @ self._effects

    def telling(self, drawn: Sequence[Lesson]) -> list[Lesson]:
        """The draws worth training on, in their order, each weighted by all that is known."""
        if not drawn:
            return []
        own = np.array([lesson.weight for lesson in drawn])
        weights = (1 - _OWN_SHARE) * self.gains(drawn) + _OWN_SHARE * own
        sizes = np.sort(np.abs(weights))
        least = min(_CLEAR_SHARE * np.quantile(sizes, 0.95), sizes[-2 * MIN_DRAWN :][0])
        return [
            replace(lesson, weight=weight)
            for lesson, weight in zip(drawn, weights.tolist(), strict=True)
            if weight and abs(weight) >= least
        ]

    def focused(self, held_out: Sequence[Lesson]) -> list[Lesson]:
        """For the gate: a draw counts for more where its drafts differ in what members care about.

        That is known without its reaction, and whichever draft was sent, so chance gains nothing.
        """
        sizes = np.abs(self.gains(held_out))
        shares = _OWN_SHARE + (1 - _OWN_SHARE) * sizes / (sizes.max(initial=0) or 1)
        return [
            replace(lesson, weight=lesson.weight * share)
            for lesson, share in zip(held_out, shares.tolist(), strict=True)
        ]

    def _table(self, drawn: Sequence[Lesson]) -> np.ndarray:
        """(draws, traits)."""
        columns = {trait: column for column, trait in enumerate(self._traits)}
        table = np.zeros((len(drawn), len(columns)), np.float32)
        for row, lesson in zip(table, drawn, strict=True):
            for trait, sign in _differences(lesson).items():
                if trait in columns:
                    row[columns[trait]] = sign
        return table


def _differences(lesson: Lesson) -> dict[_Trait, int]:
    """1 for a trait of the reply alone, and −1 for one of its rival alone."""
    reply, rival = _traits(lesson.feedback.reply), _traits(lesson.feedback.rival or "")
    return dict.fromkeys(reply - rival, 1) | dict.fromkeys(rival - reply, -1)


def _traits(text: str) -> set[_Trait]:
    """Its words and marks, and their pairs, with the start and the end."""
    pieces = _PIECE.findall(text)
    return {*pieces, *pairwise(["", *pieces, ""])}


def _lasso(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """By greedy coordinate descent. Most traits are left with no effect."""
    effects, left = np.zeros(inputs.shape[1]), targets.copy()
    if not inputs.size:
        return effects
    sizes = (inputs**2).sum(0)
    bars = _NOTICEABLE * targets.std() * np.sqrt(sizes + 1)
    for _ in range(_ROUNDS):
        pull = inputs.T @ left + sizes * effects
        best = np.sign(pull) * np.maximum(np.abs(pull) - bars, 0) / sizes
        column = int(np.argmax(np.abs(best - effects) * np.sqrt(sizes)))
        left -= inputs[:, column] * (best[column] - effects[column])
        effects[column] = best[column]
    return effects
