"""The one trainer: seeded, resumable, validated, with a progress bar."""

import hashlib
import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch import nn

from engine.errors import EngineError

log = logging.getLogger(__name__)
Item = TypeVar("Item")
_CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Schedule:
    epochs: int = 1
    batch_size: int = 8
    learning_rate: float = 1e-3
    seed: int = 0
    validations: int = 4
    # The rate falls with the clock too, so a run that is cut short still ends settled.
    max_minutes: float = math.inf


@dataclass(frozen=True)
class Outcome:
    items_seen: int
    minutes: float
    validation_loss: float | None


def train(
    model: nn.Module,
    loss_of: Callable[[Sequence[Item]], torch.Tensor],
    items: Sequence[Item],
    held_out: Sequence[Item],
    schedule: Schedule,
    checkpoint: Path | None = None,
    length_of: Callable[[Item], int] | None = None,
) -> Outcome:
    """Train in place. With the same data and schedule, it resumes from `checkpoint`."""
    if not items:
        raise EngineError("There is nothing to train on.")
    batches = _deal(items, schedule, length_of)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0.01)
    run = hashlib.sha256(repr((schedule, items, model)).encode()).hexdigest()
    step, seconds = _resume(checkpoint, run, model, optimiser)
    started, saved = time.monotonic() - seconds, time.monotonic()
    validations_done = int(step / len(batches) * schedule.validations)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task("Training", total=len(batches), completed=step)
        while True:
            seconds = time.monotonic() - started
            done = max(step / len(batches), seconds / 60 / schedule.max_minutes)
            if done >= 1:
                break
            if held_out and int(done * schedule.validations) > validations_done:
                validations_done = int(done * schedule.validations)
                validation = validate(model, loss_of, held_out, schedule.batch_size)
                log.info("Step %d of %d: validation loss %.4f", step, len(batches), validation)
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * min(done / 0.05 + 0.1, 1.02 - done)
            torch.manual_seed(schedule.seed * 1_000_003 + step)
            loss = loss_of([items[index] for index in batches[step]])
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
            optimiser.step()
            step += 1
            progress.update(bar, completed=step, description=f"Training, loss {loss.item():.3f}")
            if checkpoint and time.monotonic() - saved > _CHECKPOINT_SECONDS:
                _save(checkpoint, run, model, optimiser, step, seconds)
                log.info("Step %d of %d: checkpoint saved", step, len(batches))
                saved = time.monotonic()
    if checkpoint:
        _save(checkpoint, run, model, optimiser, step, seconds)
    final = validate(model, loss_of, held_out, schedule.batch_size) if held_out else None
    return Outcome(sum(map(len, batches[:step])), round(seconds / 60, 1), final)


@torch.no_grad()
def validate(
    model: nn.Module,
    loss_of: Callable[[Sequence[Item]], torch.Tensor],
    items: Sequence[Item],
    batch_size: int,
) -> float:
    model.eval()
    batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
    total = sum(loss_of(batch).item() * len(batch) for batch in batches)
    model.train()
    return total / len(items)


def _deal(
    items: Sequence[Item], schedule: Schedule, length_of: Callable[[Item], int] | None
) -> list[list[int]]:
    """Every epoch's batches of indices. With `length_of`, a batch holds items of like length."""
    shuffler = random.Random(schedule.seed)
    size, batches = schedule.batch_size, []
    for _ in range(schedule.epochs):
        order = shuffler.sample(range(len(items)), len(items))
        if length_of:
            order.sort(key=lambda index: length_of(items[index]))
        epoch = [order[start : start + size] for start in range(0, len(order), size)]
        batches += shuffler.sample(epoch, len(epoch))
    return batches


def _save(
    path: Path, run: str, model: nn.Module, optimiser: torch.optim.Optimizer, *position: float
) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
    torch.save({"run": run, "position": position, **state}, path.with_suffix(".partial"))
    path.with_suffix(".partial").replace(path)


def _resume(
    path: Path | None, run: str, model: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[int, float]:
    if path is None or not path.exists():
        return 0, 0.0
    state = torch.load(path)
    if state["run"] != run:
        raise EngineError(
            f"{path} is from a run with other data or settings. Delete it or choose another folder."
        )
    model.load_state_dict(state["model"])
    optimiser.load_state_dict(state["optimiser"])
    log.info("Resuming at step %d", state["position"][0])
    return state["position"]
