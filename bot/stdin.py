"""Lines of standard input, as they arrive."""

import codecs
import os
from collections.abc import Iterator


def line_batches(descriptor: int = 0) -> Iterator[list[str]]:
    """Yield whatever whole lines are ready: many from a file, one at a time from a person.

    Reads the descriptor itself, since a thread left waiting in `sys.stdin` breaks Python's exit.
    """
    decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
    rest = ""
    while chunk := os.read(descriptor, 1 << 16):
        *lines, rest = (rest + decoder.decode(chunk)).split("\n")
        if lines:
            yield [line.removesuffix("\r") for line in lines]
    if rest := rest + decoder.decode(b"", final=True):
        yield [rest]
