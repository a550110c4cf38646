"""A frozen Llama-style decoder whose attention cache is a tree.

Rows from many chats go through the matrix products together. Within a chat, beams (or training
replies) append to one cache and each sees only its own ancestors, so a prompt is computed and
stored once, and reordering beams copies nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch.nn import functional

from engine.errors import EngineError
from engine.models.hub import Backbone
from engine.models.int8 import FrozenLinear

Precision = Literal["int8", "float32"]
Linear = Callable[[torch.Tensor], torch.Tensor]
# (layer, part, the part's input, the frozen result) -> the result to use.
Adapt = Callable[[int, str, torch.Tensor, torch.Tensor], torch.Tensor]


class Cache:
    """One chat's keys and values: for each layer, (2, key-value heads, capacity, head width)."""

    def __init__(self, model: "Llama", capacity: int) -> None:
        shape = (len(model.layers), 2, model.key_value_heads, capacity, model.head_width)
        # In one piece, so that the system maps it afresh and room that goes unused takes no memory.
        self.layers = torch.empty(shape, device=model.device).unbind()
        self.capacity = capacity
        self.length = 0

    def copy_start(self, other: "Cache", length: int) -> None:
        for mine, theirs in zip(self.layers, other.layers, strict=True):
            mine[:, :, :length] = theirs[:, :, :length]
        self.length = length

    def extended(self, layer: int, new: torch.Tensor) -> torch.Tensor:
        """A layer's keys and values with `new` after them. Rows in training are not kept."""
        stored, total = self.layers[layer], self.length + new.shape[2]
        if new.requires_grad:
            return torch.cat([stored[:, :, : self.length], new], 2)
        stored[:, :, self.length : total] = new
        return stored[:, :, :total]


@dataclass(frozen=True)
class Segment:
    """Tokens to append to one cache."""

    cache: Cache
    tokens: Sequence[int]
    # (tokens, cache length afterwards): each token's ancestors, and itself.
    visible: torch.Tensor

    @classmethod
    def branches(cls, cache: Cache, *branches: Sequence[int]) -> "Segment":
        """Sequences that each continue all that `cache` holds, unseen by one another."""
        blocks = [torch.ones(len(b), len(b), dtype=torch.bool).tril() for b in branches]
        visible = functional.pad(torch.block_diag(*blocks), (cache.length, 0), value=True)
        return cls(cache, [token for branch in branches for token in branch], visible)


class Llama:
    def __init__(self, backbone: Backbone, precision: Precision | None = None) -> None:
        """By default int8 on a CPU, or the weights as stored on a GPU."""
        config = backbone.config
        rope = config.get("rope_parameters") or {"rope_theta": config.get("rope_theta", 10000)}
        if (
            config.get("model_type") != "llama"
            or config.get("rope_scaling")
            or rope.get("rope_type", "default") != "default"
            or config.get("attention_bias")
            or config.get("mlp_bias")
        ):
            raise EngineError(
                f"{backbone.name} is not a Llama model with plain RoPE and no biases."
            )
        self.backbone = backbone
        self.device = "cuda" if precision is None and torch.cuda.is_available() else "cpu"
        self._precision = precision or "int8"
        self.width, self.inner_width = config["hidden_size"], config["intermediate_size"]
        self.heads = config["num_attention_heads"]
        self.key_value_heads = config.get("num_key_value_heads", self.heads)
        self.head_width = config.get("head_dim") or self.width // self.heads
        self._epsilon = config["rms_norm_eps"]
        self._frequencies = rope["rope_theta"] ** -torch.arange(0, 1, 2 / self.head_width)
        self._embeddings = backbone.mapped("model.embed_tokens.weight")
        # The largest matrix first, while there is most memory to spare for loading it.
        head = "lm_head" if "lm_head.weight" in backbone else "model.embed_tokens"
        self._head = self._linear("head", [head], "model.norm")
        self.layers = [self._layer(index) for index in range(config["num_hidden_layers"])]

    def __call__(self, segments: Sequence[Segment], adapt: Adapt | None = None) -> torch.Tensor:
        """Append the segments to their caches and return their last states: (rows, width)."""
        tokens = torch.tensor([token for segment in segments for token in segment.tokens])
        rows = self._embeddings[tokens].to(self.device, torch.float32)
        positions = torch.cat([segment.visible.sum(1) - 1 for segment in segments])
        angles = (positions[:, None, None] * self._frequencies).to(self.device)
        rotation = angles.cos().repeat(1, 1, 2), torch.cat([-angles.sin(), angles.sin()], -1)
        masks = [self._mask(segment) for segment in segments]

        def project(index: int, part: str, inputs: torch.Tensor) -> torch.Tensor:
            frozen = self.layers[index][part](inputs)
            return adapt(index, part, inputs, frozen) if adapt else frozen

        for index in range(len(self.layers)):
            qkv = project(index, "qkv", self._normalise(rows))
            rows = rows + project(index, "out", self._attend(index, qkv, rotation, segments, masks))
            gate, up = project(index, "gate_up", self._normalise(rows)).chunk(2, -1)
            rows = rows + project(index, "down", functional.silu(gate) * up)
        for segment in segments:
            segment.cache.length += len(segment.tokens)
        return rows

    def logits(self, states: torch.Tensor) -> torch.Tensor:
        return self._head(self._normalise(states)).cpu()

    def _normalise(self, rows: torch.Tensor) -> torch.Tensor:
        # The norm's own weights are folded into the next matrix.
        return (
            rows
            * torch.linalg.vector_norm(rows, dim=1, keepdim=True)
            .square()
            .div(self.width)
            .add(self._epsilon)
            .rsqrt()
        )

    def _mask(self, segment: Segment) -> torch.Tensor:
        mask = torch.where(segment.visible, 0.0, -torch.inf)
        return mask.repeat(self.heads // self.key_value_heads, 1).to(self.device)

    def _attend(
        self,
        index: int,
        qkv: torch.Tensor,
        rotation: tuple[torch.Tensor, torch.Tensor],
        segments: Sequence[Segment],
        masks: Sequence[torch.Tensor],
    ) -> torch.Tensor:
        heads = qkv.view(len(qkv), -1, self.head_width)
        placed, values = heads.split([self.heads + self.key_value_heads, self.key_value_heads], 1)
        placed = torch.addcmul(
            placed * rotation[0], placed.roll(self.head_width // 2, -1), rotation[1]
        )
        queries, keys = placed.transpose(0, 1).split([self.heads, self.key_value_heads])
        pairs = torch.stack([keys, values.transpose(0, 1)])
        counts = [len(segment.tokens) for segment in segments]
        results = []
        for segment, mask, asked, new in zip(
            segments, masks, queries.split(counts, 1), pairs.split(counts, 2), strict=True
        ):
            keys, values = segment.cache.extended(index, new).unbind()
            # Query heads that share a key head are stacked as further rows.
            asked = asked.reshape(self.key_value_heads, -1, self.head_width)
            scores = torch.baddbmm(mask, asked, keys.mT, alpha=self.head_width**-0.5)
            results.append(scores.softmax(-1).bmm(values).view(self.heads, -1, self.head_width))
        return torch.cat(results, 1).transpose(0, 1).flatten(1)

    def _layer(self, index: int) -> dict[str, Linear]:
        def linear(part: str, names: list[str], norm: str | None = None) -> Linear:
            prefix = f"model.layers.{index}"
            names = [f"{prefix}.{name}_proj" for name in names]
            return self._linear(f"{index}.{part}", names, norm and f"{prefix}.{norm}")

        return {
            "qkv": linear("qkv", ["self_attn.q", "self_attn.k", "self_attn.v"], "input_layernorm"),
            "out": linear("out", ["self_attn.o"]),
            "gate_up": linear("gate_up", ["mlp.gate", "mlp.up"], "post_attention_layernorm"),
            "down": linear("down", ["mlp.down"]),
        }

    def _linear(self, label: str, names: list[str], norm: str | None) -> Linear:
        def weight() -> torch.Tensor:
            joined = self.backbone.tensor(*(f"{name}.weight" for name in names))
            return joined.mul_(self.backbone.tensor(f"{norm}.weight")) if norm else joined

        if self.device == "cuda":
            stored = weight().to(self.device, self._embeddings.dtype)
            return lambda rows: functional.linear(rows.to(stored.dtype), stored).float()
        if self._precision == "float32":
            return partial(functional.linear, weight=weight())
        return FrozenLinear(weight, self.backbone.cache / label)
