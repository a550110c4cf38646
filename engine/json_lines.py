"""Reads JSON Lines."""

import json
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from engine.errors import EngineError

_LONGEST_LINE = 20_000_000


def json_objects(name: str, text: IO[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object after the number of its line."""
    for number, line in enumerate(iter(partial(text.readline, _LONGEST_LINE), ""), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            fault = f"expected one JSON object on each line.{_hint(line)}"
            raise EngineError(f"{name}, line {number}: {fault}")
        yield number, row


def _hint(line: str) -> str:
    if line.lstrip().startswith("["):
        return " To put a list's items on lines of their own, use: jq -c '.[]'"
    return f" A line may have {_LONGEST_LINE:,} characters." if len(line) == _LONGEST_LINE else ""
