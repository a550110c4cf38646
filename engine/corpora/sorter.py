"""Sorts more records than fit in memory, by merging sorted runs on disk."""

import heapq
import pickle
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from engine.extras import research_extra

with research_extra():
    import zstandard

# Its first item is its key.
Record = tuple[Any, ...]

_RUN = 40_000
# Merging holds one page of each run, so this many pages take less memory than making a run.
_FAN_IN = 128
_PAGE = 100
_key = itemgetter(0)


class Sorter:
    """Its files have no name, so that the system takes them back however the process ends."""

    def __init__(self, folder: Path, run: int = _RUN, fan_in: int = _FAN_IN) -> None:
        self._folder, self._run, self._fan_in = folder, run, fan_in
        self._held: list[Record] = []
        # Each run after the number of merges that made it, the longest first.
        self._runs: list[tuple[int, IO[bytes]]] = []

    def add(self, record: Record) -> None:
        self._held.append(record)
        if len(self._held) >= self._run:
            self._spill()

    def groups(self) -> Iterator[tuple[Any, Iterator[Record]]]:
        """Once: each key in order, with its records in the order of their coming."""
        self._spill()
        return groupby(self._merged(len(self._runs)), _key)

    def close(self) -> None:
        for _, file in self._runs:
            file.close()

    def _spill(self) -> None:
        self._held.sort(key=_key)
        self._runs.append((0, self._write(self._held)))
        self._held = []
        while len(self._runs) >= self._fan_in:
            depth = self._runs[-self._fan_in][0]
            if depth != self._runs[-1][0]:
                break
            merged = self._merged(self._fan_in)
            self._runs.append((depth + 1, self._write(merged)))

    def _merged(self, count: int) -> Iterator[Record]:
        runs, self._runs = self._runs[-count:], self._runs[:-count]
        return iter(heapq.merge(*(_read(file) for _, file in runs), key=_key))

    def _write(self, records: Iterable[Record]) -> IO[bytes]:
        file = TemporaryFile(dir=self._folder)  # noqa: SIM115 (closed when read)
        compressor, unwritten = zstandard.ZstdCompressor(level=1), iter(records)
        while page := list(islice(unwritten, _PAGE)):
            pickle.dump(compressor.compress(pickle.dumps(page)), file)
        pickle.dump(None, file)
        file.seek(0)
        return file


def _read(file: IO[bytes]) -> Iterator[Record]:
    with file:
        while page := pickle.load(file):
            yield from pickle.loads(zstandard.decompress(page))
