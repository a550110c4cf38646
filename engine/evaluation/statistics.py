"""Figures with 95% intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    count: int
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        interval = "" if self.low is None else f" [{self.low:.3f}, {self.high:.3f}]"
        return f"{self.name}: {round(self.value, 3):g}{interval} (n = {self.count})"


def share(name: str, hits: Sequence[bool]) -> Figure:
    """With Wilson's interval, which stays honest near 0 and 1."""
    n, p, z = len(hits), sum(hits) / len(hits), 1.96
    centre, spread = p + z**2 / (2 * n), z * (p * (1 - p) / n + z**2 / (4 * n**2)) ** 0.5
    return Figure(name, p, n, *((centre + side) / (1 + z**2 / n) for side in (-spread, spread)))


def mean(name: str, values: Sequence[float]) -> Figure:
    return _bootstrap(name, np.mean, np.array(values))


def pearson(name: str, xs: Sequence[float], ys: Sequence[float]) -> Figure:
    return _bootstrap(name, lambda rows: np.corrcoef(rows.T)[0, 1], np.array([xs, ys]).T)


def _bootstrap(name: str, statistic: Callable[[np.ndarray], float], rows: np.ndarray) -> Figure:
    generator = np.random.default_rng(0)
    samples = [statistic(generator.choice(rows, len(rows))) for _ in range(2000)]
    low, high = np.quantile(samples, [0.025, 0.975])
    return Figure(name, float(statistic(rows)), len(rows), float(low), float(high))
