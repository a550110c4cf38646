"""A run's tables as Markdown, beside the paper's."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from engine.corpora.triplets import Triplet
from engine.evaluation.statistics import Figure, mean, pearson
from engine.recurrent.claims import PUBLISHED, Claim
from engine.recurrent.evaluation import Elicited
from engine.recurrent.results import Result, diversity

Figures = Mapping[str, Mapping[str, Figure]]
# Each with its digits.
_ELICITATION = {"perplexity": 1, "s2": 3, "rise": 3}
_MORE = {"perplexity_at_1": 1, "perplexity_swapped": 1, "increment": 3, "reply_positivity": 3}
_DIVERSITY = {"distinct_1": 3, "distinct_2": 3, "commonest": 3}


def document(heading: str, sections: Mapping[str, str]) -> str:
    parts = [heading, *(f"## {title}\n\n{body}" for title, body in sections.items())]
    return "\n\n".join(parts) + "\n"


def table_1(results: Iterable[Result], figures: Figures) -> str:
    head = ["Model", "PPL", "ŝ2", "ŝ2 − s1", "Distinct-1", "Distinct-2", "Commonest reply"]
    rows = [
        [
            result.title,
            *cells(figures[result.name], _ELICITATION | _DIVERSITY),
            *_published(result.name),
        ]
        for result in results
    ]
    return markdown_table([*head, "Paper's PPL", "Paper's ŝ2", "Paper's Δŝ′"], rows)


def details(results: Iterable[Result], figures: Figures) -> str:
    head = ["Model", "PPL at factor 1", "PPL, wrong message", "Δŝ′ by Eq. 2", "Reply's positivity"]
    rows = [
        [
            result.title,
            *cells(figures[result.name], _MORE),
            *(str(result.training.get(key, "")) for key in ("items_seen", "minutes", "mean_mu")),
        ]
        for result in results
    ]
    return markdown_table([*head, "Triplets seen", "Minutes", "Mean μ"], rows)


def verdicts(claims: Iterable[Claim]) -> str:
    rows = [[c.text, c.figure.name, shown(c.figure, 3), c.verdict] for c in claims]
    return markdown_table(["Claim", "Evidence", "Value", "Verdict"], rows)


def simulator_check(asked: Sequence[Triplet], after_real_replies: Elicited) -> str:
    """A simulator that ignores the reply makes every model's ŝ2 alike."""
    real, simulated = [t.s2 or 0.0 for t in asked], after_real_replies.s2
    rows = [
        ["Real s2", shown(mean("", real), 3)],
        ["Simulated ŝ2", shown(mean("", simulated), 3)],
    ]
    if len(set(real)) > 1 and len(set(simulated)) > 1:
        with np.errstate(all="ignore"):  # A resample may hold one value only, and so have no r.
            rows.append(["Pearson's r between them", shown(pearson("", real, simulated), 3)])
    commonest = diversity(after_real_replies.reactions)[-1]
    rows.append(["Share of the commonest simulated reaction", shown(commonest, 3)])
    return markdown_table(["After the corpus's own replies", "Value"], rows)


def cases(messages: Sequence[str], replies: Mapping[str, Sequence[str]]) -> str:
    rows = [[title, *(literal(reply) for reply in own)] for title, own in replies.items()]
    return markdown_table(["Model", *messages], rows)


def _published(name: str) -> list[str]:
    if name not in PUBLISHED:
        return [""] * 3
    return [f"{value:.{n}f}" for value, n in zip(PUBLISHED[name], (2, 3, 3), strict=True)]


def cells(figures: Mapping[str, Figure], digits: Mapping[str, int]) -> list[str]:
    return [shown(figures[name], n) if name in figures else "" for name, n in digits.items()]


def shown(figure: Figure, digits: int) -> str:
    value = f"{figure.value:.{digits}f}"
    if figure.low is None or np.isnan(figure.low):
        return value
    return f"{value} [{figure.low:.{digits}f}, {figure.high:.{digits}f}]"


def literal(text: str) -> str:
    """A model writes whatever marks its corpus held."""
    return re.sub(r"[\\`*_<>\[\]|&~$]", r"\\\g<0>", text)


def markdown_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))
