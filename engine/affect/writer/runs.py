"""What a training run keeps in its folder."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from engine.errors import EngineError


class Stage(StrEnum):
    """In the order of training. Each leaves a whole model in a folder of its name."""

    discriminator = "discriminator"
    autoencoder = "autoencoder"
    attributes = "attributes"


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def labels(self) -> Path:
        return self.folder / "labels.jsonl"

    @property
    def held_out(self) -> Path:
        return self.folder / "held_out.jsonl"

    @property
    def sentences(self) -> Path:
        """Those trained on."""
        return self.folder / "sentences.txt"

    def folder_of(self, stage: Stage) -> Path:
        return self.folder / stage

    def trained(self, stage: Stage) -> Path:
        if not (self.folder_of(stage) / "model.json").is_file():
            raise EngineError(
                f"{self.folder} holds no finished run of `eem act train`. Give that command's "
                "--out folder, or run it again to finish."
            )
        return self.folder_of(stage)
