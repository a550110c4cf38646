"""Frozen matrix products in 8-bit integers, for serving and training alike.

A few huge activations ruin plain int8 in these backbones. Each input is therefore turned by a
block Hadamard matrix H, which spreads them out, and the weights by the same H, so that
(xH)(WH)ᵀ = xWᵀ. Each row then gets its own scale, so no row's result depends on its batch.
"""

import math
import os
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import torch

from engine.errors import EngineError
from engine.models import kernels

_BLOCK = 64
# AVX2 adds pairs of products in 16 bits, which full 8-bit weights would overflow.
_WEIGHT_LIMIT = 63
# Part of each cached kernel's name: raise it when what it holds changes.
_FORMAT = 2
# Cutting off the fraction then rounds to the nearest.
_MIDDLE = torch.tensor(kernels.ZERO + 0.5)


class FrozenLinear:
    """x ↦ xWᵀ for a fixed W. Gradients pass through to x, also in int8."""

    def __init__(self, weight: Callable[[], torch.Tensor], cache_stem: Path) -> None:
        self._weight = weight
        self._stem = cache_stem
        self.forward = _Matrix(weight, f"{cache_stem}.forward")

    @cached_property
    def backward(self) -> "_Matrix":
        return _Matrix(lambda: self._weight().T, f"{self._stem}.backward")

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        return _Product.apply(rows, self) if rows.requires_grad else self.forward(rows)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: torch.Tensor, linear: FrozenLinear) -> torch.Tensor:
        context.linear = linear
        return linear.forward(rows.detach())

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.linear.backward(gradient), None


class _Matrix:
    def __init__(self, weight: Callable[[], torch.Tensor], stem: str) -> None:
        kernel = kernels.fastest()
        path = Path(f"{stem}{_FORMAT}.{kernel.suffix}")
        try:
            self._product = kernel(path)
        except Exception:  # Missing, damaged or from another CPU. The errors share no base class.
            _write_atomically(path, kernel.prepare(*_quantised(weight())))
            self._product = kernel(path)

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        turned = _turned(rows)
        steps = _largest(turned).div_(127)
        # In place, as fresh memory costs more than the arithmetic.
        torch.addcdiv(_MIDDLE, turned, steps, out=turned)
        return self._product(turned.to(torch.uint8)).mul_(steps)


def _quantised(weight: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    turned = _turned(weight)
    scales = _largest(turned) / _WEIGHT_LIMIT
    return turned.div_(scales).round_().to(torch.int8), scales[:, 0]


def _largest(rows: torch.Tensor) -> torch.Tensor:
    """Each row's largest size, as (rows, 1), and never zero."""
    return rows.amin(1, keepdim=True).clamp_(max=-1e-20).neg_().maximum(rows.amax(1, keepdim=True))


def _turned(rows: torch.Tensor) -> torch.Tensor:
    turn = _hadamard(math.gcd(rows.shape[1], _BLOCK))
    return rows.reshape(-1, len(turn)).mm(turn).view(rows.shape)


@cache
def _hadamard(size: int) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    return matrix / math.sqrt(size)


def _write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_suffix(f".{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise EngineError(f"Could not prepare the model in {path.parent}: {error}") from error
