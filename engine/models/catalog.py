"""The sizes that ship. Importing this loads no model."""

from dataclasses import dataclass
from pathlib import Path

import psutil

from engine.errors import EngineError

SHIPPED = Path(__file__).parent.parent / "weights"
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Size:
    backbone: str
    # To serve and retrain at once.
    gigabytes: float


SIZES = {
    "standard": Size("HuggingFaceTB/SmolLM2-1.7B-Instruct", 7.5),
    "small": Size("HuggingFaceTB/SmolLM2-360M-Instruct", 3.7),
}


def default_size() -> str:
    memory = psutil.virtual_memory().total
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    return "standard" if memory >= SIZES["standard"].gigabytes * 1e9 else "small"


def model_folder(model: str | None) -> Path:
    """`model` is a size, a folder made by `eem train`, or None for the size that fits."""
    model = model or default_size()
    if model.lower() in SIZES:
        return SHIPPED / model.lower()
    if not Path(model).is_dir():
        raise EngineError(f"No model {model!r}: give {', '.join(SIZES)} or a folder of adapters.")
    return Path(model)
