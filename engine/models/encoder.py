"""One frozen RoBERTa, shared by the small text models. Each is a low-rank update and its heads."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Self

import emoji
import torch
from torch import nn
from torch.nn import functional

from engine.models.adapters import LowRank, read_metadata, read_weights
from engine.models.hub import Backbone
from engine.models.int8 import FrozenLinear

BACKBONE = "FacebookAI/roberta-base"
_PARTS = {
    "qkv": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "out": ["attention.output.dense"],
    "up": ["intermediate.dense"],
    "down": ["output.dense"],
}
_RANK = 8
_TOKENS_A_BATCH = 512
_STRETCHED = re.compile(r"(.)\1{3,}")
_EMOTICONS = {
    re.compile(r"(?<!\S)[:=]['-]?\(+(?!\S)"): "😞",
    re.compile(r"(?<!\S)(?:[:=]-?[)D]+|\^_?\^)(?!\S)"): "😊",
    re.compile(r"(?<!\S)(?:T[_.]T|;[_-];)(?!\S)"): "😢",
    re.compile(r"(?<!\S)</3+(?!\S)"): "💔",
    re.compile(r"(?<!\S)<3+(?!\S)"): "❤️",
}


class _Layer:
    def __init__(self, backbone: Backbone, index: int) -> None:
        prefix = f"roberta.encoder.layer.{index}"
        self.linears, self.biases = {}, {}
        for part, names in _PARTS.items():
            weight = partial(backbone.tensor, *(f"{prefix}.{name}.weight" for name in names))
            self.linears[part] = FrozenLinear(weight, backbone.cache / f"{index}.{part}")
            self.biases[part] = backbone.tensor(*(f"{prefix}.{name}.bias" for name in names))
        self.attention_norm = _layer_norm(backbone, f"{prefix}.attention.output")
        self.output_norm = _layer_norm(backbone, f"{prefix}.output")

    def __call__(
        self, rows: torch.Tensor, visible: torch.Tensor, heads: int, updates: nn.ModuleDict
    ) -> torch.Tensor:
        """`rows` is (texts × length, width), and `visible` (texts, length) is false on padding."""

        def project(part: str, inputs: torch.Tensor) -> torch.Tensor:
            frozen = self.linears[part](inputs).add_(self.biases[part])
            return updates[part](inputs, frozen) if part in updates else frozen

        qkv = project("qkv", rows).view(*visible.shape, 3, heads, -1).permute(2, 0, 3, 1, 4)
        query, key, value = qkv.unbind()
        mixed = functional.scaled_dot_product_attention(query, key, value, visible[:, None, None])
        rows = self.attention_norm(rows + project("out", mixed.transpose(1, 2).reshape_as(rows)))
        return self.output_norm(rows + project("down", functional.gelu(project("up", rows))))


def _layer_norm(backbone: Backbone, prefix: str) -> partial[torch.Tensor]:
    weight, bias = (backbone.tensor(f"{prefix}.LayerNorm.{name}") for name in ("weight", "bias"))
    return partial(
        functional.layer_norm,
        normalized_shape=weight.shape,
        weight=weight,
        bias=bias,
        eps=backbone.config["layer_norm_eps"],
    )


class Encoder:
    def __init__(self, backbone: Backbone) -> None:
        self.name = backbone.name
        self.config = backbone.config
        self._tokenizer = backbone.tokenizer()
        # A member who types "</s>" has typed four characters.
        self._tokenizer.encode_special_tokens = True
        prefix = "roberta.embeddings"
        self._words = backbone.mapped(f"{prefix}.word_embeddings.weight")
        # RoBERTa counts positions from just after its padding id.
        positions = backbone.tensor(f"{prefix}.position_embeddings.weight")
        self._positions = positions[self.config["pad_token_id"] + 1 :] + backbone.tensor(
            f"{prefix}.token_type_embeddings.weight"
        )
        self._norm = _layer_norm(backbone, prefix)
        self.layers = [_Layer(backbone, i) for i in range(self.config["num_hidden_layers"])]

    def tokens(self, text: str) -> list[int]:
        """Emoji become their names, which the backbone understands far better than their bytes."""
        text = _STRETCHED.sub(r"\1\1\1", text.encode(errors="replace").decode())
        for emoticon, picture in _EMOTICONS.items():
            text = emoticon.sub(picture, text)
        if not text.isascii():
            text = emoji.replace_emoji(text, lambda _, data: f" ({data['en'][1:-1]}) ")
            text = text.replace("_", " ").replace("’", "'")
        return self._tokenizer.encode(" ".join(text.split()), add_special_tokens=False).ids

    def framed(self, *segments: Sequence[int]) -> list[int]:
        ids = [self.config["bos_token_id"]]
        for segment in segments:
            ids += [*segment, self.config["eos_token_id"]]
        return ids

    def __call__(self, texts: Sequence[Sequence[int]], updates: nn.ModuleList) -> torch.Tensor:
        """The mean of each framed text's last states: (texts, width)."""
        lengths = torch.tensor([len(text) for text in texts])
        longest = int(lengths.max())
        ids = torch.tensor([[*text] + [0] * (longest - len(text)) for text in texts])
        visible = torch.arange(longest) < lengths[:, None]
        rows = self._norm(self._words[ids].float() + self._positions[:longest]).flatten(0, 1)
        for layer, update in zip(self.layers, updates, strict=True):
            rows = layer(rows, visible, self.config["num_attention_heads"], update)  # type: ignore[arg-type]
        return (rows.view(*visible.shape, -1) * visible[..., None]).sum(1) / lengths[:, None]


@cache
def shared_encoder(name: str = BACKBONE) -> Encoder:
    return Encoder(Backbone(name))


class TextModel(nn.Module):
    """Framed texts in, one logit for each named head out."""

    def __init__(self, encoder: Encoder, heads: Sequence[str]) -> None:
        super().__init__()
        self.encoder = encoder
        self.heads = list(heads)
        self.version = "untrained"
        width, inner = encoder.config["hidden_size"], encoder.config["intermediate_size"]
        shapes = {"qkv": (width, 3 * width), "out": (width, width), "down": (inner, width)}
        depth = len(encoder.layers)
        self.updates = nn.ModuleList(
            nn.ModuleDict({part: LowRank(*shape, _RANK) for part, shape in shapes.items()})
            if index >= depth // 4
            else nn.ModuleDict()
            for index in range(depth)
        )
        self.output = nn.Linear(width, len(heads))

    @classmethod
    def load(cls, folder: Path) -> Self:
        metadata = read_metadata(folder)
        model = cls(shared_encoder(metadata["backbone"]), metadata["heads"])
        read_weights(folder, model)
        model.version = metadata["version"]
        return model

    def forward(self, texts: Sequence[Sequence[int]]) -> torch.Tensor:
        return self.output(self.encoder(texts, self.updates))

    def predict(self, texts: Sequence[Sequence[int]]) -> dict[str, list[float]]:
        """Each head's probability for each text."""
        return self.chances(self.features(texts))

    @torch.no_grad()
    def features(self, texts: Sequence[Sequence[int]]) -> torch.Tensor:
        """What the heads read: (texts, width)."""
        features = torch.empty(len(texts), self.output.in_features)
        for batch in _batches_of_like_length(texts):
            features[batch] = self.encoder([texts[index] for index in batch], self.updates)
        return features

    @torch.no_grad()
    def chances(self, features: torch.Tensor) -> dict[str, list[float]]:
        return dict(zip(self.heads, self.output(features).sigmoid().T.tolist(), strict=True))


def _batches_of_like_length(texts: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(texts)), key=lambda index: len(texts[index])):
        if batch and len(texts[index]) * (len(batch) + 1) > _TOKENS_A_BATCH:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
