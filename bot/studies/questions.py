"""What raters are asked, in the same words in chat, on the web and in a sheet."""

from dataclasses import dataclass
from typing import get_args

from db.studies import Kind
from engine.messages import Label


@dataclass(frozen=True)
class Question:
    key: str
    title: str
    statement: str
    # An answer is a place in this list.
    choices: tuple[str, ...]
    numbered: bool = True

    @property
    def labels(self) -> list[str]:
        return [f"{n} {c}" if self.numbered else c for n, c in enumerate(self.choices)]

    def written(self, answer: int) -> int | str:
        return answer if self.numbered else self.choices[answer]


_AGREEMENT = ("disagree", "partly agree", "agree")
CONTENT = Question(
    "s_c",
    "Content",
    "The reply is appropriate and natural to the message, and a person might have written it.",
    _AGREEMENT,
)
ELICITATION = Question("s_e", "Emotion", "The reply elicits a positive emotion.", _AGREEMENT)
POLARITY = Question("label", "Mood", "How does the message sound?", get_args(Label), numbered=False)

QUESTIONS: dict[Kind, tuple[Question, ...]] = {
    "replies": (CONTENT, ELICITATION),
    "audit": (POLARITY,),
}
