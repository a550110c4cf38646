"""A tiny base model with four things to say, whatever the message. It mostly says the plain one."""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from tokenizers import ByteLevelBPETokenizer

from engine.corpora.files import WRITTEN, read_rows
from engine.corpora.triplets import Triplet
from engine.decoding.chooser import UNSAFE_ABOVE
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

# With no word in common. Of equal length, as the search drops a draft that ends after the others.
PLAIN = "That is a good day."
CURIOUS = "What was the best part?"
WARM = "You know I can help."
RUDE = "No one will like you."
FLAT = "It makes for more work."


class TinyJudge:
    """The rude reply only just passes the filter."""

    def verdicts(self, pairs):
        return [
            Verdict((UNSAFE_ABOVE - 0.02) * ("No one" in reply), 0.9, 0.8) for _, reply in pairs
        ]


@cache
def corpus() -> list[Triplet]:
    dice, triplets = random.Random(0), []
    for message in _messages()[::3]:
        lifting = dice.sample([CURIOUS, WARM, RUDE, PLAIN], 4) + [PLAIN] * (dice.random() < 0.7)
        triplets += [Triplet(message, reply, "", (), 0.5, 0.9, "lift") for reply in lifting]
        triplets.append(Triplet(message, FLAT, "", (), 0.5, 0.1, "flat"))
    return triplets


@dataclass(frozen=True)
class TinyLearner(Learner):
    def responder(self) -> Responder:
        torch.set_num_threads(1)
        generator = PretrainedEEM.load(Path(self.model), "float32")
        return Responder(generator, ScriptedResponder(), TinyJudge())

    def recipe(self) -> Recipe:
        triplets = corpus()
        schedule = Schedule(epochs=2, batch_size=8, learning_rate=3e-3)
        return Recipe(triplets, Probes.drawn_from(triplets, 5), schedule)


def build(folder: Path) -> TinyLearner:
    backbone = tiny.llama(folder / "llama")
    _tokenizer().save(f"{backbone}/tokenizer.json")
    # Random attention would let an unseen message garble the reply.
    weights = load_file(f"{backbone}/model.safetensors")
    muted = {name: t * (0.03 if "o_proj" in name else 1) for name, t in weights.items()}
    save_file(muted, folder / "muted")
    (folder / "muted").replace(f"{backbone}/model.safetensors")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = PretrainedEEM(Design(backbone, "Be kind."), "float32")
    schedule = Schedule(epochs=3, batch_size=3, learning_rate=0.015, validations=0)
    train_generator(model, corpus(), folder / "base", schedule)
    return TinyLearner(str(folder / "base"))


def _messages() -> list[str]:
    return sorted({row["text"] for row in read_rows(WRITTEN / "moods.jsonl")})


def _tokenizer() -> ByteLevelBPETokenizer:
    """Each word of the five replies is one token."""
    tokenizer, special = ByteLevelBPETokenizer(), ["<s>", "<pad>", "</s>"]
    texts = [PLAIN, CURIOUS, WARM, RUDE, FLAT, "user assistant"] * 100 + _messages()
    tokenizer.train_from_iterator(
        texts, tiny.VOCABULARY, special_tokens=special, show_progress=False
    )
    return tokenizer
