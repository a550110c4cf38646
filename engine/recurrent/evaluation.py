"""Section 4.2: perplexity, and the emotion that a reply elicits from a simulated user."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch

from engine.corpora.triplets import Triplet
from engine.decoding.beam import Beam, Search, beam_search
from engine.emotion.classifier import Classifier
from engine.recurrent.model import Decoding, RecurrentEEM
from engine.recurrent.objective import example_of, predict, token_losses
from engine.recurrent.vocabulary import LONGEST

Item = TypeVar("Item")
# Section 6.1's beam of five.
SEARCH = Search(groups=1, width=5, min_tokens=1, max_tokens=LONGEST)
# Perplexity is cheap, so it is measured on more triplets than are answered.
SCORED_PER_MESSAGE = 10
_BATCH = 64


@dataclass(frozen=True)
class Elicited:
    """One reply to each message, and what came of it."""

    messages: list[str]
    replies: list[str]
    # The positivity of the reply itself.
    tones: list[float]
    reactions: list[str]
    s2: list[float]


@dataclass(frozen=True)
class Attended:
    message: list[str]
    reply: list[str]
    # (sides, words of the reply, words of the message)
    weights: torch.Tensor


class SimulatedUser:
    """Figure 3: STD-HRED answers (U1, R̂1) with Û2, and the classifier scores that."""

    def __init__(self, simulator: RecurrentEEM, classifier: Classifier) -> None:
        self._simulator, self._classifier = simulator, classifier
        self.version = f"{simulator.version} {classifier.version}"

    def react(self, messages: Sequence[str], replies: Sequence[str]) -> Elicited:
        reactions = generate(self._simulator, list(zip(messages, replies, strict=True)), 1.0)
        # In lower case for all, so that no model is scored on its capitals.
        tones = self._scores([reply.lower() for reply in replies])
        return Elicited(list(messages), list(replies), tones, reactions, self._scores(reactions))

    def _scores(self, texts: Sequence[str]) -> list[float]:
        return [reading.positivity for reading in self._classifier.read(texts)]


def generate(model: RecurrentEEM, prompts: Sequence[Sequence[str]], lam: float) -> list[str]:
    """The likeliest next turn after each prompt's turns, with no filter."""
    return [model.format.text(beams[0].tokens) for beams in searched(model, prompts, lam)]


@torch.no_grad()
def triplet_losses(
    model: RecurrentEEM, triplets: Sequence[Triplet], lam: float | None = None
) -> list[tuple[float, int]]:
    """Each triplet's summed loss and its tokens: at `lam`, or else at the triplet's own factor."""
    losses: list[tuple[float, int]] = []
    for part in batches(triplets):
        batch = [example_of(model, triplet) for triplet in part]
        prediction = predict(model, batch, lam)
        sums = torch.zeros(len(batch), device=model.device)
        sums.index_add_(0, prediction.rows, token_losses(model, prediction))
        losses += zip(sums.tolist(), (len(example.target) for example in batch), strict=True)
    return losses


@torch.no_grad()
def attend(model: RecurrentEEM, message: str, lam: float) -> Attended:
    """Where each side looks while the model writes its reply."""
    [[beam, *_]] = searched(model, [[message]], lam)
    source, words = model.format.turn(message), model.format.words
    memory, z = model.encode([[source]], torch.tensor([lam], device=model.device))
    _, steps = model.unroll(memory, z, torch.tensor([beam.tokens], device=model.device))
    weights = torch.stack([torch.cat(sides) for sides in steps], 1).cpu()
    return Attended([words[t] for t in source], [words[t] for t in beam.tokens], weights)


def searched(
    model: RecurrentEEM, prompts: Sequence[Sequence[str]], lam: float, search: Search = SEARCH
) -> Iterator[list[Beam]]:
    """Each prompt's beams, likeliest first."""
    for part in batches(prompts):
        encoded = [[model.format.turn(turn) for turn in prompt] for prompt in part]
        yield from beam_search(
            Decoding(model, encoded, [lam] * len(part)), model.format.end, search
        )


def batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
