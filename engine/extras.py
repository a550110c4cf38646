"""Libraries that only the research commands need."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine.errors import EngineError


@contextmanager
def research_extra() -> Iterator[None]:
    """Wraps the import of such a library, to say how to get it when it is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EngineError(
            f"This needs {error.name}, from the `research` extra. "
            "In EEM's folder, run: ./install research"
        ) from error
