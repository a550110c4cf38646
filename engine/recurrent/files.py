"""What a long experiment leaves in its folder as it goes."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.drafts import draft_of

log = logging.getLogger(__name__)


def kept(path: Path, key: list[Any], measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What `measure` gives, by way of JSON. It runs again only when `key` has changed."""
    if path.exists() and (fields := json.loads(path.read_bytes())).pop("key") == key:
        return fields
    log.info("Measuring %s.", path.stem)
    fields = measure()
    write_text(path, json.dumps({"key": key, **fields}))
    return fields


def write_text(path: Path, text: str) -> None:
    with draft_of(path) as draft:
        draft.write_text(text, encoding="utf-8")
