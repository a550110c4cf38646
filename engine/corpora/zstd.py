"""Reads zstd files. The library's own reader takes a download that was cut short for whole."""

import io
from collections.abc import Generator
from pathlib import Path
from typing import Any

from engine.extras import research_extra

with research_extra():
    import zstandard

# Reddit's dumps are made with `--long=31`, past the library's default limit.
_LARGEST_WINDOW = 2**31
_CHUNK = 2**14


class ZstdFile(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self._chunks = _decompressed(path)
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(filter(None, self._chunks), b""))
        taken, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        buffer[: len(taken)] = taken
        return len(taken)

    def close(self) -> None:
        self._chunks.close()
        super().close()


def _decompressed(path: Path) -> Generator[bytes, None, None]:
    decompressor = zstandard.ZstdDecompressor(max_window_size=_LARGEST_WINDOW)
    frame = decompressor.decompressobj()
    with path.open("rb") as file:
        while chunk := frame.unused_data or file.read(_CHUNK):
            if frame.eof:
                frame = decompressor.decompressobj()
            try:
                yield frame.decompress(chunk)
            except zstandard.ZstdError as error:
                raise OSError(error) from error
    if not frame.eof:
        raise EOFError("it ends too soon. Download it again.")
