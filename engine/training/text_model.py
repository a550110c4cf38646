"""Training a `TextModel` on examples that each label some of its heads."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch.nn import functional

from engine.models.adapters import write_model
from engine.models.encoder import Encoder, TextModel
from engine.training.loop import Outcome, Schedule, train


@dataclass(frozen=True)
class Labelled:
    tokens: list[int]
    # From 0 to 1, by head. A head that is left out learns nothing from this example.
    targets: Mapping[str, float]


def train_text_model(
    encoder: Encoder,
    head_weights: Mapping[str, float],
    examples: Sequence[Labelled],
    held_out: Sequence[Labelled],
    schedule: Schedule,
    folder: Path,
) -> Outcome:
    torch.manual_seed(schedule.seed)
    model = TextModel(encoder, list(head_weights))
    weights = torch.tensor(list(head_weights.values()))

    def loss_of(batch: Sequence[Labelled]) -> torch.Tensor:
        targets = torch.tensor([[e.targets.get(h, math.nan) for h in model.heads] for e in batch])
        losses = functional.binary_cross_entropy_with_logits(
            model([example.tokens for example in batch]), targets.nan_to_num(), reduction="none"
        )
        return (losses * weights * ~targets.isnan()).sum() / len(batch)

    def length_of(example: Labelled) -> int:
        return len(example.tokens)

    held_out = sorted(held_out, key=length_of)
    checkpoint = folder / "checkpoint.pt"
    outcome = train(model, loss_of, examples, held_out, schedule, checkpoint, length_of)
    metadata = {"backbone": encoder.name, "heads": model.heads, "training": asdict(outcome)}
    write_model(folder, model, metadata)
    return outcome
