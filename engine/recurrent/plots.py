"""Figures 4, 5 and 6 of the paper."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from engine.evaluation.statistics import Figure
from engine.extras import research_extra
from engine.messages import NEGATIVE_BELOW, POSITIVE_ABOVE
from engine.recurrent.evaluation import Attended

with research_extra():
    from matplotlib.figure import Figure as Canvas


def curves(path: Path, models: Mapping[str, Mapping[float, Figure]]) -> None:
    canvas = Canvas((6, 4), layout="constrained")
    axes = canvas.subplots()
    for (title, curve), marker in zip(models.items(), "^so", strict=False):
        values, lows, highs = np.array([(f.value, f.low, f.high) for f in curve.values()]).T
        axes.plot(list(curve), values, marker=marker, label=title)
        axes.fill_between(list(curve), lows, highs, alpha=0.15)
    axes.set(xlabel="Eliciting factor", ylabel="ŝ2 − s1, with 95% intervals")
    axes.legend()
    canvas.savefig(path, dpi=150)


def distribution(path: Path, histogram: np.ndarray) -> None:
    canvas = Canvas((6, 4), layout="constrained")
    axes = canvas.subplots()
    edges = np.linspace(0, 1, histogram.shape[1] + 1)
    for name, counts in zip(("s1", "s2"), histogram, strict=True):
        axes.stairs(counts / counts.sum(), edges, label=name, linewidth=2)
    for bound in (NEGATIVE_BELOW, POSITIVE_ABOVE):
        axes.axvline(bound, color="grey", linestyle=":")
    axes.set(xlabel="Emotion score: negative, neutral, positive", ylabel="Share of triplets")
    axes.legend()
    canvas.savefig(path, dpi=150)


def attention(path: Path, by_lambda: Mapping[float, Attended]) -> None:
    canvas = Canvas((4 * len(by_lambda), 8), layout="constrained")
    grid = canvas.subplots(2, len(by_lambda), squeeze=False)
    for column, (lam, attended) in zip(grid.T, by_lambda.items(), strict=True):
        for axes, side, alpha in zip(
            column, ("Positive", "Negative"), attended.weights, strict=True
        ):
            image = axes.imshow(alpha.numpy(), cmap="Blues", vmin=0, vmax=1, aspect="auto")
            axes.set_xticks(range(len(attended.message)), attended.message)
            axes.set_yticks(range(len(attended.reply)), attended.reply)
            axes.set_title(f"{side} attention, λ = {lam:g}")
    canvas.colorbar(image, ax=grid, shrink=0.5)
    canvas.savefig(path, dpi=150)
