"""The seminar's L_G = L_VAE + λ_c L_Attr,c + λ_z L_Attr,z, in nats a sentence."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.affect.writer.networks import Networks
from engine.recurrent.objective import CrossEntropy, has_bfloat16
from engine.recurrent.vocabulary import END

# Room for the longest sentence and its end.
SOFT_LENGTH = 12


@dataclass(frozen=True)
class Example:
    # Ends with END.
    tokens: list[int]
    epa: list[float]


@dataclass(frozen=True)
class Weights:
    """The defaults give L_VAE as the seminar writes it."""

    kl: float = 1.0
    # Each dimension of z may hold so many nats at no cost, or the generator would ignore z.
    free_nats: float = 0.0
    word_dropout: float = 0.0
    lambda_c: float = 0.0
    lambda_z: float = 0.0
    temperature: float = 1.0
    # p(c) is the batch's EPAs with this much noise, as ACT asks for ones that no sentence has.
    spread: float = 0.0


def generator_loss(networks: Networks, batch: Sequence[Example], weights: Weights) -> Tensor:
    sentences, c = tensors(batch)
    with fast_arithmetic():
        reconstruction, kl = vae_terms(networks, sentences, c, weights.word_dropout)
        loss = reconstruction + weights.kl * kl.clamp(min=weights.free_nats).sum()
        if weights.lambda_c or weights.lambda_z:
            # Half as many soft sentences as real ones, since each costs more.
            c = c[::2] + weights.spread * torch.randn_like(c[::2])
            z = torch.randn(len(c), networks.sizes.latent)
            attr_c, attr_z = attribute_losses(networks, z, c, weights.temperature)
            loss = loss + weights.lambda_c * attr_c + weights.lambda_z * attr_z
    return loss


def vae_terms(
    networks: Networks, sentences: Tensor, c: Tensor, word_dropout: float = 0.0
) -> tuple[Tensor, Tensor]:
    """−log p_G(x|z, c) at a z drawn from q_E, and KL(q_E(z|x) ‖ N(0, I)) for each dimension."""
    mean, log_variance = networks.encoder(sentences).chunk(2, 1)
    kl = (mean.square() + log_variance.exp() - log_variance - 1) / 2
    z = mean + (log_variance / 2).exp() * torch.randn_like(mean)
    states = networks.generator(torch.cat([z, c], 1), sentences, word_dropout)
    # The padding is masked, not cut out: bfloat16 keeps a kernel for each new shape.
    real = functional.pad(sentences[:, :-1] != END, (1, 0), value=True)
    logits = networks.generator.logits(states).flatten(0, 1)
    surprise = CrossEntropy.apply(logits, sentences.flatten())
    return surprise[real.flatten()].sum() / len(sentences), kl.mean(0)


def attribute_losses(
    networks: Networks, z: Tensor, c: Tensor, temperature: float
) -> tuple[Tensor, Tensor]:
    """−log q_D(c|G̃_τ(z, c)) and −log q_E(z|G̃_τ(z, c)). Both train the generator alone."""
    soft = networks.generator.soft(torch.cat([z, c], 1), SOFT_LENGTH, temperature)
    with _fixed(networks.discriminator), _fixed(networks.encoder):
        read_c, read_z = networks.discriminator(soft), networks.encoder(soft)
    return _surprise(c, read_c, torch.zeros_like(c)), _surprise(z, *read_z.chunk(2, 1))


def discriminator_loss(networks: Networks, batch: Sequence[Example]) -> Tensor:
    """−log q_D(c|x) on labelled sentences."""
    sentences, c = tensors(batch)
    with fast_arithmetic():
        return _surprise(c, networks.discriminator(sentences), torch.zeros_like(c))


def tensors(batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    epas = torch.tensor([each.epa for each in batch], dtype=torch.float32)
    return padded([each.tokens for each in batch]), epas


def padded(sentences: Sequence[list[int]]) -> Tensor:
    longest = max(map(len, sentences))
    return torch.tensor([tokens + [END] * (longest - len(tokens)) for tokens in sentences])


def fast_arithmetic() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, has_bfloat16(torch.device("cpu")))


def _surprise(values: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """Minus the log density of a diagonal Gaussian, averaged over rows."""
    each = (values - mean).square() / log_variance.exp() + log_variance + math.log(2 * math.pi)
    return each.sum(1).mean() / 2


@contextmanager
def _fixed(module: nn.Module) -> Iterator[None]:
    """Gradients pass through it, but neither they nor dropout change it."""
    training = module.training
    module.eval().requires_grad_(False)
    try:
        # Autocast would reuse copies of its weights that still lead back to them.
        torch.clear_autocast_cache()
        yield
    finally:
        module.train(training).requires_grad_(True)
