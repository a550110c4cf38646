"""The searches that the bot can draft with, by name. Importing this loads no model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

MethodName = Literal["opening", "beam", "hamming", "word", "sentence"]
METHOD_NAMES: tuple[MethodName, ...] = get_args(MethodName)


@dataclass(frozen=True)
class Method:
    name: MethodName = "opening"
    # The Warriner norms' file. Only `word` and `sentence` read it.
    norms: Path | None = None


DEFAULT_METHOD = Method()
