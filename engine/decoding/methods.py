"""The searches that the bot can draft with, by name. Importing this loads no model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from engine.errors import EngineError

MethodName = Literal["opening", "beam", "hamming", "word", "sentence"]
METHOD_NAMES: tuple[MethodName, ...] = get_args(MethodName)
NEED_NORMS: tuple[MethodName, ...] = ("word", "sentence")


@dataclass(frozen=True)
class Method:
    name: MethodName = "opening"
    # The Warriner norms' file. Only those of `NEED_NORMS` read it.
    norms: Path | None = None

    def norms_file(self) -> Path:
        if self.norms is None or not self.norms.is_file():
            absent = f", which are not at {self.norms}" if self.norms else ""
            raise EngineError(
                f"The {self.name} search needs the Warriner norms{absent}. "
                "Run `eem data fetch warriner`, or set EEM_NORMS to your copy."
            )
        return self.norms


DEFAULT_METHOD = Method()
