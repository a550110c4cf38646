"""(U1, R1, U2) triplets: cut from corpora, then weakly labelled by the classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.corpora.files import read_rows
from engine.errors import EngineError
from engine.messages import CONTEXT_EXCHANGES

if TYPE_CHECKING:
    from engine.emotion.classifier import Classifier

SHAPES = "`u1`, `r1` and `u2`; `turns` with `speaker` and `text`; or `message` and `replies`"
FAULTS = (KeyError, TypeError, ValueError)
# How many triplets to label at once.
LABEL_BATCH = 2000


@dataclass(frozen=True)
class Triplet:
    u1: str
    r1: str
    u2: str
    # Earlier turns, oldest first, starting with the person's.
    context: tuple[str, ...] = ()
    # The positivity of U1 and of U2, once labelled.
    s1: float | None = None
    s2: float | None = None
    # For written data: whether R1 was meant to be `lift`, `middle` or `flat`.
    intent: str | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.u1, self.r1, self.u2, *self.context)):
            raise ValueError("each turn must be text")
        if len(self.context) % 2:
            raise ValueError("`context` must hold whole exchanges, the person's turn first")
        for score in (self.s1, self.s2):
            if score is not None and (isinstance(score, str) or not 0 <= score <= 1):
                raise ValueError("`s1` and `s2` must be numbers from 0 to 1")


def read_triplets(path: Path) -> list[Triplet]:
    return list(stream_triplets(path))


def stream_triplets(path: Path) -> Iterator[Triplet]:
    """Every triplet in a JSON Lines file of triplets, conversations or written chats."""
    found = False
    for number, row in enumerate(read_rows(path), 1):
        try:
            triplets = [t for t in cut(row) if t.u1.strip() and t.r1.strip()]
        except FAULTS as error:
            raise explained(error, f"{path}, record {number}") from error
        found = found or bool(triplets)
        yield from triplets
    if not found:
        raise EngineError(f"{path} holds no triplet.")


def explained(fault: Exception, where: str, shapes: str = SHAPES) -> EngineError:
    """For one of `FAULTS`, met in cutting a record."""
    cause = fault if isinstance(fault, ValueError) else f"expected {shapes}"
    missing = f" It has no `{fault.args[0]}`." if isinstance(fault, KeyError) else ""
    return EngineError(f"{where}: {cause}.{missing}")


def label(triplets: Sequence[Triplet], classifier: "Classifier") -> list[Triplet]:
    """Fill in s1 and s2 where they are missing. Talk of a crisis is left out."""
    return [triplet for triplet in label_each(triplets, classifier) if triplet]


def label_each(triplets: Sequence[Triplet], classifier: "Classifier") -> list[Triplet | None]:
    """As `label`, with None in the place of each triplet that is left out."""
    texts = list(dict.fromkeys(text for t in triplets for text in (t.u1, t.u2, *t.context[::2])))
    readings = dict(zip(texts, classifier.read(texts), strict=True))
    return [
        None
        if any(readings[text].crisis for text in (t.u1, t.u2, *t.context[::2]))
        else replace(
            t,
            s1=readings[t.u1].positivity if t.s1 is None else t.s1,
            s2=readings[t.u2].positivity if t.s2 is None else t.s2,
        )
        for t in triplets
    ]


def cut(row: dict[str, Any]) -> Iterator[Triplet]:
    if "turns" in row:
        yield from (triplet for _, triplet in from_turns(row["turns"]))
        return
    context = row.get("context") or []
    if not isinstance(context, list):
        raise ValueError("`context` must be a list of turns")
    if "replies" in row:
        for reply in row["replies"]:
            texts = row["message"], reply["text"], reply["reaction"]
            yield Triplet(*texts, tuple(context), intent=reply.get("intent"))
    else:
        labels = row.get("s1"), row.get("s2"), row.get("intent")
        yield Triplet(row["u1"], row["r1"], row["u2"], tuple(context), *labels)


def from_turns(turns: list[dict[str, str]]) -> Iterator[tuple[str, Triplet]]:
    """Each triplet of a conversation, after the speaker of its U1 and U2."""
    speakers, texts = [turn["speaker"] for turn in turns], [turn["text"] for turn in turns]
    for at in range(len(turns) - 2):
        if triplet := triplet_at(at, speakers, texts):
            yield speakers[at], triplet


def triplet_at(at: int, speakers: Sequence[str], texts: Sequence[str]) -> Triplet | None:
    """The turns from `at`, if they are by X, Y and X, with that pair's earlier exchanges."""
    if not speakers[at] == speakers[at + 2] != speakers[at + 1]:
        return None
    start = at
    while (
        start >= max(2, at - 2 * CONTEXT_EXCHANGES + 2)
        and speakers[start - 2 : start] == speakers[at : at + 2]
    ):
        start -= 2
    return Triplet(texts[at], texts[at + 1], texts[at + 2], tuple(texts[start:at]))
