"""Short sentences, cut from text files and corpora."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from engine.affect.writer.losses import SOFT_LENGTH
from engine.corpora.cleaning import normalise
from engine.corpora.files import opened, plain_name, read_rows
from engine.corpora.origins import digest
from engine.corpora.store import SplitReader, holds_corpus
from engine.corpora.triplets import FAULTS, cut, explained
from engine.errors import EngineError
from engine.recurrent.vocabulary import split
from engine.safety.rules import broken_rule

# In words and marks, with the final stop.
_LENGTHS = range(3, SOFT_LENGTH)
_SHAPES = "`text`; `turns` with `speaker` and `text`; or `u1`, `r1` and `u2`"
_BREAK = re.compile(r"(?<=[.!?])(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bMrs\.)\s+")
_PLAIN = re.compile(r"([a-z][a-z', -]{0,80}[a-z])([.!?]?)[.!?]*")


def gather(paths: Sequence[Path], most: int) -> list[str]:
    """Distinct sentences, drawn from each source in turn, in an order that their text fixes."""
    sources = [_sentences(texts) for path in paths for texts in _sources(path)]
    found: set[str] = set()
    for sentence in filter(None, chain.from_iterable(zip_longest(*sources))):
        # People's sentences speak of their lives. The other rules keep out the obscene.
        if sentence not in found and broken_rule(sentence) in (None, "human life"):
            found.add(sentence)
            if len(found) == most:
                break
    return sorted(found, key=digest)


def _sentences(texts: Iterator[str]) -> Iterator[str]:
    for text in texts:
        for part in _BREAK.split(normalise(text)):
            if plain := _PLAIN.fullmatch(part.lower()):
                sentence = plain[1] + (plain[2] or ".")
                if len(split(sentence)) in _LENGTHS:
                    yield sentence


def _sources(path: Path) -> list[Iterator[str]]:
    if not path.is_dir():
        return [_lines(path) if plain_name(path).suffix.lower() == ".txt" else _records(path)]
    if holds_corpus(path):
        return [(text for t in SplitReader(path, "train") for text in (t.u1, t.r1, t.u2))]
    if files := sorted(path.rglob("[!.]*.train.jsonl*")):
        return [_records(file) for file in files]
    raise EngineError(f"{path} holds neither train.parquet nor any NAME.train.jsonl file.")


def _lines(path: Path) -> Iterator[str]:
    with opened(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig") as lines:
        yield from lines


def _records(path: Path) -> Iterator[str]:
    for number, row in enumerate(read_rows(path), 1):
        try:
            texts = _texts(row)
        except FAULTS as error:
            raise explained(error, f"{path}, record {number}", _SHAPES) from error
        yield from texts


def _texts(row: dict[str, Any]) -> list[str]:
    if "turns" in row:
        texts = [turn["text"] for turn in row["turns"] if turn["speaker"] != "bot"]
    elif "text" in row:
        texts = [row["text"]]
    else:
        texts = [text for t in cut(row) for text in (t.u1, t.r1, t.u2)]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("`text` must be a string")
    return texts
