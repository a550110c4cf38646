"""The recurrent EEM (Eqs. 1-11). With parts switched off, it is each baseline and ablation."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

import torch
from torch import Tensor, nn

from engine.affect.constants import ETA
from engine.emotion.factor import ElicitingFactor, increment
from engine.errors import EngineError
from engine.models.adapters import read_metadata, read_weights, write_model
from engine.recurrent.design import Design
from engine.recurrent.layers import Attention, Decoder, Dialogue, Encoder, initialise, mix
from engine.recurrent.vocabulary import END, UNKNOWN, Vocabulary
from engine.training.processes import device

# The turns that a model reads, each as tokens.
Prompt = Sequence[list[int]]


@dataclass(frozen=True)
class Memory:
    """What every step of the decoder reads of the prompt, row by row."""

    lam: Tensor
    # Each side's keys and values.
    projected: list[tuple[Tensor, Tensor]]
    padding: Tensor
    # Inputs that no step changes: the dialogue's summary, or the embedded factor.
    steady: list[Tensor]
    # Emo-HRED's guess at s1.
    positivity: Tensor | None = None

    def select(self, rows: Tensor) -> "Memory":
        projected = [(keys[rows], values[rows]) for keys, values in self.projected]
        return Memory(self.lam[rows], projected, self.padding[rows], [s[rows] for s in self.steady])


class RecurrentEEM(nn.Module):
    # W2AV − η of each word. The GRUs' biases absorb the shift, and inputs near 0 train better.
    offsets: Tensor | None

    def __init__(self, design: Design, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.design, self.format, self.version = design, vocabulary, "untrained"
        words, hidden, layers = design.embedding, design.hidden, design.layers
        self.embedding = nn.Embedding(len(vocabulary), words)
        self.dropout = nn.Dropout(design.dropout)
        affect = len(ETA) * design.affective_words
        self.register_buffer("offsets", torch.zeros(len(vocabulary), affect) if affect else None)
        self.encoder = Encoder(words + affect, hidden, layers)
        self.factor = ElicitingFactor() if design.factor == "learned" else None
        # Of the factors 1 and 0. Any other lies between them.
        self.factor_embedding = nn.Embedding(2, words) if design.embeds_factor else None
        self.dialogue = (
            Dialogue(hidden, layers, design.emotion_encoder) if design.hierarchical else None
        )
        heads = 0 if self.dialogue else 1 + design.dual_attention
        # Here and in `decoders`, the positive side comes first.
        self.attentions = nn.ModuleList(Attention(hidden) for _ in range(heads))
        context = self.dialogue.width if self.dialogue else hidden
        inputs = words + affect + context + words * design.embeds_factor
        self.decoders = nn.ModuleList(
            Decoder(inputs, hidden, layers) for _ in range(1 + design.dual_decoder)
        )
        self.output = nn.Linear(hidden, len(vocabulary), bias=False)  # Eq. 11

    def initialised(self, w2av: Tensor | None = None) -> Self:
        """Ready to be trained. A design with affective words needs its vocabulary's `w2av`."""
        if self.offsets is not None:
            if w2av is None:
                raise EngineError("A model with affective words needs the norms.")
            self.offsets.copy_(w2av - w2av.new_tensor(ETA))
        for part in (self.encoder, self.dialogue, self.attentions, self.decoders):
            if part is not None:
                initialise(part)
        nn.init.normal_(self.output.weight, std=2 / self.design.hidden**0.5)
        return self

    @classmethod
    def load(cls, folder: Path) -> Self:
        metadata = read_metadata(folder)
        try:
            model = cls(Design(**metadata["recurrent"]), Vocabulary(metadata["words"]))
            model.version = metadata["version"]
        except (KeyError, TypeError) as error:
            raise EngineError(f"{folder} does not hold a recurrent model.") from error
        read_weights(folder, model)
        return model.to(device()).eval()

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        described = {"recurrent": asdict(self.design), "training": training}
        write_model(folder, self, {**described, "words": self.format.words})
        self.version = read_metadata(folder)["version"]

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def factor_of(self, s1: Tensor, s2: Tensor) -> Tensor:
        """What a triplet is trained at. A model with no factor ignores it."""
        if self.factor:
            return self.factor(s1, s2)  # Eqs. 1-3
        return increment(s1, s2) if self.design.factor == "increment" else s2

    def embed(self, tokens: Tensor) -> Tensor:
        """What the encoder and the decoder read of each word."""
        learned = self.embedding(tokens)
        return learned if self.offsets is None else torch.cat([learned, self.offsets[tokens]], -1)

    def encode(self, prompts: Sequence[Prompt], lams: Tensor) -> tuple[Memory, list[Tensor]]:
        """The memory, and the decoder's first state."""
        tokens, padding = self.padded([turn for prompt in prompts for turn in prompt])
        h, z = self.encoder(self.dropout(self.embed(tokens)), (~padding).sum(1))
        lam = lams[:, None]
        steady = [mix(self.factor_embedding.weight.unbind(), lam)] if self.factor_embedding else []
        sides = (cast(Attention, side) for side in self.attentions)
        projected = [side.project(h) for side in sides]
        memory = Memory(lam, projected, padding, steady)
        if self.dialogue:
            summary, z, guess = self.dialogue(z[-1].unflatten(0, (len(prompts), -1)))
            memory = replace(memory, steady=[summary, *steady], positivity=guess)
        return memory, z

    def step(
        self, memory: Memory, z: Sequence[Tensor], word: Tensor
    ) -> tuple[list[Tensor], list[Tensor]]:
        """From z at t−1 and the last word's embedding: z at t, and each side's attention."""
        sides = zip(self.attentions, memory.projected, strict=True)
        attended = [side(z[-1], *projected, memory.padding) for side, projected in sides]
        context = [mix([c for c, _ in attended], memory.lam)] if attended else []  # Eq. 7
        inputs = torch.cat([word, *context, *memory.steady], 1)
        states = [side(z, inputs) for side in self.decoders]  # Eqs. 8 and 9
        mixed = [mix(layer, memory.lam) for layer in zip(*states, strict=True)]  # Eq. 10
        return mixed, [alpha for _, alpha in attended]

    def unroll(
        self, memory: Memory, z: list[Tensor], targets: Tensor
    ) -> tuple[Tensor, list[list[Tensor]]]:
        """The z that predicts each target, as (rows, words, hidden), and each step's attention."""
        previous = nn.functional.pad(targets[:, :-1], (1, 0), value=END)
        tops, attention = [], []
        for word in self.dropout(self.embed(previous)).unbind(1):
            z, alphas = self.step(memory, z, word)
            tops.append(z[-1])
            attention.append(alphas)
        return torch.stack(tops, 1), attention

    def padded(self, turns: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """Tokens as (rows, words), and where they are only padding."""
        longest = max(map(len, turns))
        tokens = torch.tensor([turn + [-1] * (longest - len(turn)) for turn in turns])
        tokens = tokens.to(self.device)
        return tokens.clamp(min=0), tokens < 0

    def decoding(
        self, prompts: Sequence[list[int]], lams: Sequence[float], room: int
    ) -> "Decoding":
        """For the responder. A recurrent state does not grow, so it needs no `room`."""
        return Decoding(self, [[prompt] for prompt in prompts], lams)


def load_replier(folder: Path) -> RecurrentEEM | None:
    """None if the folder holds a model of another family."""
    if "recurrent" not in read_metadata(folder):
        return None
    model = RecurrentEEM.load(folder)
    if model.design.simulates_user:
        raise EngineError(f"{folder} holds the simulated user, which writes no replies.")
    return model


class Decoding:
    """For `beam_search`."""

    def __init__(
        self, model: RecurrentEEM, prompts: Sequence[Prompt], lams: Sequence[float]
    ) -> None:
        self._model, self._prompts = model, prompts
        self._lams = torch.tensor(lams, dtype=torch.float32, device=model.device)

    def start(self) -> Tensor:
        self._memory, self._z = self._model.encode(self._prompts, self._lams)
        return self.step(range(len(self._prompts)), [END] * len(self._prompts))

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        model = self._model
        rows, words = torch.tensor([list(parents), tokens], device=model.device)
        self._memory = self._memory.select(rows)
        self._z, _ = model.step(self._memory, [z[rows] for z in self._z], model.embed(words))
        logits = model.output(self._z[-1])  # Eq. 11
        logits[:, UNKNOWN] = -torch.inf
        return logits
