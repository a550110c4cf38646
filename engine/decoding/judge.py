"""Reads a message with a draft reply: is it unsafe, does it fit, how will the person react?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from engine.models.catalog import SHIPPED
from engine.models.encoder import Encoder, TextModel

HEADS = ("unsafe", "fit", "reaction")
_CONVERSATION_TOKENS = 56
_REPLY_TOKENS = 48


@dataclass(frozen=True)
class Verdict:
    unsafe: float
    fit: float
    # The predicted positivity of the person's next message, s2.
    reaction: float


class Judge:
    def __init__(self, model: TextModel) -> None:
        self.model = model

    @classmethod
    def load(cls, folder: Path = SHIPPED / "judge") -> Self:
        return cls(TextModel.load(folder))

    def verdicts(self, pairs: Sequence[tuple[Sequence[str], str]]) -> list[Verdict]:
        """Each pair is a conversation's turns, ending with the person's, and a reply."""
        heads = self.model.predict([pair_tokens(self.model.encoder, *pair) for pair in pairs])
        return [Verdict(*each) for each in zip(*(heads[name] for name in HEADS), strict=True)]


def pair_tokens(encoder: Encoder, turns: Sequence[str], reply: str) -> list[int]:
    """The person's last two messages, since a terse one means little alone, then the reply."""
    conversation = encoder.tokens(" / ".join(turns[-3::2] if len(turns) > 1 else turns))
    return encoder.framed(
        conversation[-_CONVERSATION_TOKENS:], encoder.tokens(reply)[:_REPLY_TOKENS]
    )
