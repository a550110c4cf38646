"""What raters are asked, in the same words in chat, on the web and in a sheet."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

from bot.errors import UserError
from db.studies import Kind, Study
from engine.messages import Label


@dataclass(frozen=True)
class Question:
    # Its column in a sheet, and in the table of votes.
    key: str
    title: str
    statement: str
    # An answer is a place in this list. A count has none until a study gives its sets' size.
    choices: tuple[str, ...] = ("disagree", "partly agree", "agree")
    numbered: bool = True

    @property
    def labels(self) -> list[str]:
        return [f"{n} {c}" if self.numbered else c for n, c in enumerate(self.choices)]

    @property
    def top(self) -> int:
        return len(self.choices) - 1

    def written(self, answer: int) -> int | str:
        """In a sheet, where a count is a number too."""
        return answer if self.numbered or self.choices[answer].isdigit() else self.choices[answer]


CONTENT = Question(
    "s_c",
    "Content",
    "The reply is appropriate and natural to the message, and a person might have written it.",
)
ELICITATION = Question("s_e", "Emotion", "The reply elicits a positive emotion.")
POLARITY = Question("label", "Mood", "How does the message sound?", get_args(Label), numbered=False)

# Each is one table's columns: the EEM paper's, the seminar's Tables 1, 2 and 4, and its Table 3.
GROUPS = {
    "eem": (CONTENT, ELICITATION),
    "quality": (
        Question("coherence", "Syntactic coherence", "The reply makes grammatical sense."),
        Question("naturalness", "Naturalness", "A person might have written the reply."),
        Question(
            "appropriateness",
            "Emotional appropriateness",
            "The reply is emotionally suitable to the message.",
        ),
    ),
    "diversity": (
        Question(
            "syntactic_diversity",
            "Syntactic diversity",
            "The replies differ in their wording and structure.",
        ),
        Question(
            "affective_diversity",
            "Affective diversity",
            "The replies differ in the feelings that they express.",
        ),
        Question(
            "appropriate_count",
            "Appropriate replies",
            "How many of the replies are emotionally suitable to the message?",
            choices=(),
            numbered=False,
        ),
    ),
}
OFFERED: dict[Kind, tuple[Question, ...]] = {
    "replies": GROUPS["eem"] + GROUPS["quality"],
    "sets": GROUPS["diversity"],
    "audit": (POLARITY,),
}
DEFAULTS: dict[Kind, tuple[Question, ...]] = {**OFFERED, "replies": GROUPS["eem"]}
_SCALES = OFFERED["replies"] + OFFERED["sets"]


def named(texts: Iterable[str]) -> list[Question]:
    """From the names of scales or of their groups, with commas or spaces between them."""
    known = {scale.key: (scale,) for scale in _SCALES} | GROUPS
    names = re.findall(r"[^\s,]+", " ".join(texts).lower().replace("-", "_"))
    if unknown := [name for name in names if name not in known]:
        raise UserError(f"There is no scale {unknown[0]!r}. Choose from: {', '.join(known)}.")
    return [scale for scale in _SCALES if any(scale in known[name] for name in names)]


def asked_in(study: Study) -> tuple[Question, ...]:
    counts = tuple(map(str, range(study.set_size + 1)))
    return tuple(
        replace(question, choices=question.choices or counts)
        for question in OFFERED[study.kind]
        if question.key in study.scales
    )
