"""Checks requests, results and updates against the machine-readable Bot API specification."""

import gzip
import json
import re
from collections.abc import Container
from functools import cache
from pathlib import Path
from typing import Any

import pytest

SPEC_PATH = Path(__file__).parents[3] / "shared/data/specs/telegram-bot-api.json.gz"

SCALARS: dict[str, tuple[type, ...]] = {
    "Integer": (int,),
    "Float": (int, float),
    "Boolean": (bool,),
    "String": (str,),
    "InputFile": (bytes,),
}
# The specification gives these rules only in its prose.
LENGTH = re.compile(r"(\d+)-(\d+) (characters|bytes)")
CONSTANT = re.compile(r'always "(\w+)"|must be (\w+)$')

needs_spec = pytest.mark.skipif(
    not SPEC_PATH.exists(),
    reason="../shared/data/specs/telegram-bot-api.json.gz is missing, "
    "so the Telegram tests run without checking their traffic against it",
)


class SpecViolation(AssertionError):
    pass


class NoSpec:
    """Stands in where the specification is missing: decodes requests, and checks nothing."""

    STRINGS = ("text", "caption", "action", "callback_query_id")

    def parse_request(self, method: str, form: dict[str, str | bytes]) -> dict[str, Any]:
        return _decode(form, self.STRINGS)

    def check_result(self, method: str, result: Any) -> None:
        pass

    def check_update(self, update: dict[str, Any]) -> None:
        pass


class TelegramSpec:
    def __init__(self) -> None:
        spec = json.loads(gzip.decompress(SPEC_PATH.read_bytes()))
        self._methods = spec["methods"]
        self._types = spec["types"]

    def parse_request(self, method: str, form: dict[str, str | bytes]) -> dict[str, Any]:
        """Decode and check form fields, in which everything but a string is JSON."""
        if method not in self._methods:
            raise SpecViolation(f"{method} is not a method")
        fields = self._methods[method].get("fields", [])
        strings = {field["name"] for field in fields if field["types"] == ["String"]}
        parameters = _decode(form, strings)
        self._check_fields(parameters, fields, method)
        return parameters

    def check_result(self, method: str, result: Any) -> None:
        self._check_any(result, self._methods[method]["returns"], f"result of {method}")

    def check_update(self, update: dict[str, Any]) -> None:
        self._check_type(update, "Update", "update")

    def _check_any(self, value: Any, type_names: list[str], path: str) -> None:
        violations = []
        for name in type_names:
            try:
                return self._check_type(value, name, path)
            except SpecViolation as violation:
                violations.append(str(violation))
        raise SpecViolation("; ".join(violations))

    def _check_type(self, value: Any, name: str, path: str) -> None:
        if name in SCALARS:
            if type(value) not in SCALARS[name]:
                raise SpecViolation(f"{path} is not {name}")
        elif name.startswith("Array of "):
            if not isinstance(value, list):
                raise SpecViolation(f"{path} is not an array")
            for index, item in enumerate(value):
                self._check_type(item, name.removeprefix("Array of "), f"{path}[{index}]")
        elif subtypes := self._types[name].get("subtypes"):
            self._check_any(value, subtypes, path)
        elif isinstance(value, dict):
            self._check_fields(value, self._types[name].get("fields", []), path)
        else:
            raise SpecViolation(f"{path} is not {name}")

    def _check_fields(self, value: dict[str, Any], fields: list[dict[str, Any]], path: str) -> None:
        if unknown := value.keys() - {field["name"] for field in fields}:
            raise SpecViolation(f"{path} has unknown fields {sorted(unknown)}")
        for field in fields:
            name = field["name"]
            if name in value:
                self._check_any(value[name], field["types"], f"{path}.{name}")
                if isinstance(value[name], str):
                    _check_string(value[name], field["description"], f"{path}.{name}")
            elif field["required"]:
                raise SpecViolation(f"{path} lacks {name}")


@cache
def load_spec() -> TelegramSpec | NoSpec:
    return TelegramSpec() if SPEC_PATH.exists() else NoSpec()


def _decode(form: dict[str, str | bytes], strings: Container[str]) -> dict[str, Any]:
    return {
        name: value if name in strings or isinstance(value, bytes) else json.loads(value)
        for name, value in form.items()
    }


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _check_string(value: str, description: str, path: str) -> None:
    if limits := LENGTH.search(description):
        length = len(value.encode()) if limits[3] == "bytes" else utf16_length(value)
        if not int(limits[1]) <= length <= int(limits[2]):
            raise SpecViolation(f"{path} must be {limits[0]}, not {length}")
    if (constant := CONSTANT.search(description)) and value not in constant.groups():
        raise SpecViolation(f"{path} is {constant[0]}")
    if description.startswith("Reaction emoji") and f'"{value}"' not in description:
        raise SpecViolation(f"{path} is not an emoji that Telegram offers")
