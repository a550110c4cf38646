"""Fleiss' kappa (1971)."""

from collections.abc import Sequence

import numpy as np

# Landis and Koch (1977), whose words the paper uses.
_STRENGTHS = ((0.2, "slight"), (0.4, "fair"), (0.6, "moderate"), (0.8, "substantial"))


def fleiss_kappa(counts: Sequence[Sequence[int]]) -> float | None:
    """From each item's votes by category. None if no item has two, or all votes are the same.

    In an unfinished study items differ in their number of votes. Each then weighs the same.
    """
    table = np.array([row for row in counts if sum(row) > 1], dtype=float)
    if not len(table):
        return None
    raters = table.sum(axis=1)
    observed = np.mean((table * (table - 1)).sum(axis=1) / (raters * (raters - 1)))
    by_chance = np.sum(np.mean(table / raters[:, None], axis=0) ** 2)
    return None if by_chance == 1 else float((observed - by_chance) / (1 - by_chance))


def strength(kappa: float) -> str:
    if kappa < 0:
        return "poor"
    return next((word for top, word in _STRENGTHS if kappa <= top), "almost perfect")
