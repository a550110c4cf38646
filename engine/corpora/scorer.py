"""Which classifier scored a corpus. It is kept beside the splits, whose bytes are its identity."""

from pathlib import Path

from engine.drafts import draft_of
from engine.errors import EngineError

_FILE = "classifier.txt"


def scorer_of(folder: Path) -> str | None:
    """The classifier's version. None if it is not recorded."""
    path = folder / _FILE
    return path.read_text("utf-8-sig", "replace").strip() or None if path.exists() else None


def set_scorer(folder: Path, version: str | None) -> None:
    if version is None:
        (folder / _FILE).unlink(missing_ok=True)
        return
    with draft_of(folder / _FILE) as draft:
        draft.write_text(f"{version}\n", "utf-8")


def keep_to_one(folder: Path, version: str) -> None:
    """Call it before this classifier gives the corpus a score."""
    if (recorded := scorer_of(folder)) is None:
        set_scorer(folder, version)
    elif recorded != version:
        raise EngineError(
            f"{folder} has scores from classifier {recorded}, which those of {version} would not "
            "match. Give that one as --classifier, or import the corpus again."
        )
