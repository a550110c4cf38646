"""A draw between the best draft and a runner-up.

A good reaction may be owed to the message alone. Only a draw shows the part that the reply had.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from engine.decoding.chooser import Draft, acceptable, choose
from engine.decoding.judge import Verdict
from engine.decoding.moves import MOVES, Move

# A runner-up may differ in style, but must answer the message nearly as well as the best draft.
_FIT_SHARE = 0.5
_LIKELIHOOD_GAP = 0.75


@dataclass(frozen=True)
class Pick:
    draft: Draft
    # The chance that this one was sent, and not its rival.
    propensity: float
    rival: str | None = None


def draw_move(dice: random.Random) -> Move | None:
    """What a further draft is to try. None leaves the draw to the usual drafts."""
    return dice.choice([*MOVES.values(), None])


def pick(
    drafts: Sequence[Draft],
    verdicts: Sequence[Verdict],
    lam: float,
    explore: float,
    dice: random.Random,
) -> Pick | None:
    """The best draft, or with chance `explore` a runner-up that could also have been sent."""
    if (best := choose(drafts, verdicts, lam)) is None:
        return None
    best_fit = verdicts[drafts.index(best)].fit
    least_likely = best.mean_log_probability - _LIKELIHOOD_GAP
    others = [
        draft
        for draft, verdict in zip(drafts, verdicts, strict=True)
        if draft.text != best.text
        and acceptable(verdict)
        and verdict.fit >= _FIT_SHARE * best_fit
        # A guided draft is unlikely by design.
        and (draft.guided or draft.mean_log_probability >= least_likely)
    ]
    if not (others and explore):
        return Pick(best, 1.0)
    runner_up = dice.choice([draft for draft in others if draft.guided] or others)
    if dice.random() < explore:
        return Pick(runner_up, explore, best.text)
    return Pick(best, 1 - explore, runner_up.text)
