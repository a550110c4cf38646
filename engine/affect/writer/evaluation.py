"""How near a writer's sentences come to the EPAs asked for, and how varied they are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from engine.affect.writer import balance, losses
from engine.affect.writer.labels import Score, read_labels
from engine.affect.writer.losses import Example
from engine.affect.writer.model import Writer
from engine.affect.writer.runs import Run, Stage
from engine.evaluation.statistics import Figure, mean, pearson, share
from engine.recurrent.results import diversity
from engine.tables import File

# Independent requests are uniform within this on each axis, where most sentences lie.
_REACH = 2.0


def writer_figures(run: Run, stage: Stage, score: Score, count: int, seed: int) -> Iterator[Figure]:
    """`score` judges, and not the discriminator, which the generator has learnt to please."""
    writer = Writer.load(run.trained(stage))
    labels = read_labels(run.held_out)
    held_out = [Example(writer.vocabulary.turn(text), epa) for text, epa in labels.items()]
    seen = set(File.read(run.sentences).lines().read().splitlines())
    dice = np.random.default_rng(seed)
    real = dice.choice(list(labels.values()), count, p=balance.chances(held_out))
    independent = dice.uniform(-_REACH, _REACH, (count, 3))
    for name, wanted in {"real": real, "independent": independent}.items():
        texts = writer.write(wanted.tolist(), seed)
        figures = [*_agreement(wanted, np.array(score(texts))), *_variety(texts, seen)]
        yield from (replace(each, name=f"{name} requests, {each.name}") for each in figures)
    texts = writer.write([real[0].tolist()] * count, seed)
    yield Figure("one request repeated, distinct", len(set(texts)) / count, count)
    yield from _fit(writer, held_out, seed)


def _agreement(wanted: np.ndarray, obtained: np.ndarray) -> Iterator[Figure]:
    yield from _correlations("Pearson", wanted, obtained)
    yield mean("distance", np.linalg.norm(wanted - obtained, axis=1).tolist())


def _correlations(name: str, ones: np.ndarray, others: np.ndarray) -> Iterator[Figure]:
    """An axis that never varies has no correlation, and one that hardly does has no interval."""
    for axis, one, other in zip("EPA", ones.T, others.T, strict=True):
        if np.ptp(one) and np.ptp(other):
            with np.errstate(invalid="ignore"):
                figure = pearson(f"{name} {axis}", one.tolist(), other.tolist())
            yield replace(figure, low=None, high=None) if np.isnan(figure.low or 0) else figure


def _variety(texts: Sequence[str], seen: set[str]) -> Iterator[Figure]:
    yield Figure("distinct", len(set(texts)) / len(texts), len(texts))
    yield share("new", [text not in seen for text in texts])
    yield from diversity(texts)


@torch.no_grad()
def _fit(writer: Writer, held_out: Sequence[Example], seed: int) -> list[Figure]:
    sentences, c = losses.tensors(held_out)
    torch.manual_seed(seed)
    reconstruction, kl = losses.vae_terms(writer.networks, sentences, c)
    guesses = writer.networks.discriminator(sentences)
    return [
        Figure("held out, reconstruction nats", reconstruction.item(), len(c)),
        Figure("held out, KL nats", kl.sum().item(), len(c)),
        *_correlations("held out, discriminator's Pearson", c.numpy(), guesses.numpy()),
    ]
