"""The messages that nothing is trained or tuned on, and the few that tuning does use."""

import random
from pathlib import Path

from engine.corpora.files import read_rows

_SETS = Path(__file__).parent / "sets"
_OPENERS = 100


def written(name: str) -> list[str]:
    """One of the model-written sets."""
    return (_SETS / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def conversations() -> list[list[str]]:
    return [line.split(" | ") for line in written("conversations")]


def human_openers(data: Path) -> list[tuple[str, str]]:
    """EmpatheticDialogues validation openers, each with the reply that a person gave."""
    rows = list(read_rows(data / "dialogues" / "empatheticdialogues.valid.jsonl.gz"))
    chosen = random.Random(0).sample(rows, _OPENERS)
    return [(row["turns"][0]["text"], row["turns"][1]["text"]) for row in chosen]
