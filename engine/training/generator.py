"""Training the pretrained EEM's adapters, and μ, on labelled triplets."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import torch

from engine.affect.losses import AffectiveLoss
from engine.corpora.triplets import Triplet
from engine.emotion.factor import ElicitingFactor
from engine.errors import EngineError
from engine.models.pretrained import PretrainedEEM
from engine.training.affect import Affect
from engine.training.loop import Outcome, Schedule, train

_LONGEST_REPLY = 48
_MOST_HELD_OUT = 48
# A written reply is dropped when the classifier's λ falls outside what its writer meant.
_MEANT = {"lift": (0.5, 1.0), "middle": (0.15, 0.85), "flat": (0.0, 0.45)}


@dataclass(frozen=True)
class Example:
    """One prompt with all its replies, so that the prompt is read once."""

    prompt: list[int]
    replies: list[list[int]]
    # Each reply's s1 and s2.
    scores: list[tuple[float, float]]


def train_generator(
    model: PretrainedEEM,
    triplets: Sequence[Triplet],
    folder: Path,
    schedule: Schedule,
    affect: Affect | None = None,
) -> Outcome:
    """Train in place and save to `folder`. A model that was trained before keeps its scale of λ."""
    if not triplets:
        raise EngineError("There is nothing to train on.")
    if model.version == "untrained":
        model.factor.spread_over(*_scores(triplets))
    examples = examples_of(model, _as_meant(triplets, model.factor))
    random.Random(schedule.seed).shuffle(examples)
    split = min(len(examples) // 10, _MOST_HELD_OUT)
    affective, extras = None, {}
    if affect:
        w2av = affect.norms.piece_table(model.llama.backbone.tokenizer())
        affective, extras = affect.loss(w2av), {"affect": affect.record}
        if affect.words:
            model.join(w2av)
    loss_of, checkpoint = partial(reply_loss, model, affective=affective), folder / "checkpoint.pt"
    held_out, taught = examples[:split], examples[split:]
    outcome = train(model, loss_of, taught, held_out, schedule, checkpoint, settings=extras)
    mean_mu = round(model.factor.mu(*_scores(triplets)).mean().item(), 3)
    replies = sum(len(example.replies) for example in examples)
    model.save(folder, {**asdict(outcome), "triplets": replies, "mean_mu": mean_mu, **extras})
    return outcome


def examples_of(model: PretrainedEEM, triplets: Sequence[Triplet]) -> list[Example]:
    by_prompt = defaultdict(list)
    for triplet in triplets:
        reply = model.format.encode(triplet.r1)
        if len(reply) <= _LONGEST_REPLY:
            by_prompt[*triplet.context, triplet.u1].append((reply, _score(triplet)))
    return [
        Example(model.format.prompt(turns), [r for r, _ in replies], [s for _, s in replies])
        for turns, replies in by_prompt.items()
    ]


def reply_loss(
    model: PretrainedEEM, batch: Sequence[Example], affective: AffectiveLoss | None = None
) -> torch.Tensor:
    """The mean loss of R1's tokens. What the person wrote is never a target."""
    lams = model.factor(*torch.tensor([pair for example in batch for pair in example.scores]).T)
    losses = model.reply_losses([e.prompt for e in batch], [e.replies for e in batch], lams)
    if affective:
        messages = [model.format.message(e.prompt) for e in batch for _ in e.replies]
        targets = [[*reply, model.format.end] for e in batch for reply in e.replies]
        losses = affective(losses, messages, targets)
    return losses.mean()


def _as_meant(triplets: Sequence[Triplet], factor: ElicitingFactor) -> list[Triplet]:
    kept = []
    for triplet, lam in zip(triplets, factor(*_scores(triplets)).tolist(), strict=True):
        lowest, highest = _MEANT.get(triplet.intent or "", (0, 1))
        if lowest <= lam <= highest:
            kept.append(triplet)
    return kept


def _score(triplet: Triplet) -> tuple[float, float]:
    if triplet.s1 is None or triplet.s2 is None:
        raise EngineError("Label the triplets before training on them.")
    return float(triplet.s1), float(triplet.s2)


def _scores(triplets: Sequence[Triplet]) -> tuple[torch.Tensor, ...]:
    return torch.tensor([_score(triplet) for triplet in triplets]).unbind(1)
