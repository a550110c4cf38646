import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from engine.errors import EngineError
from engine.recurrent import objective, training
from engine.recurrent.design import EEM
from engine.recurrent.model import RecurrentEEM
from engine.recurrent.training import Recipe
from engine.training import loop
from tests.recurrent.synthetic import TINY

ROOT = Path(__file__).parents[2]


def test_a_killed_run_resumes_to_the_same_weights(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    recipe = Recipe(corpus, replace(TINY, dropout=0.2), triplets=20 * 32)

    def run(folder, steps_allowed):
        steps = iter(range(steps_allowed))

        def loss(model, *arguments, **options):
            if model.training and next(steps, None) is None:
                raise KeyboardInterrupt
            return objective.loss(model, *arguments, **options)

        monkeypatch.setattr(training, "loss", loss)
        assert recipe.train(EEM, tmp_path / folder)["items_seen"] == 640
        return RecurrentEEM.load(tmp_path / folder).version

    with pytest.raises(KeyboardInterrupt):
        run("killed", 14)
    assert run("killed", 6) == run("whole", 20) == run("whole", 0)
    with pytest.raises(EngineError, match="other data or settings"):
        replace(recipe, seed=1).train(EEM, tmp_path / "whole")


def test_a_damaged_checkpoint_is_named(corpus, tmp_path):
    (tmp_path / "checkpoint.pt").write_bytes(b"half a file")
    with pytest.raises(EngineError, match=r"checkpoint\.pt is damaged"):
        Recipe(corpus, TINY).train(EEM, tmp_path)


def test_two_processes_train_the_model_that_one_does(corpus, corpus_folder, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    train = ["train", corpus_folder, "--variant=eem", "--triplets=330", "--out", tmp_path / "two"]
    finished = subprocess.run(
        [
            sys.executable,
            "-m",
            "torch.distributed.run",
            *launch,
            "-m",
            "tests.recurrent.exact_eem",
            *train,
        ],
        env={
            **os.environ,
            "PYTHONPATH": str(ROOT),
            "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
            "CUDA_VISIBLE_DEVICES": "",
        },
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=170,
    )
    assert finished.returncode == 0, finished.stderr
    assert json.loads(finished.stdout)["items_seen"] == 330
    monkeypatch.setattr(objective, "has_bfloat16", lambda _: False)
    Recipe(corpus, replace(TINY, batch_size=33), 330).train(EEM, tmp_path / "one")
    one, two = (RecurrentEEM.load(tmp_path / name).state_dict() for name in ("one", "two"))
    torch.testing.assert_close(one, two, atol=3e-3, rtol=0)
