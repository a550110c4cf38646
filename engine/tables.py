"""Reads tables as people save them: CSV, xlsx or JSON Lines."""

import csv
import io
import logging
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Self

import openpyxl

from engine.errors import EngineError
from engine.json_lines import json_objects

log = logging.getLogger(__name__)

# Each column's possible headings, the usual one first.
Columns = Mapping[str, Sequence[str]]
Grid = Iterator[list[str]]

# A title or notes may stand above the headings.
_HEADING_WITHIN = 30


@dataclass(frozen=True)
class File:
    name: str
    content: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(str(path), path.expanduser().read_bytes())
        except OSError as error:
            raise EngineError(f"Cannot read {path} ({error.strerror}).") from None

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    def lines(self) -> io.StringIO:
        return io.StringIO("".join(_lines(self.name, io.BytesIO(self.content))))


@dataclass(frozen=True)
class Row:
    # As an editor or a spreadsheet numbers it.
    where: str
    # A column that the file lacks is blank.
    cells: Mapping[str, str] = field(repr=False)

    def number(self, column: str, lowest: float, highest: float) -> float:
        """For scales that stay under 1,000, where a comma can only be the decimal mark."""
        cell = self.cells[column]
        typed = unicodedata.normalize("NFKC", cell).removeprefix("'")
        with suppress(ValueError):
            if lowest <= (value := float(typed.replace(",", ".").replace("−", "-"))) <= highest:
                return value
        found = repr(cell[:20]) if cell else "blank"
        raise EngineError(
            f"{self.where}: {column} is {found}, but must be a number from {lowest} to {highest}."
        )


def read_table(file: File, columns: Columns, required: Collection[str]) -> list[Row]:
    if file.suffix in (".jsonl", ".ndjson"):
        return list(_json_rows(file, columns, required))
    return list(stream_table(file.name, io.BytesIO(file.content), columns, required))


def stream_table(
    name: str, content: IO[bytes], columns: Columns, required: Collection[str]
) -> Iterator[Row]:
    """CSV or xlsx, a row at a time."""
    buffered = io.BufferedReader(content)  # type: ignore[type-var]
    if buffered.peek().startswith(b"PK\x03\x04"):
        grids = _worksheets(name, buffered)
    else:
        grids = iter([(name, _split(name, _lines(name, buffered), columns, required))])
    # Of each sheet with no headings, the most cells that a row fills.
    found, headless = False, dict[str, int]()
    for where, grid in grids:
        top = list(islice(grid, _HEADING_WITHIN))
        if heading := _heading(top, columns, required):
            found = True
            yield from _rows(where, chain(top[heading[0] :], grid), columns, *heading)
        elif where != name:
            headless[where] = max(map(_filled, chain(top, grid)), default=0)
    lacks = f"has no row of headings with: {', '.join(columns[key][0] for key in required)}"
    if not found:
        raise EngineError(f"{name} {lacks}.")
    for where, width in headless.items():
        if width >= len(required):
            raise EngineError(f"{where} {lacks}. Add one, or delete the sheet.")
        if width:  # Too narrow to be data.
            log.warning("%s %s, so it is taken for notes and left out.", where, lacks)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _lines(name: str, content: IO[bytes]) -> Iterator[str]:
    try:
        with io.TextIOWrapper(content, "utf-8-sig") as text:
            for line in text:
                if "\0" in line:
                    raise UnicodeError
                yield line
    except UnicodeError:
        raise EngineError(
            f"{name} is not text in UTF-8. Save it as CSV UTF-8 or as xlsx."
        ) from None


def _worksheets(name: str, content: IO[bytes]) -> Iterator[tuple[str, Grid]]:
    def grid(sheet: Any) -> Grid:
        sheet.reset_dimensions()  # Some programs get it wrong.
        rows = sheet.values
        while True:
            with _reading_workbook(name):
                part = list(islice(rows, 1000))
            if not part:
                return
            yield from (["" if v is None else str(v) for v in row] for row in part)

    with _reading_workbook(name):
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    return ((f"{name}, sheet {sheet.title}", grid(sheet)) for sheet in book.worksheets)


@contextmanager
def _reading_workbook(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles that it would not keep.
            yield
    except Exception:  # The library lets through whatever its zip and XML readers raise.
        raise EngineError(f"{name} is no readable workbook. Save it as xlsx or CSV.") from None


def _split(name: str, lines: Iterator[str], columns: Columns, required: Collection[str]) -> Grid:
    """The text, cut at the separator that brings out the most headings."""
    first = list(islice(lines, 1000))

    def top(separator: str) -> Grid:
        return islice(
            csv.reader(first, delimiter=separator, skipinitialspace=True), _HEADING_WITHIN
        )

    def headings(separator: str) -> int:
        found = (sum(bool(_column(c, columns)) for c in row) for row in top(separator))
        return max(found, default=0)

    number = 1
    try:
        best = max(",;\t|", key=headings)
        # Under a lone heading there is nothing to separate, so a comma is part of the text.
        heading = _heading(top(best), columns, required)
        lone = heading is not None and len(heading[1]) == 1
        for row in csv.reader(
            chain(first, lines), delimiter=best, skipinitialspace=not lone, strict=True
        ):
            yield [best.join(row)] if lone and _filled(row[1:]) else row
            number += 1
    except csv.Error as error:
        fault = "a quotation mark is astray"
        if "field limit" in str(error):
            fault = f"a cell has over {csv.field_size_limit():,} characters, or {fault}"
        raise EngineError(f"{name}, row {number}: {fault}.") from None


def _column(heading: str, columns: Columns) -> str | None:
    """Case, spacing and a note in brackets make no difference."""
    heading = unicodedata.normalize("NFKC", heading)
    name = _letters(re.sub(r"\(.*\)\s*$", "", heading, flags=re.DOTALL))
    return next((key for key, names in columns.items() if name in map(_letters, names)), None)


def _letters(text: str) -> str:
    return re.sub(r'[\s_"\ufeff-]', "", text).casefold()


def _heading(
    top: Iterable[list[str]], columns: Columns, required: Collection[str]
) -> tuple[int, list[str], list[str | None]] | None:
    """The headings: their row's number, its cells, and the column that each names."""
    for number, row in enumerate(top, 1):
        keys = [_column(cell, columns) for cell in row]
        if set(required) <= set(keys):
            return number, row, keys
    return None


def _rows(
    name: str, grid: Grid, columns: Columns, top: int, headings: list[str], keys: list[str | None]
) -> Iterator[Row]:
    if twice := [key for key in columns if keys.count(key) > 1]:
        raise EngineError(f"{name}, row {top}: two columns could be {twice[0]}. Rename one.")
    for number, row in enumerate(grid, top + 1):
        if any(cell.strip() for cell in row[len(keys) :]):
            raise EngineError(
                f"{name}, row {number} has more cells than there are headings. Put text that "
                "holds the separator in quotation marks, or give the column a heading."
            )
        cells = {key: cell.strip() for key, cell in zip(keys, row, strict=False) if key}
        # The headings come again where sheets were pasted together.
        if any(cells.values()) and row != headings:
            yield Row(f"{name}, row {number}", dict.fromkeys(columns, "") | cells)


def _json_rows(file: File, columns: Columns, required: Collection[str]) -> Iterator[Row]:
    for number, record in json_objects(file.name, file.lines()):
        where = f"{file.name}, line {number}"
        cells = {
            key: "" if value is None else str(value).encode(errors="replace").decode().strip()
            for name, value in record.items()
            if (key := _column(name, columns)) and not isinstance(value, dict | list)
        }
        if missing := [key for key in required if key not in cells]:
            raise EngineError(f'{where} has no "{columns[missing[0]][0]}" with a text or number.')
        yield Row(where, dict.fromkeys(columns, "") | cells)
