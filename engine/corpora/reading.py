"""Turns every kind of input file into one stream of triplets with their origins."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from engine.corpora import reddit
from engine.corpora.cleaning import Dropped
from engine.corpora.files import opened, read_rows
from engine.corpora.origins import Input, Origin, digest, most_held_out, named_split, split_in
from engine.corpora.triplets import FAULTS, Triplet, cut, explained, from_turns
from engine.errors import EngineError
from engine.tables import stream_table

log = logging.getLogger(__name__)

# A table's columns, each with the headings that it may have.
_COLUMNS = {
    "u1": ("u1", "message", "turn1"),
    "r1": ("r1", "reply", "response", "turn2"),
    "u2": ("u2", "reaction", "turn3"),
    "conversation": ("conversation", "conversation id", "thread", "thread id"),
    "split": ("split",),
    "s1": ("s1",),
    "s2": ("s2",),
}
_NO_SCORE = ("", "na", "n/a", "nan", "null")
Found = tuple[Origin, Triplet | Dropped]

_BOTS = ("bot", "assistant")
_SHAPES = (
    "a triplet (`u1`, `r1`, `u2`), a conversation (`turns` with `speaker` and `text`), a written "
    "chat (`message`, `replies`), a Reddit comment (`id`, `parent_id`, `link_id`, `author`, "
    "`body`) or one of PolyAI's examples (`context`, `response`, their authors, `thread_id`)"
)


def read_inputs(inputs: Sequence[Input], scratch: Path) -> Iterator[Found]:
    with closing(reddit.Threads(scratch)) as threads:
        for file in inputs:
            log.info("Reading %s", file.path)
            cutter, where = _Cutter(file), ""
            for where, record in (_table_records if file.is_table else _json_records)(file.path):
                try:
                    if reddit.is_reddit(record):
                        threads.add(record, file.split)
                    else:
                        yield from cutter.cut(record)
                except FAULTS as error:
                    raise explained(error, where, _SHAPES) from error
            if not where:
                raise EngineError(f"{file.path} holds no triplet.")
        yield from threads.triplets()


def _json_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    name = str(path)
    return ((f"{name}, record {number}", row) for number, row in enumerate(read_rows(path), 1))


def _table_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    with opened(path) as file:
        for row in stream_table(str(path), file, _COLUMNS, required=("u1", "r1", "u2")):
            given = (name for name in ("s1", "s2") if row.cells[name].lower() not in _NO_SCORE)
            scores = {name: row.number(name, 0, 1) for name in given}
            yield row.where, {**row.cells, "s1": None, "s2": None, **scores}


class _Cutter:
    """Cuts one file's records, in their order."""

    def __init__(self, file: Input) -> None:
        self._file = file
        self._last: Triplet | None = None
        self._conversation = ""

    def cut(self, record: dict[str, Any]) -> Iterator[Found]:
        if "turns" in record:
            spoken = list(from_turns(record["turns"]))
        else:
            spoken = [("", triplet) for triplet in cut(record)]
        if not spoken:
            return
        self._conversation = _named_conversation(record) or self._unnamed(spoken[0][1])
        self._last = spoken[-1][1]
        origin = Origin(self._file.source, self._conversation, self._split(record))
        for speaker, triplet in spoken:
            # What a bot says next is no reaction.
            yield origin, Dropped.bot if str(speaker).lower() in _BOTS else triplet

    def _unnamed(self, first: Triplet) -> str:
        """A triplet that overlaps the one before it goes on with the same conversation."""
        last = self._last
        if last and (first.u1 == last.u2 or (first.u1, first.r1) == (last.r1, last.u2)):
            return self._conversation
        return digest(first.u1, first.r1, first.u2).hex()[:16]

    def _split(self, record: dict[str, Any]) -> str:
        split = self._file.split
        if "split" in record:
            split = most_held_out(split, named_split(record["split"]))
        # A publisher's validation set may be divided anew, but never its test set.
        if "official_split" in record and split_in(str(record["official_split"])) == "test":
            return "test"
        return split


def _named_conversation(record: dict[str, Any]) -> str:
    # A lone triplet's `id` names only itself.
    for key in ("thread", "conversation", "conversation_id", *["id"] * ("turns" in record)):
        if record.get(key) not in (None, ""):
            # Spreadsheets and pandas turn 7 into 7.0.
            return str(record[key]).removesuffix(".0").encode(errors="replace").decode()
    return ""
