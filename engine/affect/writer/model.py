"""A trained writer: an EPA in, a sentence out."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from engine.affect.writer.losses import SOFT_LENGTH
from engine.affect.writer.networks import Generator, Networks, Sizes
from engine.decoding.beam import Limits, Search, beam_search
from engine.errors import EngineError
from engine.models.adapters import read_metadata, read_weights, write_model
from engine.recurrent.vocabulary import END, UNKNOWN, Vocabulary

_SEARCH = Search(groups=1, width=3, max_tokens=SOFT_LENGTH + 4, no_repeat=2)
_AT_ONCE = 256


class Writer:
    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        self.vocabulary = vocabulary
        self.networks = Networks(len(vocabulary), sizes)

    @classmethod
    def load(cls, folder: Path) -> Self:
        metadata = read_metadata(folder)
        try:
            writer = cls(Vocabulary(metadata["words"]), Sizes(**metadata["sizes"]))
        except (KeyError, TypeError) as error:
            raise EngineError(f"{folder} holds no EPA-to-sentence model.") from error
        read_weights(folder, writer.networks)
        writer.networks.eval()
        return writer

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        shape = {"sizes": asdict(self.networks.sizes), "words": self.vocabulary.words}
        write_model(folder, self.networks, {"training": training, **shape})

    def write(self, epas: Sequence[Sequence[float]], seed: int = 0) -> list[str]:
        """The likeliest sentence for each EPA, each with its own z from the prior.

        An axis past the range seen in training is brought back to its edge.
        """
        networks, dice = self.networks, torch.Generator().manual_seed(seed)
        c = torch.tensor(epas, dtype=torch.float32).clamp(networks.lowest, networks.highest)
        # Row by row, so that a sentence does not depend on how many follow it.
        z = torch.stack([torch.randn(networks.sizes.latent, generator=dice) for _ in c])
        sentences = []
        for codes in torch.cat([z, c], 1).split(_AT_ONCE):
            limits = [Limits(runs=[(UNKNOWN,)]) for _ in codes]
            found = beam_search(_Decoding(networks.generator, codes), END, _SEARCH, limits)
            sentences += [self.vocabulary.decode(beams[0].tokens) for beams in found]
        return sentences


class _Decoding:
    def __init__(self, generator: Generator, codes: Tensor) -> None:
        self._generator, self._codes = generator, codes

    def start(self) -> Tensor:
        return self._read([END] * len(self._codes), None)

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        self._codes = self._codes[list(parents)]
        return self._read(tokens, self._state[:, list(parents)])

    def _read(self, tokens: Sequence[int], state: Tensor | None) -> Tensor:
        words = self._generator.embedding(torch.tensor(tokens)[:, None])
        states, self._state = self._generator.advance(self._codes, words, state)
        return self._generator.logits(states[:, 0])
