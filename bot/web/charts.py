"""Places a chart's marks, in percent of its box, so that its text keeps its size at any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    label: str
    # What it says in words, for a tooltip and for the table under the chart.
    text: str
    # None leaves a gap.
    value: float | None
    interval: tuple[float, float] | None = None
    style: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    points: Sequence[Point]
    ticks: Sequence[float]
    # Only every so many points are labelled, or the labels would collide on a phone.
    label_every: int
    # In a histogram these take the labels' place, spread from one end to the other.
    edges: Sequence[str] = ()

    @property
    def slot(self) -> float:
        return 100 / len(self.points)

    def x(self, index: int, offset: float = 0.5) -> str:
        return f"{(index + offset) * self.slot:.2f}%"

    def height(self, amount: float) -> str:
        return f"{100 * amount / (self.ticks[-1] - self.ticks[0]):.2f}%"

    def y(self, value: float) -> str:
        return self.height(self.ticks[-1] - value)


def chart(title: str, points: Sequence[Point], label_every: int, least_step: float) -> Chart:
    """Its axis takes in zero and every mark, in round steps."""
    values = [
        0.0,
        *(v for p in points if p.value is not None for v in (p.value, *(p.interval or ()))),
    ]
    rough = max((max(values) - min(values)) / 4, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough)
    first, last = math.floor(min(values) / step), math.ceil(max(values) / step)
    ticks = [round(n * step, 6) for n in range(first, max(last, first + 1) + 1)]
    return Chart(title, points, ticks, label_every)
