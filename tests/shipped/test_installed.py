"""The real command, from a built wheel, outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    project = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, project], check=True)
    return site


@pytest.fixture
def eem(site, tmp_path):
    def run(*arguments, lines=""):
        settings = os.environ | {"PYTHONPATH": str(site), "EEM_MODEL_SIZE": "small"}
        command = [site / "bin" / "eem", *arguments]
        done = subprocess.run(
            command, input=lines, capture_output=True, text=True, cwd=tmp_path, env=settings
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_a_chat_leaves_turns_and_a_triplet(eem):
    assert len(eem("chat", lines="my cat is ill\nthanks, that helps\n").splitlines()) >= 2
    counts = json.loads(eem("data", "stats", "--json"))
    assert (counts["turns"], counts["triplets"]) == (2, 1)


def test_label_train_and_evaluate(eem, tmp_path):
    texts = ["i lost my keys", "They will turn up.", "thanks, found them!", "Good news."]
    turns = [{"speaker": "ab"[index % 2], "text": text} for index, text in enumerate(texts)]
    (tmp_path / "talk.jsonl").write_text(json.dumps({"turns": turns}))
    labelled = eem("data", "label", "talk.jsonl")
    first = json.loads(labelled.splitlines()[0])
    assert first["s1"] < 0.35 < 0.65 < first["s2"]
    (tmp_path / "triplets.jsonl").write_text(labelled)
    trained = eem("train", "triplets.jsonl", "--start-from", "small", "--out", "mine")
    assert json.loads(trained)["items_seen"] == 2
    figures = eem("evaluate", "variety", "--model", "mine", "--limit", "2", "--json")
    assert json.loads(figures.splitlines()[0])["count"] == 2
