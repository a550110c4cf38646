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

from engine.learning.lessons import Lesson
from engine.learning.sampling import MIN_DRAWN

_PIECE = re.compile(r"[\w']+|[^\w\s]")
_MOST_TRAITS = 1500
_ROUNDS = 200
# A trait counts once its effect is so many standard errors from none.
_NOTICEABLE = 2.5
# The part that a draw's own reaction keeps, as wording does not show every taste.
_OWN_SHARE = 0.1
# A draw that tells less than this share of what the clearest ones do is not worth its time.
_CLEAR_SHARE = 0.3


def telling(drawn: Sequence[Lesson]) -> list[Lesson]:
    """The draws worth training on, in their order, each weighted by all that is known."""
    if not drawn:
        return []
    own = np.array([lesson.weight for lesson in drawn])
    weights = (1 - _OWN_SHARE) * preferences(drawn) + _OWN_SHARE * own
    sizes = np.sort(np.abs(weights))
    least = min(_CLEAR_SHARE * np.quantile(sizes, 0.95), sizes[-2 * MIN_DRAWN :][0])
    return [
        replace(lesson, weight=weight)
        for lesson, weight in zip(drawn, weights.tolist(), strict=True)
        if weight and abs(weight) >= least
    ]


def preferences(drawn: Sequence[Lesson]) -> np.ndarray:
    """For each draw, how much more reward its reply would get than its rival."""
    differences = _differences(drawn)
    # Sending a draft was a surprise of 1 − its chance. Only that part of the choice is free of
    # the message, so only it may explain the reward (the R-learner of Nie and Wager, 2021).
    chances = np.array([lesson.feedback.propensity for lesson in drawn])
    advantages = np.array([lesson.weight for lesson in drawn]) * chances
    return differences @ _lasso(differences * (1 - chances[:, None]), advantages)


def _traits(text: str) -> set[str | tuple[str, str]]:
    """Its words and marks, and their pairs, with the start and the end."""
    pieces = _PIECE.findall(text)
    return {*pieces, *pairwise(["", *pieces, ""])}


def _differences(drawn: Sequence[Lesson]) -> np.ndarray:
    """(draws, traits): 1 where only the reply has the trait, and −1 where only its rival has."""
    pairs = [(_traits(x.feedback.reply), _traits(x.feedback.rival or "")) for x in drawn]
    counts = Counter(trait for reply, rival in pairs for trait in reply ^ rival)
    commonest = sorted(counts, key=lambda trait: (-counts[trait], repr(trait)))[:_MOST_TRAITS]
    columns = {trait: column for column, trait in enumerate(commonest)}
    differences = np.zeros((len(pairs), len(columns)), np.float32)
    for row, (reply, rival) in zip(differences, pairs, strict=True):
        for trait in (reply ^ rival) & columns.keys():
            row[columns[trait]] = 1 if trait in reply else -1
    return differences


def _lasso(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """By greedy coordinate descent. Most traits are left with no effect."""
    sizes = (inputs**2).sum(0)
    bars = _NOTICEABLE * targets.std() * np.sqrt(sizes + 1)
    effects, left = np.zeros(inputs.shape[1]), targets.astype(inputs.dtype)
    for _ in range(_ROUNDS if len(sizes) else 0):
        pull = inputs.T @ left + sizes * effects
        best = np.sign(pull) * np.maximum(np.abs(pull) - bars, 0) / sizes
        column = int(np.argmax(np.abs(best - effects) * np.sqrt(sizes)))
        left -= inputs[:, column] * (best[column] - effects[column])
        effects[column] = best[column]
    return effects
