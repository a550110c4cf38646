"""Training a `TextModel` on examples that each label some of its heads."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch.nn import functional

from engine.models.adapters import write_model
from engine.models.encoder import Encoder, TextModel
from engine.training.loop import Outcome, Schedule, train

_HELD_OUT_SHARE = 0.02


@dataclass(frozen=True)
class Labelled:
    tokens: list[int]
    # From 0 to 1, by head. A head that is left out learns nothing from this example.
    targets: Mapping[str, float]


@dataclass(frozen=True)
class Source:
    examples: Iterable[Labelled]
    # How many to take, and how often each is shown.
    most: int
    repeats: int = 1


def train_text_model(
    encoder: Encoder,
    head_weights: Mapping[str, float],
    sources: Sequence[Source],
    schedule: Schedule,
    folder: Path,
) -> Outcome:
    examples, held_out = _mixed(sources, random.Random(schedule.seed))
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


def _mixed(
    sources: Sequence[Source], shuffler: random.Random
) -> tuple[list[Labelled], list[Labelled]]:
    """The examples to train on, and those held out."""
    examples, held_out = [], []
    for source in sources:
        every = list(source.examples)
        for example in shuffler.sample(every, min(source.most, len(every))):
            if shuffler.random() < _HELD_OUT_SHARE:
                held_out.append(example)
            else:
                examples += [example] * source.repeats
    return examples, held_out
