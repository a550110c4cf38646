import subprocess
import sys
from pathlib import Path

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
