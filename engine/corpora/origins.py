"""Which source and split a triplet comes from, and which split it goes to."""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from engine.corpora.files import plain_name
from engine.corpora.store import SPLITS
from engine.errors import EngineError

TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson", ".json")
_TRAIN_SHARES = 8
_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SPLIT_WORD = re.compile(rf"(?<![^\W_])({'|'.join(_SPLIT_NAMES)})(?![^\W\d_])", re.IGNORECASE)


class Origin(NamedTuple):
    source: str
    conversation: str
    # The split that its publisher gave it. Without one, "train": free to go anywhere.
    split: str


@dataclass(frozen=True)
class Input:
    path: Path
    source: str
    split: str

    @property
    def is_table(self) -> bool:
        return plain_name(self.path).suffix.lower() in (*TABLES, ".txt")


def find_inputs(paths: Iterable[Path]) -> list[Input]:
    """The files given, and the corpus files anywhere in the folders given."""
    inputs = []
    for path in paths:
        if not path.exists():
            raise EngineError(f"There is no file or folder {path}.")
        if not path.is_dir():
            inputs.append(_input(path, ()))
            continue
        within = [file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file()]
        found = [_input(path / f, (path.name, *f.parts[:-1])) for f in within if _is_corpus(f)]
        if not found:
            raise EngineError(f"{path} holds no JSON Lines, CSV or xlsx file.")
        inputs += found
    return inputs


def _is_corpus(file: Path) -> bool:
    # Hidden files, and those that mark a workbook as open.
    if any(part.startswith((".", "~$")) for part in file.parts):
        return False
    suffix = plain_name(file).suffix.lower()
    return suffix in (*_JSON_LINES, *TABLES) or (not suffix and file.name.startswith("RC_"))


def _input(path: Path, folders: tuple[str, ...]) -> Input:
    """`chats.test.jsonl.gz`, `chats/test.csv` and `chats/test/1.csv` are the test of `chats`."""
    stem = plain_name(path).stem
    above = path.absolute().parents
    for depth, folder in enumerate(reversed(folders)):
        if folder.lower() in _SPLIT_NAMES:
            split = most_held_out(split_in(folder), split_in(stem))
            return Input(path, above[depth + 1].resolve().name, split)
    source = _SPLIT_WORD.split(stem)[0].rstrip("._- ") or above[0].resolve().name
    return Input(path, source, split_in(stem))


def split_in(name: str) -> str:
    """The split that a name such as `valid_freq` speaks of."""
    return most_held_out("train", *(_SPLIT_NAMES[w.casefold()] for w in _SPLIT_WORD.findall(name)))


def named_split(value: object) -> str:
    """The split in a record's or a row's own `split`."""
    if value and not _SPLIT_WORD.search(str(value)):
        raise ValueError(f"`split` is {str(value)[:20]!r}, but must be train, validation or test")
    return split_in(str(value))


def most_held_out(*splits: str) -> str:
    return max(splits, key=SPLITS.index)


def digest(*texts: str) -> bytes:
    joined = "\0".join(texts).encode(errors="replace")
    return hashlib.blake2b(joined, digest_size=16).digest()


def fraction(random_bytes: bytes) -> float:
    return int.from_bytes(random_bytes[:4]) / 2**32


def final_split(origin: Origin, own_splits: Collection[str]) -> str:
    """A held-out split that the source lacks is drawn by conversation, one to train's eight."""
    if origin.split != "train":
        return origin.split
    lacks_validation, lacks_test = "validation" not in own_splits, "test" not in own_splits
    share = 1 / (_TRAIN_SHARES + lacks_validation + lacks_test)
    draw = fraction(digest(origin.conversation))
    if lacks_test and draw < share:
        return "test"
    return "validation" if lacks_validation and draw >= 1 - share else "train"
