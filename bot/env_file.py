"""Finds the slips in `.env` that would otherwise leave a setting silently unset or wrong."""

import re
from collections.abc import Collection
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from bot.errors import UserError

_CURLY_QUOTED = re.compile(r"[“„‘«].*[”“’»]")


def check(path: Path, encoding: str, names: Collection[str]) -> None:
    """Other programs may share the file, so only lines meant for these `names` are judged."""
    if not path.is_file():
        return
    with path.open(encoding=encoding) as file:
        bindings = list(parse_stream(file))
    given: set[str] = set()
    for binding in bindings:
        text, name = binding.original.string, (binding.key or "").upper()
        blank_lines = text[: -len(text.lstrip()) or None].count("\n")
        where = f"{path}, line {binding.original.line + blank_lines}"
        if problem := _problem(binding, names, given):
            raise UserError(f"{where}: {problem}.")
        if binding.value:
            given.add(name)


def _problem(binding: Binding, names: Collection[str], given: Collection[str]) -> str | None:
    """Never quotes the line, which may hold a secret."""
    name = (binding.key or "").upper()
    if name not in names:
        if binding.key is None and not binding.error:  # A comment.
            return None
        # Such as "NAME: value", "set NAME=value", or a quote that is never closed.
        start = binding.original.string.partition("=")[0].upper()
        meant = next((word for word in re.findall(r"\w+", start) if word in names), None)
        return meant and f'write it as {meant}=value, or {meant}="value" with both quotes'
    if binding.value is None:
        return f"write it as {name}=value"
    if not binding.value and name in given:
        return f"{name} is empty here, which undoes an earlier line. Delete one of them"
    if _CURLY_QUOTED.fullmatch(binding.value):
        return f'{name} is in curly quotes. Use straight ones (") or none'
    return None
