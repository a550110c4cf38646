import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EEM = [sys.executable, "-m", "tests.scripted_eem"]


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    """Away from the checkout's `.env`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def eem(*arguments: str, lines: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*EEM, *arguments],
        input=lines,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=60,
    )


def start(*arguments: str) -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [*EEM, *arguments], stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", bufsize=1
    )
