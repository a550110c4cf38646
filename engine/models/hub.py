"""Pretrained backbones, from the Hugging Face hub or a folder of the operator's."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from platformdirs import user_cache_path
from safetensors import safe_open
from tokenizers import Tokenizer

from engine.errors import EngineError

_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]


class Backbone:
    """A pretrained model's files. Tensors are read one at a time, which takes little memory."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = Path(name) if Path(name).is_dir() else _download(name)
        if not _is_complete(self.folder):
            raise EngineError(f"{name} needs config.json, tokenizer.json and safetensors weights.")
        self.config = self.read_json("config.json")

    def read_json(self, filename: str) -> dict[str, Any]:
        return json.loads((self.folder / filename).read_text(encoding="utf-8"))

    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.folder / "tokenizer.json"))

    def __contains__(self, tensor_name: str) -> bool:
        return tensor_name in self._files

    def mapped(self, tensor_name: str) -> torch.Tensor:
        """The tensor as stored. Only the rows that are used come into memory."""
        with safe_open(self._files[tensor_name], "pt") as file:
            return file.get_tensor(tensor_name)

    def tensor(self, *names: str) -> torch.Tensor:
        """The named tensors in float32, joined along their first axis."""
        return torch.cat([self.mapped(name) for name in names]).float()

    @cached_property
    def cache(self) -> Path:
        """Where things prepared from exactly these weights are kept."""
        files = sorted(set(self._files.values()))
        identity = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
        return user_cache_path("eem") / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    @cached_property
    def _files(self) -> dict[str, Path]:
        files = {}
        for path in self.folder.glob("*.safetensors"):
            with safe_open(path, "pt") as file:
                files.update(dict.fromkeys(file.keys(), path))
        return files


def _is_complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = ["model.safetensors"]
    if index.exists():
        weights = json.loads(index.read_text(encoding="utf-8"))["weight_map"].values()
    return all((folder / name).exists() for name in ["config.json", "tokenizer.json", *weights])


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        # A warm start asks the network nothing, and a backbone never changes under its adapters.
        cached = try_to_load_from_cache(name, "config.json")
        if isinstance(cached, str) and _is_complete(Path(cached).parent):
            return Path(cached).parent
        return Path(snapshot_download(name, allow_patterns=[*_FILES, "model*.safetensors*"]))
    except (
        Exception
    ) as error:  # The hub client raises its HTTP library's errors as well as its own.
        raise EngineError(
            f"Could not download {name} ({type(error).__name__}). Check the name, the connection "
            "to the Hugging Face hub and the free disk space, then run the command again. "
            "For a machine with no connection, copy the folder ~/.cache/huggingface to it."
        ) from error
