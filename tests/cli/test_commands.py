import json
import os
import pty
import signal
import subprocess
import sys

import psutil
import pytest

from bot import texts
from tests.cli.conftest import EEM, eem, start
from tests.scripted import CRISIS, FAIL, REFERRAL, SLOW


def imported_by(module: str) -> set[str]:
    code = f"import sys, {module}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_help_imports_nothing_heavy_and_the_bot_imports_no_model():
    assert not imported_by("bot.cli") & {"torch", "numpy", "sqlalchemy", "pydantic", "asyncio"}
    assert not imported_by("bot.app, engine.models.catalog") & {"torch", "onnxruntime"}


def test_a_piped_chat_is_answered_stored_and_counted(tmp_path):
    (tmp_path / ".env").write_bytes(b'\xef\xbb\xbfEEM_HELPLINES="Call 116 123."\r\n')
    lines = f"purple\r\n/setlambda 30%\nthanks\npurple {FAIL}\nI will {CRISIS}"
    result = eem("chat", lines=lines)
    first, confirmation, *rest = result.stdout.splitlines()
    assert result.returncode == 0
    assert first == "Reply to <purple> (λ=1, context=0)"
    assert "λ is 0.3" in confirmation
    assert rest == [
        "Reply to <thanks> (λ=0.3, context=1)",
        texts.TROUBLE,
        f"{REFERRAL} Call 116 123.",
    ]
    assert "purple" not in result.stderr
    assert str(tmp_path / "config" / "secret.key") in result.stderr

    totals = json.loads(eem("data", "stats", "--json").stdout)
    assert (totals["turns"], totals["triplets"], totals["crisis_messages"]) == (3, 1, 1)


def test_run_without_a_token_chats_in_a_terminal():
    ours, theirs = pty.openpty()
    os.write(ours, b"hello\n\x04")
    result = subprocess.run([*EEM, "run"], stdin=theirs, capture_output=True, text=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert (result.returncode, result.stdout) == (0, "Reply to <hello> (λ=1, context=0)\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_worker_ends_with_the_bot_and_sigterm_lets_the_reply_out(number):
    with start("chat") as process:
        process.stdin.write(f"hello\n{SLOW}\n")
        process.stdout.readline()
        children = psutil.Process(process.pid).children()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.25)
        process.send_signal(number)
        process.wait(10)
        # The worker shares this pipe, so it ends only when the worker has.
        assert "Traceback" not in process.stderr.read()
        assert children
        if number == signal.SIGTERM:
            assert process.returncode == 0
            assert SLOW in process.stdout.read()


def test_reply_answers_each_line_as_it_arrives_and_stores_nothing(tmp_path):
    with start("reply", "--json", "--lambda", "0", "--model", "tiny") as process:
        records = []
        for line in ("hello", "so sad"):
            process.stdin.write(line + "\n")
            records.append(json.loads(process.stdout.readline()))
    assert [record["lambda"] for record in records] == [0, 0.5]
    assert records[0].pop("seconds") >= 0
    assert records[0] == {
        "text": "hello",
        "reply": "Reply to <hello> (λ=0, context=0)",
        "backbone": "tiny",
        "kind": "generated",
        "lambda": 0,
        "positivity": 0.5,
    }
    assert list(tmp_path.iterdir()) == []


def test_the_search_flag_overrides_the_setting(monkeypatch):
    monkeypatch.setenv("EEM_SEARCH", " Hamming")
    assert "search=hamming" in eem("reply", "hi").stdout
    assert "search=hamming" in eem("chat", lines="hi").stdout
    assert "search=beam" in eem("reply", "hi", "--search", "BEAM").stdout


def test_score_gives_one_line_for_each_whatever_it_holds():
    lines = ["sad", "", "happy 😀\u2028", "caf\udce9"] * 5000
    result = eem("score", "--json", lines="\n".join(lines))
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [r["text"] for r in records] == [line.replace("\udce9", "\ufffd") for line in lines]
    assert [r["label"] for r in records[:3]] == ["negative", "neutral", "positive"]
    assert json.loads(eem("score", "great", "--json").stdout)["epa"] == [0.9, 0, 0]
    assert eem("score", "great").stdout == "0.900\tpositive\tgreat\n"


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["run"], {}, "DISCORD_TOKEN"),
        (["reply", "hi", "--lambda", "nan"], {}, "--lambda"),
        (["reply", "hi", "--persona", "enemy"], {}, "--persona must be one of: friend"),
        (["reply", "hi", "--search", ""], {}, "--search must be one of: opening"),
        (["reply", "hi", "--model", "missing"], {}, "no model called missing"),
        (["chat"], {"EEM_MODEL": "missing", "EEM_SECRET_KEY": "k" * 16}, "no model called missing"),
        (["chat"], {"EEM_MEMBER_RATE": "lots"}, "EEM_MEMBER_RATE"),
        (["data", "stats"], {"EEM_DATABASE_URL": "mysql://x"}, "EEM_DATABASE_URL"),
    ],
)
def test_a_mistake_gets_one_message(monkeypatch, arguments, settings, named):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    result = eem(*arguments)
    [message] = result.stderr.splitlines()
    assert named in message
    assert (result.returncode, result.stdout) == (1, "")
