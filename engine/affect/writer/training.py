"""Three stages on the one trainer: the discriminator, the autoencoder, then all of L_G."""

import hashlib
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from engine.affect.writer import balance, losses
from engine.affect.writer.labels import Score, label, write_labels
from engine.affect.writer.losses import Example, Weights
from engine.affect.writer.model import Writer
from engine.affect.writer.networks import Sizes
from engine.affect.writer.runs import Run, Stage
from engine.drafts import draft_of
from engine.errors import EngineError
from engine.models.adapters import read_metadata
from engine.recurrent.vocabulary import UNKNOWN, Vocabulary
from engine.training.loop import Feed, Schedule, fit

log = logging.getLogger(__name__)
_FEWEST_SENTENCES = 200
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.05, 2000
_GUESSED_AT_ONCE = 1024
_STEPS = {Stage.discriminator: 1500, Stage.autoencoder: 6000, Stage.attributes: 1500}
_RATES = {Stage.discriminator: 3e-3, Stage.autoencoder: 3e-3, Stage.attributes: 1e-3}
# The share of a stage over which the KL weight rises, or τ falls.
_ANNEALED_BY = 0.3


@dataclass(frozen=True)
class Recipe:
    labelled: int
    # Multiplies the steps of each stage.
    scale: float
    lambda_c: float
    lambda_z: float
    # Where τ ends, from 1.
    temperature: float
    seed: int
    vocabulary: int = 3000
    sizes: Sizes = field(default_factory=Sizes)
    batch_size: int = 128

    def settings(self, stage: Stage) -> dict[str, Any]:
        """Those that bear on a stage, so that other attribute losses can reuse the first two."""
        later = () if stage is Stage.attributes else ("lambda_c", "lambda_z", "temperature")
        return {name: value for name, value in asdict(self).items() if name not in later}

    def weights(self, stage: Stage, done: float) -> Weights:
        """Three guards against KL collapse: its weight rises, some nats are free, words drop."""
        guarded, ramp = Weights(free_nats=0.5, word_dropout=0.1), min(done / _ANNEALED_BY, 1)
        if stage is Stage.autoencoder:
            return replace(guarded, kl=ramp)
        return replace(
            guarded,
            lambda_c=self.lambda_c,
            lambda_z=self.lambda_z,
            temperature=self.temperature**ramp,
            spread=0.5,
        )


def train_writer(sentences: Sequence[str], score: Score, run: Run, recipe: Recipe) -> None:
    """Start, resume or find finished. The first of `sentences` are the ones labelled."""
    vocabulary = Vocabulary.commonest(sentences, recipe.vocabulary)
    known = [tokens for tokens in map(vocabulary.turn, sentences) if UNKNOWN not in tokens]
    if len(known) < _FEWEST_SENTENCES:
        raise EngineError(
            f"Training needs {_FEWEST_SENTENCES} different short sentences in plain English "
            f"letters and common words, but the text holds {len(known)}."
        )
    # As the writer would put them, so that the scorer sees one style throughout.
    texts = [vocabulary.decode(tokens) for tokens in known]
    identities = {stage: _identity(texts, recipe, stage) for stage in Stage}
    finished = [stage for stage in Stage if _finished(run.folder_of(stage), identities[stage])]
    log.info("%d sentences, of which %d get labels.", len(texts), len(texts[: recipe.labelled]))
    epas = label(texts[: recipe.labelled], score, run.labels)
    labelled = list(map(Example, known, epas))
    split = min(math.ceil(len(labelled) * _HELD_OUT_SHARE), _MOST_HELD_OUT)
    held_out, examples = labelled[:split], labelled[split:]
    write_labels(run.held_out, dict(zip(texts[:split], epas, strict=False)))
    with draft_of(run.sentences) as draft:
        draft.write_text("".join(f"{text}\n" for text in texts[split:]), encoding="utf-8")

    torch.manual_seed(recipe.seed)
    writer = Writer(vocabulary, recipe.sizes)
    writer.networks.lowest, writer.networks.highest = losses.tensors(labelled)[1].aminmax(dim=0)
    for stage, identity in identities.items():
        if stage not in finished:
            log.info("Training the %s stage.", stage)
            _train(writer, stage, examples, held_out, recipe, run.folder_of(stage), identity)
        # From disk in either case, so that a resumed run goes on from the same rounded weights.
        writer = Writer.load(run.folder_of(stage))
        if stage is Stage.discriminator:
            examples += _guessed(writer, known[len(labelled) :])


def _train(
    writer: Writer,
    stage: Stage,
    examples: Sequence[Example],
    held_out: Sequence[Example],
    recipe: Recipe,
    folder: Path,
    identity: str,
) -> None:
    networks, size = writer.networks.train(), recipe.batch_size
    steps, done = math.ceil(_STEPS[stage] * recipe.scale), 1.0

    def loss_of(batch: Sequence[Example]) -> torch.Tensor:
        if stage is Stage.discriminator:
            return losses.discriminator_loss(networks, batch)
        return losses.generator_loss(networks, batch, recipe.weights(stage, done))

    def batches_from(first: int) -> Iterator[list[Example]]:
        nonlocal done
        seed = recipe.seed, list(Stage).index(stage)
        for step, batch in enumerate(balance.batches_from(examples, size, seed, first), first):
            done = (step + 1) / steps
            yield batch

    checkpoint = folder / "checkpoint.pt"
    outcome = fit(
        networks,
        loss_of,
        Feed(identity, steps, batches_from, lambda step: step * size),
        sorted(held_out, key=lambda example: len(example.tokens)),
        Schedule(1, size, _RATES[stage], recipe.seed),
        torch.optim.AdamW(networks.parameters(), betas=(0.9, 0.98), fused=True),
        checkpoint,
    )
    record = {"run": identity, "recipe": recipe.settings(stage), "sentences": len(examples)}
    writer.save(folder, record | asdict(outcome))
    checkpoint.unlink()


@torch.no_grad()
def _guessed(writer: Writer, sentences: list[list[int]]) -> Iterator[Example]:
    """L_VAE takes c from q_D, so sentences without a label can train it too."""
    for at in range(0, len(sentences), _GUESSED_AT_ONCE):
        part = sentences[at : at + _GUESSED_AT_ONCE]
        yield from map(Example, part, writer.networks.discriminator(losses.padded(part)).tolist())


def _identity(texts: list[str], recipe: Recipe, stage: Stage) -> str:
    return hashlib.sha256(repr((texts, recipe.settings(stage))).encode()).hexdigest()[:16]


def _finished(folder: Path, identity: str) -> bool:
    if not (folder / "model.json").exists():
        return False
    if read_metadata(folder).get("training", {}).get("run") != identity:
        raise EngineError(
            f"{folder} holds a model trained with other text or settings. Move it away, or "
            "choose another folder."
        )
    return True
