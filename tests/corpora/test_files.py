import io
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from engine.drafts import draft_of
from engine.errors import EngineError
from engine.tables import File, read_table

# Every module of the bot, and what its workers load later, with the extra's packages absent.
WITHOUT_RESEARCH = """
import importlib, pkgutil, sys
for name in "accelerate matplotlib pooch pyarrow simplemma zstandard".split():
    sys.modules[name] = None
import bot
names = [module.name for module in pkgutil.walk_packages(bot.__path__, "bot.")]
later = "responder learning.retrain affect.sentences affect.recipe training.recipe"
for name in names + [f"engine.{name}" for name in later.split()]:
    if not name.endswith("__main__"):
        importlib.import_module(name)
"""


def test_the_bot_imports_nothing_of_the_research_extra():
    command, root = [sys.executable, "-c", WITHOUT_RESEARCH], Path(__file__).parents[2]
    finished = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=170)
    assert finished.returncode == 0, finished.stderr


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "new" / "report.md"
    with draft_of(path) as draft:
        draft.write_text("whole")
    with pytest.raises(InterruptedError), draft_of(path) as draft:
        draft.write_text("ha")
        raise InterruptedError
    assert [file.read_text() for file in path.parent.iterdir()] == ["whole"]


@pytest.mark.parametrize(
    ("name", "start", "filler", "message"),
    [
        ("t.jsonl", b'{"a": 1}\n\n{"a": ', b"[", "line 3: expected one JSON object"),
        ("t.csv", b"a\n", b"x", "a cell has over 131,072 characters"),
    ],
)
def test_a_table_past_its_parsers_limit_is_explained(name, start, filler, message):
    with pytest.raises(EngineError, match=message):
        read_table(File(name, start + filler * 200_000), {"a": ("a",)}, ["a"])


def test_under_a_lone_heading_commas_are_text():
    content = b'Our notes, mostly\na\none, two,three\n"four, five"\nsay, "six"; ok\nseven,\n,\n'
    rows = read_table(File("t.csv", content), {"a": ("a",)}, ["a"])
    wanted = ["one, two,three", "four, five", 'say, "six"; ok', "seven"]
    assert [row.cells["a"] for row in rows] == wanted


def test_a_sheet_without_headings_is_refused_unless_it_is_too_narrow_for_data(caplog):
    def read(*second):
        book, saved = openpyxl.Workbook(), io.BytesIO()
        book.active.append(["a", "b"])
        book.active.append([1, 2])
        book.create_sheet("Empty")
        book.create_sheet("More", 0).append(second)
        book.save(saved)
        return read_table(File("t.xlsx", saved.getvalue()), {"a": ("a",), "b": ("b",)}, "ab")

    assert [row.cells for row in read("A note")] == [{"a": "1", "b": "2"}]
    assert "sheet More" in caplog.text and "Empty" not in caplog.text
    with pytest.raises(EngineError, match="sheet More has no row of headings with: a, b"):
        read(3, 4)
