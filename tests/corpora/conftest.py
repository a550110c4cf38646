import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from bot.cli import corpora, data
from engine.corpora.store import SPLITS, SplitReader

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the corpora in ../shared")


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    # Or later tests would log to the runner's closed stream.
    monkeypatch.setattr("bot.logs.configure", lambda *_: None)


def run(*arguments):
    app = typer.Typer()
    corpora.register(app)
    app.command()(data.stats)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def eem_data(*arguments):
    """The records that `eem data ... --json` prints."""
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def imported(*arguments):
    """Every row of the corpus that `eem data import` makes, with its split."""
    eem_data("import", *arguments, "--out", "corpus", "--replace")
    return rows_of(Path("corpus"))


def rows_of(folder):
    readers = {split: SplitReader(folder, split) for split in SPLITS}
    return [
        row | {"split": split}
        for split, reader in readers.items()
        for group in range(reader.groups)
        for row in reader.table(group).to_pylist()
    ]


def texts(rows):
    return {(row["u1"], row["r1"], row["u2"]) for row in rows}


def jsonl(name, rows):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def chats(name, count, turns=4):
    return [
        {
            "id": f"{name}{chat}",
            "turns": [{"speaker": "AB"[t % 2], "text": f"{name} {chat} {t}"} for t in range(turns)],
        }
        for chat in range(count)
    ]
