"""A study's figures, from however many votes it has."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from bot.studies.agreement import fleiss_kappa, strength
from bot.studies.questions import POLARITY, asked_in
from db import studies, study_results
from db.database import Transaction
from db.studies import Arm, Coverage, Study
from db.study_results import Item, Vote
from engine.messages import Reading
from engine.wording import counted

# A bootstrap of fewer messages looks far surer than it is.
MIN_FOR_INTERVAL = 10
_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A mean over messages, with its 95% interval."""

    value: float | None
    low: float | None
    high: float | None
    messages: int

    def text(self, sign: str = "") -> str:
        if self.value is None:
            return "no votes"
        interval = "" if self.low is None else f" [{self.low:{sign}.2f}, {self.high:{sign}.2f}]"
        return f"{self.value:{sign}.2f}{interval}"

    def __neg__(self) -> "Estimate":
        value, low, high = (x and -x for x in (self.value, self.high, self.low))
        return Estimate(value, low, high, self.messages)


@dataclass(frozen=True)
class Scores:
    arm: str
    # Set for a paired difference: `arm` less this one.
    minus: str | None
    scales: dict[str, Estimate]

    @property
    def messages(self) -> int:
        """A vote answers every question, so the scales do not differ in this."""
        return next(iter(self.scales.values())).messages

    def reversed(self) -> "Scores":
        assert self.minus is not None
        return Scores(self.minus, self.arm, {key: -gap for key, gap in self.scales.items()})


@dataclass(frozen=True)
class Agreement:
    kappa: float | None
    items: int

    def text(self) -> str:
        if self.kappa is None:
            return (
                "undefined: all votes are the same" if self.items else "no item has two votes yet"
            )
        return f"{self.kappa:.3f} ({strength(self.kappa)}; {counted(self.items, 'item')})"


@dataclass(frozen=True)
class Audit:
    # Against each rater's label, as in the paper.
    accuracy: Estimate
    # Against the commonest label, where there is one.
    majority_accuracy: Estimate
    # Votes by the classifier's label, then by the rater's.
    confusion: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Panel:
    raters: int
    votes: int
    arms: list[Scores]
    differences: list[Scores]
    agreement: dict[str, Agreement]
    audit: Audit | None


@dataclass(frozen=True)
class Report:
    study: Study
    coverage: Coverage
    # "people" and "models", each if it has voted. They are never pooled.
    panels: dict[str, Panel]


async def build(tx: Transaction, study: Study) -> Report:
    arms = await studies.arms_of(tx, study)
    items = await study_results.items_of(tx, study)
    votes = await study_results.votes_of(tx, study)
    panels = {
        name: await asyncio.to_thread(_panel, study, arms, items, own)
        for name, by_model in (("people", False), ("models", True))
        if (own := [vote for vote in votes if vote.by_model == by_model])
    }
    return Report(study, await studies.coverage(tx, study), panels)


class ReportCache:
    """For pages, one of which shows many studies."""

    def __init__(self) -> None:
        self._latest: dict[int, tuple[object, Report]] = {}

    async def get(self, tx: Transaction, study: Study) -> Report:
        revision = await study_results.revision(tx, study)
        if study.id not in self._latest or self._latest[study.id][0] != revision:
            self._latest[study.id] = revision, await build(tx, study)
        return self._latest[study.id][1]


def _panel(
    study: Study, arms: Sequence[Arm], items: Sequence[Item], votes: Sequence[Vote]
) -> Panel:
    # By question, then by item.
    given: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for vote in votes:
        for key, answer in vote.answers.items():
            given[key][vote.item_id].append(answer)
    agreement = {}
    for question in asked_in(study):
        choices = range(len(question.choices))
        counts = [[own.count(c) for c in choices] for own in given[question.key].values()]
        agreement[question.key] = Agreement(fleiss_kappa(counts), sum(sum(c) > 1 for c in counts))
    means = {a.name: {key: _by_message(a, items, given[key]) for key in study.scales} for a in arms}
    return Panel(
        raters=len({vote.rater_id for vote in votes}),
        votes=len(votes),
        arms=[
            Scores(a, None, {key: estimate([*own[key].values()]) for key in own})
            for a, own in means.items()
        ],
        differences=[
            Scores(a, b, {key: _paired(means[a][key], means[b][key]) for key in study.scales})
            for a, b in combinations(means, 2)
        ],
        agreement=agreement,
        audit=_audit(items, given[POLARITY.key]) if study.kind == "audit" else None,
    )


def _by_message(
    arm: Arm, items: Sequence[Item], given: Mapping[str, list[int]]
) -> dict[int, float]:
    return {i.message_id: fmean(given[i.id]) for i in items if arm.name in i.arms and i.id in given}


def _paired(ours: Mapping[int, float], theirs: Mapping[int, float]) -> Estimate:
    return estimate(
        [score - theirs[message] for message, score in ours.items() if message in theirs]
    )


def _audit(items: Sequence[Item], given: Mapping[str, list[int]]) -> Audit:
    labels = POLARITY.choices
    confusion = {label: dict.fromkeys(labels, 0) for label in labels}
    shares, majority_hits = [], []
    for item in items:
        if item.id not in given or item.positivity is None:
            continue
        predicted = Reading(item.positivity, False, "").label
        said = Counter(labels[answer] for answer in given[item.id])
        for label, count in said.items():
            confusion[predicted][label] += count
        shares.append(said[predicted] / said.total())
        (commonest, most), *others = said.most_common()
        if all(count < most for _, count in others):
            majority_hits.append(float(commonest == predicted))
    return Audit(estimate(shares), estimate(majority_hits), confusion)


def estimate(values: Sequence[float]) -> Estimate:
    """Messages are resampled, as the votes on one message are not independent."""
    if len(values) < MIN_FOR_INTERVAL:
        return Estimate(fmean(values) if values else None, None, None, len(values))
    # Scores take few distinct values, so drawing how often each comes up is quick at any size.
    distinct, counts = np.unique(values, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(values), counts / len(values), _RESAMPLES)
    low, high = np.quantile((draws * distinct).sum(axis=1) / len(values), [0.025, 0.975])
    return Estimate(fmean(values), float(low), float(high), len(values))
