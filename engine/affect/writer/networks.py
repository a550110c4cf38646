"""The encoder q_E(z|x), the generator p_G(x|z, c) and the discriminator q_D(c|x).

A sentence is (rows, words) of numbers, each row filled with END from its end on. A soft sentence
is (rows, words, vocabulary): a distribution in each word's place.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.recurrent.vocabulary import END, UNKNOWN

AXES = 3


@dataclass(frozen=True)
class Sizes:
    embedding: int = 128
    reader: int = 128
    generator: int = 320
    latent: int = 16


class Reader(nn.Module):
    """A GRU that turns a sentence, soft or not, into so many numbers."""

    def __init__(self, words: int, sizes: Sizes, outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, sizes.embedding)
        self.dropout = nn.Dropout(dropout)
        self.gru = nn.GRU(sizes.embedding, sizes.reader, batch_first=True)
        self.output = nn.Linear(sizes.reader, outputs)
        nn.init.normal_(self.embedding.weight, std=0.2)

    def forward(self, sentences: Tensor) -> Tensor:
        if sentences.is_floating_point():
            words, ends = sentences @ self.embedding.weight, sentences[..., END].float()
        else:
            words, ends = self.embedding(sentences), (sentences == END).float()
        states = self.gru(self.dropout(words))[0]
        return self.output((_last_word(ends)[..., None] * states).sum(1)).float()


def _last_word(ends: Tensor) -> Tensor:
    """From each place's chance of holding END, its chance of being the sentence's last."""
    reached = functional.pad((1 - ends[:, :-1]).cumprod(1), (1, 0), value=1)
    return reached * functional.pad(ends[:, :-1], (0, 1), value=1)


class Generator(nn.Module):
    """A GRU that sees its code, which is z beside c, at every word."""

    def __init__(self, words: int, sizes: Sizes) -> None:
        super().__init__()
        code = sizes.latent + AXES
        self.embedding = nn.Embedding(words, sizes.embedding)
        self.opening = nn.Linear(code, sizes.generator)
        self.gru = nn.GRU(sizes.embedding + code, sizes.generator, batch_first=True)
        self.narrow = nn.Linear(sizes.generator, sizes.embedding)
        self.bias = nn.Parameter(torch.zeros(words))
        nn.init.normal_(self.embedding.weight, std=0.2)

    def forward(self, code: Tensor, sentences: Tensor, word_dropout: float = 0.0) -> Tensor:
        """The state that predicts each word from those before it."""
        before = functional.pad(sentences[:, :-1], (1, 0), value=END)
        before = before.masked_fill(torch.rand(before.shape) < word_dropout, UNKNOWN)
        return self.advance(code, self.embedding(before))[0]

    def advance(
        self, code: Tensor, words: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Read embedded words. Returns the state after each, and the state to go on from."""
        state = self.opening(code).float().tanh()[None] if state is None else state
        codes = code[:, None].expand(-1, words.shape[1], -1)
        return self.gru(torch.cat([words, codes], 2), state)

    def logits(self, states: Tensor) -> Tensor:
        return functional.linear(self.narrow(states), self.embedding.weight, self.bias)

    def soft(self, code: Tensor, length: int, temperature: float) -> Tensor:
        """G̃_τ(z, c): each word is softmax(logits / τ), and its mean embedding is read next."""
        word, state = self.embedding(torch.full((len(code), 1), END)), None
        chances = []
        for _ in range(length):
            states, state = self.advance(code, word, state)
            chances.append((self.logits(states) / temperature).softmax(2))
            word = chances[-1] @ self.embedding.weight
        return torch.cat(chances, 1)


class Networks(nn.Module):
    lowest: Tensor
    highest: Tensor

    def __init__(self, words: int, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        # The mean and the log variance of z.
        self.encoder = Reader(words, sizes, 2 * sizes.latent)
        self.generator = Generator(words, sizes)
        # The mean of c, whose variance is 1.
        self.discriminator = Reader(words, sizes, AXES, dropout=0.3)
        # The range of the EPAs that it was trained on.
        self.register_buffer("lowest", torch.zeros(AXES))
        self.register_buffer("highest", torch.zeros(AXES))
