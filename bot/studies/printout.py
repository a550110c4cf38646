"""A study's report for the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from bot.studies.report import Audit, Panel, Report
from db.studies import Coverage, Study
from engine.wording import counted


def summary(study: Study, coverage: Coverage) -> dict[str, object]:
    created = study.created_at.isoformat(timespec="seconds")
    return asdict(study) | asdict(coverage) | {"created_at": created, "finished": coverage.finished}


def headline(study: Study, coverage: Coverage) -> str:
    kind = f"sets of {study.set_size}" if study.kind == "sets" else study.kind
    return (
        f"{study.id}. {study.name} ({kind}): {counted(coverage.messages, 'message')}, "
        f"{counted(coverage.items, 'item')}, "
        f"{coverage.votes:,} of {counted(coverage.votes_wanted, 'vote')} by people, "
        f"{'finished' if coverage.finished else 'unfinished'}"
    )


def record(report: Report) -> dict[str, object]:
    panels = {name: asdict(panel) for name, panel in report.panels.items()}
    for panel in panels.values():
        for scores in panel["arms"] + panel["differences"]:
            scores |= scores.pop("scales")
    return summary(report.study, report.coverage) | {"people": None, "models": None} | panels


def lines(report: Report) -> Iterator[str]:
    yield headline(report.study, report.coverage)
    if not report.panels:
        yield "No votes yet. Use `eem study invite`, `eem study export`, or /rate in chat."
    for name, panel in report.panels.items():
        yield f"\nRated by {name} (raters: {panel.raters}, votes: {panel.votes}; 95% intervals)"
        yield from _audit(panel.audit) if panel.audit else _scores(panel, report.study.scales)
        for key, agreement in panel.agreement.items():
            yield f"Fleiss' kappa, {key}: {agreement.text()}"


def _scores(panel: Panel, scales: Sequence[str]) -> Iterator[str]:
    rows = [["arm", *scales, "messages"]]
    for each in (*panel.arms, *panel.differences):
        name, sign = (f"{each.arm} - {each.minus}", "+") if each.minus else (each.arm, "")
        rows.append([name, *(each.scales[key].text(sign) for key in scales), str(each.messages)])
    return _aligned(rows)


def _audit(audit: Audit) -> Iterator[str]:
    rows = [[label, *map(str, said.values())] for label, said in audit.confusion.items()]
    yield from _aligned([["classifier \\ raters", *audit.confusion], *rows])
    yield f"Accuracy against each rater: {audit.accuracy.text()}"
    yield f"Accuracy against the majority: {audit.majority_accuracy.text()}"


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
