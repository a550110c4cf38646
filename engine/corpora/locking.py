"""One command at a time changes a folder of data."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from engine.errors import EngineError


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Makes and locks the folder, and explains a failure to write in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock", blocking=False):
            yield
    except Timeout:
        raise EngineError(f"Another command is changing {folder}. Wait for it to end.") from None
    except OSError as error:
        raise EngineError(f"Could not write in {folder}: {error.strerror or error}.") from error
