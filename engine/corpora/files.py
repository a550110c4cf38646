"""JSON Lines files, plain or compressed."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from engine.errors import EngineError
from engine.json_lines import json_objects

WRITTEN = Path(__file__).parent / "written"


def _open_zstd(path: Path) -> IO[bytes]:
    from engine.corpora.zstd import ZstdFile

    return io.BufferedReader(ZstdFile(path))


COMPRESSIONS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
    ".zstd": _open_zstd,
}


def plain_name(path: Path) -> Path:
    """The path without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed as its name says."""
    opener = COMPRESSIONS.get(path.suffix.lower())
    try:
        with opener(path) if opener else path.open("rb") as file:
            yield file
    except UnicodeDecodeError as error:
        raise EngineError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise EngineError(f"Could not read {path}: {error}") from error


def read_rows(path: Path) -> Iterator[dict[str, Any]]:
    with opened(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig") as text:
        yield from (row for _, row in json_objects(str(path), text))
