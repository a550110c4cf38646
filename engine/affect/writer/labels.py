"""Sentences' EPAs by the sentence-to-EPA model, kept in a file since scoring is slow."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import track

from engine.corpora.files import read_rows
from engine.drafts import draft_of
from engine.errors import EngineError

Score = Callable[[Sequence[str]], list[list[float]]]
_SAVED_EVERY = 4000


def label(texts: Sequence[str], score: Score, cache: Path) -> list[list[float]]:
    """Only the texts that `cache` lacks are scored."""
    known = read_labels(cache) if cache.exists() else {}
    missing = [text for text in texts if text not in known]
    parts = [missing[at : at + _SAVED_EVERY] for at in range(0, len(missing), _SAVED_EVERY)]
    for part in track(parts, "Labelling", console=Console(stderr=True), disable=not parts):
        known |= zip(part, score(part), strict=True)
        write_labels(cache, known)
    return [known[text] for text in texts]


def read_labels(path: Path) -> dict[str, list[float]]:
    try:
        return {row["text"]: [float(row[axis]) for axis in "EPA"] for row in read_rows(path)}
    except (KeyError, TypeError, ValueError) as error:
        raise EngineError(f"{path} is damaged. Delete it and train again.") from error


def write_labels(path: Path, labels: dict[str, list[float]]) -> None:
    rows = ({"text": text, **dict(zip("EPA", epa, strict=True))} for text, epa in labels.items())
    with draft_of(path) as draft:
        draft.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
