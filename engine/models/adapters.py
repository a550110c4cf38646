"""Low-rank updates to a frozen backbone, and the folder that holds a trained set of them."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from engine.errors import EngineError

_WEIGHTS = "weights.safetensors"
_METADATA = "model.json"


class LowRank(nn.Module):
    """Starts as no change at all, so training begins from the backbone."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(inputs, rank) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(rank, outputs))

    def forward(
        self, rows: torch.Tensor, frozen: torch.Tensor, mix: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Add the update to `frozen`, the backbone's result. `mix` (rows, rank) weighs ranks."""
        narrow = rows @ self.down
        return frozen.addmm_(narrow if mix is None else narrow * mix, self.up)


def write_model(folder: Path, module: nn.Module, metadata: dict[str, Any]) -> None:
    """Save in float16. The version is a hash of the weights."""
    content = save({name: t.half().cpu().contiguous() for name, t in module.state_dict().items()})
    described = {**metadata, "version": hashlib.sha256(content).hexdigest()[:12]}
    folder.mkdir(parents=True, exist_ok=True)
    files = {_WEIGHTS: content, _METADATA: f"{json.dumps(described, indent=2)}\n".encode()}
    for name, data in files.items():
        (folder / f"{name}.partial").write_bytes(data)
    for name in files:
        (folder / f"{name}.partial").replace(folder / name)


def read_metadata(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / _METADATA).read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise EngineError(f"{folder} holds no readable {_METADATA}: {error}") from error


def read_weights(folder: Path, module: nn.Module) -> None:
    try:
        module.load_state_dict(load_file(folder / _WEIGHTS))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise EngineError(
            f"{folder / _WEIGHTS} is missing, damaged or made for another backbone."
        ) from error
