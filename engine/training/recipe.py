"""The recipe for reply adapters: the shipped ones, or a researcher's own."""

from collections.abc import Sequence
from pathlib import Path

import torch

from engine.corpora.shipped import generator_triplets
from engine.corpora.triplets import label, read_triplets
from engine.emotion.classifier import Classifier
from engine.models.catalog import SIZES, model_folder
from engine.models.pretrained import Design, PretrainedEEM
from engine.safety.rules import broken_rule
from engine.training.affect import Affect
from engine.training.generator import train_generator
from engine.training.loop import Outcome, Schedule

SCHEDULE = Schedule(batch_size=6, learning_rate=1.2e-3)


def train_adapters(
    files: Sequence[Path],
    backbone: str,
    start_from: str | None,
    folder: Path,
    schedule: Schedule = SCHEDULE,
    affect: Affect | None = None,
) -> Outcome:
    """With no `files`, train on the written chats."""
    triplets = [t for file in files for t in read_triplets(file)] or generator_triplets()
    # People's replies often tell of their own lives, which the bot must not learn to do.
    triplets = label([t for t in triplets if not broken_rule(t.r1)], Classifier.load())
    torch.manual_seed(schedule.seed)
    if start_from:
        model = PretrainedEEM.load(model_folder(start_from))
    elif Path(backbone).is_dir() and backbone not in SIZES:
        model = PretrainedEEM(Design(str(Path(backbone).resolve())))
    else:
        model = PretrainedEEM(Design(SIZES[backbone].backbone if backbone in SIZES else backbone))
    return train_generator(model, triplets, folder, schedule, affect)
