"""A study's files: `engine.tables`, with limits on size, as anyone may hand in a sheet."""

import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self
from zipfile import BadZipFile, ZipFile

from bot.errors import UserError
from engine import tables
from engine.errors import EngineError
from engine.tables import Columns, Row

MAX_MEGABYTES = 20
MAX_UNPACKED_MEGABYTES = 100
# As around a table that was copied from a model's answer. Its line stays, to keep the numbering.
_FENCE = re.compile(rb"\A(?:\xef\xbb\xbf)?```\w*(?=[\r\n])|(?<=[\r\n])```\s*\Z")


class File(tables.File):
    @classmethod
    def read(cls, path: Path) -> Self:
        with suppress(OSError):  # Reading it will say why.
            _check_size(str(path), path.expanduser().stat().st_size, MAX_MEGABYTES)
        with _for_the_user():
            return super().read(path)

    def lines(self) -> io.StringIO:
        with _for_the_user():
            return _unfenced(self).lines()


def read_table(file: File, columns: Columns, required: Collection[str]) -> list[Row]:
    if file.suffix == ".json":
        raise UserError(f"{file.name}: give JSON as one object on each line, in a .jsonl file.")
    with suppress(BadZipFile, ValueError, NotImplementedError):  # Then it is text, or unreadable.
        unpacked = sum(part.file_size for part in ZipFile(io.BytesIO(file.content)).infolist())
        _check_size(f"Unpacked, {file.name}", unpacked, MAX_UNPACKED_MEGABYTES)
    with _for_the_user():
        return tables.read_table(_unfenced(file), columns, required)


def _unfenced(file: File) -> tables.File:
    return tables.File(file.name, _FENCE.sub(b"", file.content))


def _check_size(what: str, size: int, megabytes: int) -> None:
    if size > megabytes * 2**20:
        raise UserError(f"{what} is over the limit of {megabytes} MB. Use a part of it.")


@contextmanager
def _for_the_user() -> Iterator[None]:
    """The web pages show only a `UserError` beside the form."""
    try:
        yield
    except EngineError as error:
        raise UserError(str(error)) from None
