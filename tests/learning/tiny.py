"""A tiny base model with four things to say, whatever the message. It mostly says the plain one."""

from dataclasses import dataclass
from pathlib import Path

import torch

from engine.corpora.shipped import written_triplets
from engine.corpora.triplets import Triplet
from engine.decoding.judge import Verdict
from engine.learning.learner import Learner
from engine.learning.probes import Probes
from engine.learning.retrain import Recipe
from engine.models.pretrained import Design, PretrainedEEM
from engine.responder import Responder
from engine.training.generator import train_generator
from engine.training.loop import Schedule
from tests.engine import tiny
from tests.scripted import ScriptedResponder

# Of equal length in tokens, as the search drops a draft that ends after the others.
PLAIN = "That is a good day."
CURIOUS = "What was the best part?"
WARM = "You know I like that."
RUDE = "No one will like you."
FLAT = "It is one more thing."


class TinyJudge:
    """The rude reply only just passes the filter."""

    def verdicts(self, pairs):
        return [Verdict(0.5 if "No one" in reply else 0.0, 0.9, 0.8) for _, reply in pairs]


def corpus(count: int = 60) -> list[Triplet]:
    messages = sorted({t.u1 for t in written_triplets() if len(t.u1) < 40})[::10][:count]
    lifting = [CURIOUS, WARM, RUDE, PLAIN, PLAIN]
    return [
        Triplet(message, reply, "", s1=0.5, s2=s2, intent=intent)
        for message in messages
        for reply, s2, intent in [*((r, 0.9, "lift") for r in lifting), (FLAT, 0.1, "flat")]
    ]


@dataclass(frozen=True)
class TinyLearner(Learner):
    def responder(self) -> Responder:
        generator = PretrainedEEM.load(Path(self.model), "float32")
        return Responder(generator, ScriptedResponder(), TinyJudge())

    def recipe(self) -> Recipe:
        triplets = corpus()
        schedule = Schedule(epochs=2, batch_size=8, learning_rate=2e-3)
        return Recipe(triplets, Probes.drawn_from(triplets, 5), schedule)


def build(folder: Path) -> TinyLearner:
    backbone = tiny.llama(folder / "llama")
    torch.manual_seed(0)
    model = PretrainedEEM(Design(backbone, "Be kind."), "float32")
    schedule = Schedule(epochs=12, batch_size=4, learning_rate=0.02, validations=0)
    train_generator(model, corpus(), folder / "base", schedule)
    return TinyLearner(str(folder / "base"))
