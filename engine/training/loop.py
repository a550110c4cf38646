"""The one trainer: seeded, resumable, validated, with a progress bar."""

import hashlib
import logging
import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch import nn

from engine.drafts import draft_of
from engine.errors import EngineError
from engine.training.processes import LossOf, divided, from_leader, leads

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


@dataclass(frozen=True)
class Feed(Generic[Item]):
    """A run's batches, which need not fit in memory."""

    # Its repr differs whenever the batches do.
    identity: object
    steps: int
    batches_from: Callable[[int], Iterator[Sequence[Item]]]
    items_before: Callable[[int], int]


def warm_then_fall(done: float) -> float:
    return min(done / 0.05 + 0.1, 1.02 - done)


def train(
    model: nn.Module,
    loss_of: LossOf[Item],
    items: Sequence[Item],
    held_out: Sequence[Item],
    schedule: Schedule,
    checkpoint: Path | None = None,
    length_of: Callable[[Item], int] | None = None,
    settings: object = None,
) -> Outcome:
    """Train in place. With the same data, schedule and `settings`, it resumes from `checkpoint`."""
    if not items:
        raise EngineError("There is nothing to train on.")
    batches = _deal(items, schedule, length_of)
    feed = Feed(
        (items, settings) if settings else items,
        len(batches),
        lambda step: ([items[index] for index in batch] for batch in batches[step:]),
        lambda step: sum(map(len, batches[:step])),
    )
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0.01)
    return fit(model, loss_of, feed, held_out, schedule, optimiser, checkpoint)


def fit(
    model: nn.Module,
    loss_of: LossOf[Item],
    feed: Feed[Item],
    held_out: Sequence[Item],
    schedule: Schedule,
    optimiser: torch.optim.Optimizer,
    checkpoint: Path | None = None,
    rate: Callable[[float], float] = warm_then_fall,
) -> Outcome:
    """As `train`, from any feed. `rate` scales the learning rate by the share that is done."""
    run = hashlib.sha256(repr((schedule, feed.identity, model)).encode()).hexdigest()
    step, seconds = _resume(checkpoint, run, model, optimiser)
    batches, own_loss_of = feed.batches_from(step), divided(model, loss_of, schedule.batch_size)
    started, saved = time.monotonic() - seconds, time.monotonic()
    validations_done = int(step / feed.steps * schedule.validations)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True, quiet=not leads())) as progress:
        bar = progress.add_task("Training", total=feed.steps, completed=step)
        while True:
            # By one clock, or the processes would disagree on the rate and on when to stop.
            seconds = from_leader(lambda: time.monotonic() - started)
            done = max(step / feed.steps, seconds / 60 / schedule.max_minutes)
            if done >= 1:
                break
            if held_out and int(done * schedule.validations) > validations_done:
                validations_done = int(done * schedule.validations)
                validation = validate(model, loss_of, held_out, schedule.batch_size)
                log.info("Step %d of %d: validation loss %.4f", step, feed.steps, validation)
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * rate(done)
            torch.manual_seed(schedule.seed * 1_000_003 + step)
            loss = own_loss_of(next(batches))
            optimiser.zero_grad()
            loss.backward()
            if not nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
                raise EngineError(
                    f"Training diverged at step {step + 1} of {feed.steps}: the gradient is not "
                    "finite. Check the data, or start again with another seed."
                )
            optimiser.step()
            step += 1
            progress.update(bar, completed=step, description=f"Training, loss {loss.item():.3f}")
            if checkpoint and leads() and time.monotonic() - saved > _CHECKPOINT_SECONDS:
                _save(checkpoint, run, model, optimiser, step, seconds)
                log.info("Step %d of %d: checkpoint saved", step, feed.steps)
                saved = time.monotonic()
    if checkpoint and leads():
        _save(checkpoint, run, model, optimiser, step, seconds)
    final = validate(model, loss_of, held_out, schedule.batch_size) if held_out else None
    return Outcome(feed.items_before(step), round(seconds / 60, 1), final)


@torch.no_grad()
def validate(
    model: nn.Module,
    loss_of: LossOf[Item],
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
    state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
    with draft_of(path) as draft:
        torch.save({"run": run, "position": position, **state}, draft)


def _resume(
    path: Path | None, run: str, model: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[int, float]:
    state = from_leader(lambda: _read(path))
    if state is None:
        return 0, 0.0
    if state["run"] != run:
        raise EngineError(
            f"{path} is from a run with other data or settings. Delete it or choose another folder."
        )
    model.load_state_dict(state["model"])
    optimiser.load_state_dict(state["optimiser"])
    log.info("Resuming at step %d", state["position"][0])
    return state["position"]


def _read(path: Path | None) -> dict[str, Any] | None:
    if path is None or not path.exists():
        return None
    try:
        return torch.load(path, map_location="cpu")
    except Exception as error:  # Unpickling stray bytes can raise anything.
        raise EngineError(f"{path} is damaged. Delete it to start again.") from error
