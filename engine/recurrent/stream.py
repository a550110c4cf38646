"""A corpus's labelled triplets as a shuffled stream, in the same memory whatever its size."""

import itertools
import logging
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.corpora.store import SPLITS, SplitReader, as_triplets, file_version, lifted
from engine.corpora.triplets import Triplet
from engine.errors import EngineError
from engine.extras import research_extra

with research_extra():
    import pyarrow as pa

log = logging.getLogger(__name__)
_BINS = 20
_TEXTS, _SCORES = ("u1", "r1", "u2"), ("s1", "s2")
# Row groups that are shuffled together. Importing has already mixed the whole file once.
_WINDOW = 8
_PART = 1000


class Split:
    """One of a corpus's three files."""

    def __init__(self, folder: Path, name: str, scored: bool = True) -> None:
        """For models that read no scores, `scored=False` takes every triplet, as a neutral one."""
        self._file, self._scored = SplitReader(folder, name), scored
        self.path = self._file.path
        self._groups: list[int] = []
        self._labelled = self._positive = 0
        # How many s1 and s2 lie in each twentieth of the scale.
        self.histogram = np.zeros((2, _BINS), int)
        self._survey()

    @cached_property
    def identity(self) -> str:
        return file_version(self.path) + ("" if self._scored else " unscored")

    def size(self, on_positive: bool = False) -> int:
        return self._positive if on_positive else self._labelled

    def require(self, on_positive: bool) -> None:
        if not self.size(on_positive):
            raise EngineError(f"{self.path} holds no triplet with s2 > s1 and s2 > 0.5.")

    def sample(self, count: int) -> Iterator[Triplet]:
        """So many different triplets, or all if there are fewer. They are the same each time."""
        parts = (part for table in self._one_pass(0, 0, False) for part in self._cut(table, _PART))
        return itertools.islice(itertools.chain.from_iterable(parts), count)

    def pools(self, size: int, seed: int, on_positive: bool, first: int) -> Iterator[list[Triplet]]:
        """Endless passes, cut into lists of `size`, from the list numbered `first`."""
        self.require(on_positive)
        passes, skip = divmod(first * size, self.size(on_positive))
        pool: list[Triplet] = []
        for number in itertools.count(passes):
            for table in self._one_pass(seed, number, on_positive):
                skip, table = max(skip - len(table), 0), table.slice(min(skip, len(table)))
                for part in self._cut(table, size):
                    pool += part
                    if len(pool) >= size:
                        yield pool[:size]
                        pool = pool[size:]

    def _one_pass(self, seed: int, number: int, on_positive: bool) -> Iterator[pa.Table]:
        dice, windows = np.random.default_rng([seed, number]), len(self._groups) / _WINDOW
        for window in np.array_split(dice.permutation(self._groups), math.ceil(windows)):
            table = pa.concat_tables(self._table(group, _TEXTS) for group in window.tolist())
            kept = _kept(_scores(table), on_positive)
            yield table.take(dice.permutation(np.flatnonzero(kept)))

    def _table(self, group: int, texts: tuple[str, ...] = ()) -> pa.Table:
        table = self._file.table(group, texts + _SCORES)
        if self._scored:
            return table
        neutral = pa.repeat(0.5, len(table))
        return pa.table([*table.select(texts).columns, neutral, neutral], table.column_names)

    def _cut(self, table: pa.Table, size: int) -> Iterator[list[Triplet]]:
        # The paper's models read no earlier turns, so that column stays on disk.
        table = table.append_column("context", pa.nulls(len(table)))
        try:
            yield from (as_triplets(table.slice(at, size)) for at in range(0, len(table), size))
        except ValueError as error:
            raise EngineError(f"{self.path}: {error}.") from error

    def _survey(self) -> None:
        for group in range(self._file.groups):
            scores = _scores(self._table(group))
            scores = scores[:, _kept(scores, on_positive=False)]
            if ((scores < 0) | (scores > 1)).any():
                raise EngineError(f"{self.path}: s1 and s2 must be from 0 to 1.")
            self._groups += [group] if scores.size else []
            self._labelled += scores.shape[1]
            self._positive += int(_kept(scores, on_positive=True).sum())
            self.histogram += [np.histogram(own, _BINS, (0, 1))[0] for own in scores]
        if not len(self._file):
            raise EngineError(f"{self.path} is empty. Import more conversations.")
        if not self._labelled:
            raise EngineError(f"{self.path} has no scores. Run: eem data label {self.path.parent}")
        if self._labelled < len(self._file):
            counts = self._labelled, len(self._file)
            log.warning("%s: using the %d of its %d triplets that have scores.", self.path, *counts)


class Corpus:
    def __init__(self, folder: Path, scored: bool = True) -> None:
        self.train, self.validation, self.test = (Split(folder, name, scored) for name in SPLITS)


def _scores(table: pa.Table) -> np.ndarray:
    """s1 and s2 as (2, rows), with NaN where there is none yet."""
    return np.array([table[name].to_numpy() for name in _SCORES])


def _kept(scores: np.ndarray, on_positive: bool) -> np.ndarray:
    s1, s2 = scores
    return lifted(s1, s2) if on_positive else ~np.isnan(s1 + s2)
