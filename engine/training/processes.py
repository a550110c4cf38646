"""Training in several processes, as torchrun and `accelerate launch` start them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from engine.errors import EngineError

Item = TypeVar("Item")
Result = TypeVar("Result")
LossOf = Callable[[Sequence[Item]], torch.Tensor]


def launched() -> int:
    """How many processes the launcher started."""
    return int(os.environ.get("WORLD_SIZE", 1))


def leads() -> bool:
    """Whether this is the one process that writes files and reports."""
    return launched() == 1 or int(os.environ.get("RANK", 0)) == 0


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


@contextmanager
def together() -> Iterator[None]:
    """Within this, the trainer divides each batch among the launched processes."""
    if launched() == 1:
        yield
        return
    if device().type == "cuda":
        torch.cuda.set_device(device())
    distributed.init_process_group("nccl" if device().type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def from_leader(work: Callable[[], Result]) -> Result:
    """Only the leader does `work`, so only its machine needs the files. All get the result."""
    if not distributed.is_initialized():
        return work()
    box: list[Any] = [None]
    if leads():
        try:
            box[0] = work()
        except EngineError as error:
            box[0] = error
    distributed.broadcast_object_list(box)
    if isinstance(box[0], EngineError):
        raise box[0]
    return box[0]


def divided(model: nn.Module, loss_of: LossOf[Item], batch_size: int) -> LossOf[Item]:
    """The loss of this process's part of a batch. Its backward pass averages all parts."""
    if not distributed.is_initialized():
        return loss_of
    rank, count = distributed.get_rank(), distributed.get_world_size()
    if count > batch_size:
        raise EngineError(f"A batch of {batch_size} cannot be divided among {count} processes.")
    parallel = nn.parallel.DistributedDataParallel(_Loss(model, loss_of))

    def loss_of_part(batch: Sequence[Item]) -> torch.Tensor:
        part = batch[rank::count]
        return parallel(part) * (len(part) * count / len(batch))

    return loss_of_part


class _Loss(nn.Module):
    def __init__(self, model: nn.Module, loss_of: LossOf[Any]) -> None:
        super().__init__()
        self.model, self.loss_of = model, loss_of

    def forward(self, batch: Sequence[Any]) -> torch.Tensor:
        return self.loss_of(batch)
