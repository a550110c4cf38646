"""Scores a corpus in place, from the front of each split. A stopped run loses one batch."""

import logging
import math
import os
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.corpora.locking import changing
from engine.corpora.scorer import keep_to_one, scorer_of, set_scorer
from engine.corpora.store import SPLITS, SplitReader, SplitWriter, file_version, with_scores
from engine.corpora.triplets import LABEL_BATCH, Triplet, label_each

if TYPE_CHECKING:
    from engine.emotion.classifier import Classifier

log = logging.getLogger(__name__)

# One row in the journal: s1 and s2, or two NaNs for talk of a crisis.
_ENTRY = struct.Struct("<2f")


@dataclass(frozen=True)
class Labelled:
    split: str
    triplets: int
    labelled: int
    # Removed by this run.
    crises: int


def label_corpus(
    folder: Path,
    load_classifier: Callable[[], "Classifier"],
    limit: int | None = None,
    splits: Iterable[str] = SPLITS,
) -> Iterator[Labelled]:
    """Label each of `splits` until its first `limit` rows have scores."""
    for split in SPLITS:
        SplitReader(folder, split).close()  # To fail before the hours of work.
    with changing(folder):
        classifier = load_classifier()
        if scorer_of(folder) is None and _holds_scores(folder):
            log.warning("%s has scores, but no record of which classifier gave them.", folder)
        for split in splits:
            with closing(SplitReader(folder, split)) as reader:
                journal = _Journal(reader.path)
                before = len(reader)
                changed = _score(reader, journal, classifier, before if limit is None else limit)
            if changed:
                _rewrite(folder, split, journal)
            journal.path.unlink()
            with closing(SplitReader(folder, split)) as reader:
                labelled = sum(map(reader.labelled, range(reader.groups)))
                yield Labelled(split, len(reader), labelled, before - len(reader))


def _holds_scores(folder: Path) -> bool:
    for split in SPLITS:
        with closing(SplitReader(folder, split)) as reader:
            if any(map(reader.labelled, range(reader.groups))):
                return True
    return any(journal.stat().st_size for journal in folder.glob("*.scores"))


def copy_labelled(folder: Path, out: Path) -> None:
    """Make a smaller corpus of the rows that have scores."""
    with changing(out):
        set_scorer(out, scorer_of(folder))
        for split in SPLITS:
            with SplitWriter(out, split) as writer, closing(SplitReader(folder, split)) as reader:
                for group in filter(reader.labelled, range(reader.groups)):
                    table = reader.table(group)
                    writer.write_table(table.filter(np.isfinite(np.add(table["s1"], table["s2"]))))


class _Journal:
    """The scores of a split's first rows. Parquet cannot be changed in place, so they wait here."""

    def __init__(self, split_file: Path) -> None:
        version = file_version(split_file)[:16]
        # Named for the very rows that it scores, so that no other file is ever given its scores.
        self.path = split_file.with_suffix(f".{version}.scores")
        for other in set(split_file.parent.glob(f"{split_file.stem}.*.scores")) - {self.path}:
            other.unlink()
        with self.path.open("ab") as appending:
            self.rows = appending.tell() // _ENTRY.size
            appending.truncate(self.rows * _ENTRY.size)

    def append(self, triplets: Iterable[Triplet | None]) -> None:
        pairs = [(t.s1, t.s2) if t else (math.nan, math.nan) for t in triplets]
        with self.path.open("ab") as file:
            file.write(b"".join(_ENTRY.pack(*pair) for pair in pairs))
            file.flush()
            os.fsync(file.fileno())
        self.rows += len(pairs)

    def read(self, start: int, count: int) -> np.ndarray:
        """(rows, 2), with fewer than `count` rows at the journal's end."""
        return np.fromfile(self.path, "<f4", 2 * count, offset=start * _ENTRY.size).reshape(-1, 2)

    def kept(self) -> int:
        batches = (self.read(start, LABEL_BATCH) for start in range(0, self.rows, LABEL_BATCH))
        return sum(int(np.isfinite(scores[:, 0]).sum()) for scores in batches)


def _score(reader: SplitReader, journal: _Journal, classifier: "Classifier", limit: int) -> bool:
    """Extend the journal to `limit` kept rows. Returns whether it may hold anything new."""
    changed, kept = journal.rows > 0, journal.kept()
    rows = reader.after(journal.rows)
    while batch := list(islice(rows, max(0, min(LABEL_BATCH, limit - kept)))):
        if bare := [t for t in batch if not _has_scores(t)]:
            keep_to_one(reader.path.parent, classifier.version)
        fresh = iter(label_each(bare, classifier) if bare else ())
        scored = [t if _has_scores(t) else next(fresh) for t in batch]
        journal.append(scored)
        kept += sum(t is not None for t in scored)
        if bare:
            changed = True
            log.info("%s: %d of %d labelled", reader.path.stem, kept, min(limit, len(reader)))
    return changed


def _has_scores(triplet: Triplet) -> bool:
    return triplet.s1 is not None and triplet.s2 is not None


def _rewrite(folder: Path, split: str, journal: _Journal) -> None:
    # In this order, as Windows replaces no file that is open.
    with SplitWriter(folder, split) as writer, closing(SplitReader(folder, split)) as reader:
        start = 0
        for table in map(reader.table, range(reader.groups)):
            scores = journal.read(min(start, journal.rows), len(table))
            scored = with_scores(table.slice(0, len(scores)), scores[:, 0], scores[:, 1])
            writer.write_table(scored.filter(np.isfinite(scores[:, 0])))
            writer.write_table(table.slice(len(scores)))
            start += len(table)
