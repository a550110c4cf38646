"""A labelled corpus as a shuffled stream, in the same memory whatever its size."""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.corpora.store import SPLITS, SplitReader, as_triplets
from engine.corpora.triplets import Triplet
from engine.errors import EngineError
from engine.extras import research_extra

with research_extra():
    import pyarrow as pa
    from pyarrow import compute

# One writer played both sides of it, and it is half of the public corpora.
WEIGHTS = {"selfdialogue": 0.25}
BINS = 20
_TEXTS, _LABELS = ["u1", "r1", "u2"], ["source", "s1", "s2"]
# Row groups that are shuffled together. A file may hold one source after another.
_WINDOW = 16
_PART = 1000


class Split:
    """One of a corpus's three files. A source's weight is the share of it that each pass takes."""

    def __init__(self, folder: Path, name: str, weights: Mapping[str, float]) -> None:
        self._file = SplitReader(folder, name)
        self.path, self.weights = self._file.path, weights
        self.sources: Counter[str] = Counter()
        self._positive: Counter[str] = Counter()
        # How many s1 and s2 lie in each twentieth of the scale.
        self.histogram = np.zeros((2, BINS), int)
        self._survey()

    @cached_property
    def identity(self) -> str:
        with self.path.open("rb") as file:
            return (
                f"{hashlib.file_digest(file, 'sha256').hexdigest()} {sorted(self.weights.items())}"
            )

    def size(self, on_positive: bool = False) -> int:
        """The triplets in an average pass."""
        counts = self._positive if on_positive else self.sources
        return round(sum(count * self.weights.get(name, 1) for name, count in counts.items()))

    def sample(self, count: int, seed: int = 0) -> Iterator[Triplet]:
        """So many different triplets, or fewer if one pass holds fewer."""
        parts = (p for table in self._one_pass(seed, 0, False) for p in self._cut(table, _PART))
        return itertools.islice(itertools.chain.from_iterable(parts), count)

    def pools(self, size: int, seed: int, on_positive: bool, first: int) -> Iterator[list[Triplet]]:
        """Endless passes, cut into lists of `size`, from the list numbered `first`."""
        self.require(on_positive)
        skip, pool = first * size, []
        for number in itertools.count():
            for table in self._one_pass(seed, number, on_positive):
                skip, table = max(skip - len(table), 0), table.slice(min(skip, len(table)))
                for part in self._cut(table, size):
                    pool += part
                    if len(pool) >= size:
                        yield pool[:size]
                        pool = pool[size:]

    def require(self, on_positive: bool = False) -> None:
        if not self.size(on_positive):
            kind = " with s2 > s1 and s2 > 0.5" if on_positive else ""
            raise EngineError(f"{self.path} holds no triplet{kind}, once sources are weighted.")

    def _one_pass(self, seed: int, number: int, on_positive: bool) -> Iterator[pa.Table]:
        dice = np.random.default_rng([seed, number])
        groups = self._file.groups
        for window in np.array_split(dice.permutation(groups), math.ceil(groups / _WINDOW)):
            table = pa.concat_tables(self._file.table(g, _TEXTS + _LABELS) for g in window.tolist())
            chances = np.ones(len(table))
            for name, weight in self.weights.items():
                chances[compute.equal(table["source"], name).to_numpy()] = weight
            kept = dice.random(len(table)) < chances
            if on_positive:
                kept &= _is_positive(table)
            yield table.take(dice.permutation(np.flatnonzero(kept)))

    def _cut(self, table: pa.Table, size: int) -> Iterator[list[Triplet]]:
        # The paper's models read no earlier turns, so that column stays on disk.
        table = table.append_column("context", pa.nulls(len(table)))
        try:
            yield from (as_triplets(table.slice(at, size)) for at in range(0, len(table), size))
        except ValueError as error:
            raise EngineError(f"{self.path}: {error}.") from error

    def _survey(self) -> None:
        for group in range(self._file.groups):
            table = self._file.table(group, _LABELS)
            if table["s1"].null_count or table["s2"].null_count:
                raise EngineError(
                    f"{self.path} is not fully labelled. Run: eem data label {self.path.parent}"
                )
            scores = np.array([table["s1"].to_numpy(), table["s2"].to_numpy()])
            if not ((scores >= 0) & (scores <= 1)).all():
                raise EngineError(f"{self.path}: s1 and s2 must be from 0 to 1.")
            self.histogram += [np.histogram(own, BINS, (0, 1))[0] for own in scores]
            self.sources.update(table["source"].to_pylist())
            self._positive.update(table["source"].filter(_is_positive(table)).to_pylist())
        self.require()


class Corpus:
    def __init__(self, folder: Path, weights: Mapping[str, float] | None = None) -> None:
        """`weights` add to the default ones, or take their place."""
        given = weights or {}
        self.weights = {**WEIGHTS, **given}
        self.train, self.validation, self.test = (Split(folder, s, self.weights) for s in SPLITS)
        if unknown := sorted(given.keys() - self.train.sources.keys()):
            known = ", ".join(sorted(self.train.sources))
            raise EngineError(f"No source {unknown[0]!r} to weigh: {folder} has {known}.")


def _is_positive(table: pa.Table) -> np.ndarray:
    s1, s2 = table["s1"].to_numpy(), table["s2"].to_numpy()
    return (s2 > s1) & (s2 > 0.5)
