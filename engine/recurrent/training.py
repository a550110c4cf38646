"""Training any recurrent model on a corpus, to a budget of triplets seen."""

import hashlib
import logging
import math
import random
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from engine.affect.losses import AffectiveLoss
from engine.errors import EngineError
from engine.models.adapters import read_metadata
from engine.recurrent.design import Design, Preset
from engine.recurrent.model import RecurrentEEM
from engine.recurrent.objective import Example, example_of, loss
from engine.recurrent.stream import Corpus, Split
from engine.recurrent.vocabulary import Vocabulary
from engine.training.affect import Affect
from engine.training.loop import Feed, Schedule, fit, warm_then_fall
from engine.training.processes import device, from_leader, leads

log = logging.getLogger(__name__)
# Words are counted in so many triplets at most, which bounds the memory that counting takes.
_COUNTED = 300_000
_HELD_OUT = 1024
# Batches that are sorted by length together.
_POOL = 64


@dataclass(frozen=True)
class Recipe:
    """All that compared models have in common."""

    corpus: Corpus
    preset: Preset
    # Each model's budget. None is the preset's.
    triplets: int | None = None
    seed: int = 0
    max_minutes: float = math.inf

    @property
    def budget(self) -> int:
        whole = self.preset.epochs * self.corpus.train.size()
        return self.triplets or min(whole, self.preset.most_triplets or whole)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        texts = (text for t in self.corpus.train.sample(_COUNTED) for text in (t.u1, t.r1, t.u2))
        return Vocabulary.commonest(texts, self.preset.vocabulary)

    def train(
        self,
        design: Design,
        folder: Path,
        affect: Affect | None = None,
        start_from: Path | None = None,
    ) -> dict[str, Any]:
        """Start, resume or find finished. Returns the record that `model.json` keeps of the run.

        `start_from` holds a trained model of this design, which goes on with its next batches.
        """
        design = replace(self.preset.sized(design), affective_words=bool(affect and affect.words))
        split, budget = self.corpus.train, self.budget
        if design.simulates_user:  # On triplets that train no other model and test none.
            split = self.corpus.validation
            budget = min(budget, self.preset.epochs * split.size())
        split.require(design.on_positive)
        data = self.corpus.train.identity, split.identity
        start, seen = from_leader(lambda: _trained(start_from)) if start_from else (None, 0)
        extras: dict[str, object] = {"affect": affect.record} if affect else {}
        extras |= {"start_from": start.version} if start else {}
        settings = design, self.preset, budget, self.seed, self.max_minutes, *extras.items()
        run = hashlib.sha256(repr((data, settings)).encode()).hexdigest()[:16]
        if finished := from_leader(lambda: _finished(folder, run)):
            return finished
        log.info("Training %s on %d triplets, on %s.", design.title, budget, device().type)
        if device().type == "cuda":
            torch.set_float32_matmul_precision("high")
        torch.manual_seed(self.seed)
        vocabulary, w2av, affective = start.format if start else self.vocabulary, None, None
        if affect:
            w2av = affect.norms.table(vocabulary.words)
            affective = affect.loss(w2av)
        model = (start or RecurrentEEM(design, vocabulary).initialised(w2av)).to(device())
        checkpoint = folder / "checkpoint.pt"
        outcome = self._fit(model, split, range(seen, seen + budget), affective, run, checkpoint)
        record = {"run": run, **outcome, **extras}
        if leads():
            model.save(folder, record)
            checkpoint.unlink()
        return record

    def _fit(
        self,
        model: RecurrentEEM,
        split: Split,
        items: range,
        affective: AffectiveLoss | None,
        run: str,
        checkpoint: Path,
    ) -> dict[str, Any]:
        """`items` are places in the endless stream of triplets."""
        size, preset = self.preset.batch_size, self.preset
        unseen = self.corpus.train if model.design.simulates_user else self.corpus.validation
        held_out = sorted((example_of(model, t) for t in unseen.sample(_HELD_OUT)), key=_lengths)
        mean_length = fmean(len(example.target) for example in held_out)
        feed = Feed(
            run,
            math.ceil(len(items) / size),
            lambda step: batches_from(model, split, size, self.seed, items.start // size + step),
            lambda step: items.start + step * size,
        )
        outcome = fit(
            model,
            partial(loss, model, mean_length=mean_length, affective=affective),
            feed,
            held_out,
            Schedule(1, size, preset.learning_rate, self.seed, max_minutes=self.max_minutes),
            torch.optim.Adam(model.parameters(), fused=True),
            checkpoint,
            (lambda _: 1.0) if preset.constant_rate else warm_then_fall,
        )
        record = asdict(outcome)
        if model.factor:  # The likelihood alone sets μ, which may drift to either end.
            scores = torch.tensor([(e.s1, e.s2) for e in held_out], device=model.device)
            record["mean_mu"] = round(model.factor.mu(*scores.T).mean().item(), 3)
            log.info("Mean μ: %.3f", record["mean_mu"])
        return record


def batches_from(
    model: RecurrentEEM, split: Split, size: int, seed: int, step: int
) -> Iterator[list[Example]]:
    """Endless full batches of like length. They are the same from whichever step they start."""
    on_positive = model.design.on_positive
    count = min(max(split.size(on_positive) // size, 1), _POOL)
    first, skip = divmod(step, count)
    for number, pool in enumerate(split.pools(count * size, seed, on_positive, first), first):
        examples = sorted((example_of(model, triplet) for triplet in pool), key=_lengths)
        starts = random.Random(f"{seed} {number}").sample(range(0, len(pool), size), count)
        yield from (examples[start : start + size] for start in starts[skip:])
        skip = 0


def _lengths(example: Example) -> tuple[int, int]:
    """Targets in bands, so that prompts too are of like length and not all end at once."""
    return len(example.target) // 3, max(map(len, example.prompt))


def _trained(folder: Path) -> tuple[RecurrentEEM, int]:
    """A model to go on training, and the triplets that it has seen."""
    return RecurrentEEM.load(folder).cpu().train(), read_metadata(folder)["training"]["items_seen"]


def _finished(folder: Path, run: str) -> dict[str, Any] | None:
    if not (folder / "model.json").exists():
        return None
    record = read_metadata(folder).get("training", {})
    if record.get("run") != run:
        raise EngineError(
            f"{folder} holds a model trained with other data or settings. Choose another folder."
        )
    return record
