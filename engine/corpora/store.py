"""A corpus on disk: a folder with one Parquet file a split, read a row group at a time."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from engine.corpora.triplets import Triplet
from engine.errors import EngineError
from engine.extras import research_extra

if TYPE_CHECKING:
    import numpy as np

with research_extra():
    import pyarrow as pa
    import pyarrow.parquet as pq

# From the least held out to the most.
SPLITS = ("train", "validation", "test")
ROW_GROUP = 10_000
# Rows are turned into Arrow's smaller form this many at a time.
_LOOSE_ROWS = 1000
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("u1", "r1", "u2", "source", "conversation")),
        ("context", pa.list_(pa.string())),
        ("s1", pa.float32()),
        ("s2", pa.float32()),
    ]
)


def split_path(folder: Path, split: str) -> Path:
    return folder / f"{split}.parquet"


def holds_corpus(folder: Path) -> bool:
    return any(split_path(folder, split).exists() for split in SPLITS)


def file_version(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def lifted(s1: "np.ndarray", s2: "np.ndarray") -> "np.ndarray":
    """Which rows are in the paper's positive subset."""
    return (s2 > s1) & (s2 > 0.5)


def with_scores(table: pa.Table, s1: "np.ndarray", s2: "np.ndarray") -> pa.Table:
    return pa.table([*table.drop_columns(["s1", "s2"]).columns, s1, s2], schema=SCHEMA)


def as_triplets(table: pa.Table) -> list[Triplet]:
    columns = (table[name].to_pylist() for name in ("u1", "r1", "u2", "context", "s1", "s2"))
    return [
        Triplet(u1, r1, u2, tuple(context or ()), _score(s1), _score(s2))
        for u1, r1, u2, context, s1, s2 in zip(*columns, strict=True)
    ]


def _score(stored: float | None) -> float | None:
    # Or 0.35 would come back from float32 as 0.34999999, and count as negative.
    return None if stored is None else round(stored, 6)


class SplitWriter:
    """A context manager. The split's file is replaced only when the block ends well."""

    def __init__(self, folder: Path, split: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = split_path(folder, split)
        self._draft = self._path.with_suffix(".partial")
        self._file = pq.ParquetWriter(
            self._draft, SCHEMA, compression="zstd", write_statistics=["s1", "s2"]
        )
        self._waiting = SCHEMA.empty_table()
        self._loose: list[tuple[Any, ...]] = []

    def write(self, triplets: Iterable[Triplet], source: str, conversation: str = "") -> None:
        for t in triplets:
            self.write_row((t.u1, t.r1, t.u2, source, conversation, t.context, t.s1, t.s2))

    def write_row(self, row: tuple[Any, ...]) -> None:
        """Its values are in the order of SCHEMA."""
        self._loose.append(row)
        if len(self._loose) >= _LOOSE_ROWS:
            self._pack()

    def write_table(self, table: pa.Table) -> None:
        self._pack()
        self._waiting = pa.concat_tables([self._waiting, table])
        while len(self._waiting) >= ROW_GROUP:
            self._file.write_table(self._waiting.slice(0, ROW_GROUP))
            self._waiting = self._waiting.slice(ROW_GROUP)

    def _pack(self) -> None:
        rows, self._loose = self._loose, []
        if rows:
            self.write_table(pa.table(list(zip(*rows, strict=True)), schema=SCHEMA))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            with self._file:
                if not failure:
                    self._pack()
                    if len(self._waiting):
                        self._file.write_table(self._waiting)
            if not failure:
                self._draft.replace(self._path)
        finally:
            self._draft.unlink(missing_ok=True)


class SplitReader:
    """Iterating yields every triplet; `triplets(group)` gives one row group's, in any order."""

    def __init__(self, folder: Path, split: str) -> None:
        self.path = split_path(folder, split)
        if not self.path.is_file():
            raise EngineError(f"{folder} has no {self.path.name}. Make it with `eem data import`.")
        try:
            self._file = pq.ParquetFile(self.path, pre_buffer=False)
        except (OSError, pa.ArrowException) as error:
            raise self._damaged(error) from error
        if missing := [name for name in SCHEMA.names if name not in self._file.schema_arrow.names]:
            raise self._damaged(f"no column {missing[0]}")
        self.groups: int = self._file.num_row_groups

    def __len__(self) -> int:
        return self._file.metadata.num_rows

    def __iter__(self) -> Iterator[Triplet]:
        return self.after(0)

    def after(self, skipped: int) -> Iterator[Triplet]:
        for group in range(self.groups):
            size = self._file.metadata.row_group(group).num_rows
            if skipped < size:
                yield from self.triplets(group)[skipped:]
            skipped = max(0, skipped - size)

    def triplets(self, group: int) -> list[Triplet]:
        try:
            return as_triplets(self.table(group))
        except ValueError as error:
            raise self._damaged(error) from error

    def table(self, group: int, columns: Iterable[str] = tuple(SCHEMA.names)) -> pa.Table:
        schema = pa.schema(map(SCHEMA.field, columns))
        try:
            return self._file.read_row_group(group, schema.names, use_threads=False).cast(schema)
        except (OSError, pa.ArrowException) as error:
            raise self._damaged(error) from error

    def labelled(self, group: int) -> int:
        """How many of a row group's rows have both scores. Labelling goes from the front."""
        return len(self.table(group, ("s1", "s2")).drop_null())

    def close(self) -> None:
        self._file.close()

    def _damaged(self, cause: object) -> EngineError:
        return EngineError(f"{self.path} is not a corpus file ({cause}). Import the corpus again.")
