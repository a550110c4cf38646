"""What people made of a model version, to show beside the gate's verdict."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from bot.studies.report import ReportCache, Scores
from db import studies
from db.database import Transaction
from db.studies import Study


@dataclass(frozen=True)
class Comparison:
    study: Study
    # The version's arm, less another version's.
    difference: Scores

    def __str__(self) -> str:
        gap = self.difference
        figures = ", ".join(f"{key} {found.text('+')}" for key, found in gap.scales.items())
        return f"Rated by people in “{self.study.name}”, {gap.arm} against {gap.minus}: {figures}"


async def by_version(
    tx: Transaction, names: Collection[str], reports: ReportCache
) -> dict[str, list[Comparison]]:
    """From the finished studies that set one of these versions against another."""
    found: dict[str, list[Comparison]] = defaultdict(list)
    for study in await studies.every(tx):
        version = {arm.name: arm.version for arm in await studies.arms_of(tx, study) if arm.version}
        compared = set(version.values())
        if len(compared) < 2 or compared.isdisjoint(names):
            continue
        if not (await studies.coverage(tx, study)).finished:
            continue
        for gap in (await reports.get(tx, study)).panels["people"].differences:
            ours, theirs = version.get(gap.arm), version.get(gap.minus or "")
            if ours and theirs and ours != theirs:
                found[ours].append(Comparison(study, gap))
                found[theirs].append(Comparison(study, gap.reversed()))
    return dict(found)
