"""The pretrained EEM: a frozen language model with a positive and a negative low-rank adapter.

Each row is updated by shared + λ·positive + (1−λ)·negative. On attention that is the paper's dual
attention (Eq. 7), and on the feed-forward layers its dual decoder (Eq. 10). Only the reply's rows
are adapted, so a prompt's keys and values depend on neither λ nor the adapters' version.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

import torch
from torch import nn
from torch.nn import functional

from engine.affect.constants import ETA
from engine.emotion.factor import ElicitingFactor
from engine.errors import EngineError
from engine.models.adapters import LowRank, read_metadata, read_weights, write_model
from engine.models.affective_words import AffectiveWords
from engine.models.chat_format import ChatFormat
from engine.models.hub import Backbone
from engine.models.llama import Cache, Llama, Precision, Segment

SYSTEM_PROMPT = (
    "You are EEM, a warm AI friend in a chat. Reply in one or two short, natural sentences about "
    "exactly what the person said, and leave them feeling better."
)


@dataclass(frozen=True)
class Design:
    backbone: str
    system_prompt: str = SYSTEM_PROMPT
    shared_rank: int = 8
    side_rank: int = 4
    # The top of the backbone. Layers below it need no backward pass.
    adapted_share: float = 2 / 3
    # W2AV is an input of the lowest adapted layer.
    affective_words: bool = False


def read_design(folder: Path) -> Design:
    try:
        return Design(**read_metadata(folder)["design"])
    except (KeyError, TypeError) as error:
        raise EngineError(f"{folder} does not hold a reply model's adapters.") from error


class PretrainedEEM(nn.Module):
    def __init__(self, design: Design, precision: Precision | None = None) -> None:
        super().__init__()
        self.design = design
        self.version = "untrained"
        backbone = Backbone(design.backbone)
        self.format = ChatFormat(backbone, design.system_prompt)
        self.llama = llama = Llama(backbone, precision)
        self.factor = ElicitingFactor()
        shapes = {
            "qkv": (llama.width, (llama.heads + 2 * llama.key_value_heads) * llama.head_width),
            "out": (llama.heads * llama.head_width, llama.width),
            "down": (llama.inner_width, llama.width),
        }
        rank, depth = design.shared_rank + 2 * design.side_rank, len(llama.layers)
        self._lowest = depth - round(depth * design.adapted_share)
        self.updates = nn.ModuleDict(
            {
                f"{index}_{part}": LowRank(*shape, rank)
                for index in range(self._lowest, depth)
                for part, shape in shapes.items()
            }
        ).to(llama.device)
        if design.affective_words:
            self._add_affective_words()
        self._opening = Cache(llama, len(self.format.opening))
        with torch.no_grad():
            llama([Segment.branches(self._opening, self.format.opening)])
        # A conversation's next prompt starts as its last one did.
        self._recent: deque[tuple[list[int], Cache]] = deque(maxlen=1)

    @classmethod
    def load(cls, folder: Path, precision: Precision | None = None) -> Self:
        model = cls(read_design(folder), precision)
        read_weights(folder, model)
        model.version = read_metadata(folder)["version"]
        return model

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        write_model(folder, self, {"design": asdict(self.design), "training": training})
        self.version = read_metadata(folder)["version"]

    def join(self, w2av: torch.Tensor) -> None:
        """Make each token's W2AV an input. No reply changes until the model is trained."""
        if not self.design.affective_words:
            self.design = replace(self.design, affective_words=True)
            self._add_affective_words()
        self._affective_words.offsets[: len(w2av)] = w2av - w2av.new_tensor(ETA)

    def reply_losses(
        self,
        prompts: Sequence[list[int]],
        replies: Sequence[Sequence[list[int]]],
        lams: torch.Tensor,
    ) -> torch.Tensor:
        """The loss of each token of each prompt's replies. `lams` has one λ for each reply."""
        with torch.no_grad():
            unread = [
                self._resume(prompt, sum(len(reply) + 1 for reply in own), len(prompt) - 1)
                for prompt, own in zip(prompts, replies, strict=True)
            ]
            self.llama(unread)
        segments = [
            Segment.branches(read.cache, *([prompt[-1], *reply] for reply in own))
            for read, prompt, own in zip(unread, prompts, replies, strict=True)
        ]
        targets = [torch.tensor([*reply, self.format.end]) for own in replies for reply in own]
        mix = self._mix(lams).repeat_interleave(torch.tensor([len(t) for t in targets]), 0)
        logits = self.llama.logits(self._states(segments, prompts, mix))
        return functional.cross_entropy(logits, torch.cat(targets), reduction="none")

    def decoding(
        self, prompts: Sequence[list[int]], lams: Sequence[float], room: int
    ) -> "_Decoding":
        """For `beam_search`. `room` is the most tokens that one prompt's beams add together."""
        segments = [self._resume(prompt, room, len(prompt)) for prompt in prompts]
        self._recent.append((prompts[-1][:-1], segments[-1].cache))
        mix = self._mix(torch.tensor(lams, dtype=torch.float32))
        return _Decoding(self, prompts, segments, mix)

    def positive_ranks(self) -> torch.Tensor:
        """(rank,): 1 for each rank that has no part in a reply at λ = 0, and 0 for the others."""
        return (1 - self._mix(torch.zeros(1))[0]).to(self.llama.device)

    def _resume(self, prompt: list[int], room: int, stop: int) -> Segment:
        """A new cache with all that is already known of `prompt`, and the rest up to `stop`."""
        known = [(self.format.opening, self._opening), *self._recent]
        shared = [(_shared(tokens[: c.length], prompt[: stop - 1]), c) for tokens, c in known]
        length, source = max(shared, key=lambda each: each[0])
        cache = Cache(self.llama, len(prompt) + room)
        cache.copy_start(source, length)
        return Segment.branches(cache, prompt[length:stop])

    def _mix(self, lams: torch.Tensor) -> torch.Tensor:
        """(rows, rank): the weight of each shared, positive and negative rank (Eqs. 7 and 10)."""
        ranks = torch.tensor([self.design.shared_rank, *[self.design.side_rank] * 2])
        return torch.stack([torch.ones_like(lams), lams, 1 - lams], 1).repeat_interleave(ranks, 1)

    def _states(
        self, segments: Sequence[Segment], prompts: Sequence[list[int]], mix: torch.Tensor
    ) -> torch.Tensor:
        """The adapted backbone's last states. Each segment goes on from one of `prompts`."""
        updates, mix = dict(self.updates.items()), mix.to(self.llama.device)
        affect = None
        if self.design.affective_words:
            messages = [self.format.message(prompt) for prompt in prompts]
            # A row with no mix is a prompt's, which stays as the backbone alone would cache it.
            affect = self._affective_words(segments, messages) * mix.any(1, keepdim=True)

        def adapt(index: int, part: str, rows: torch.Tensor, frozen: torch.Tensor) -> torch.Tensor:
            if affect is not None and (index, part) == (self._lowest, "out"):
                frozen = frozen + affect
            update = updates.get(f"{index}_{part}")
            return frozen if update is None else update.forward(rows, frozen, mix)

        return self.llama(segments, adapt)

    def _add_affective_words(self) -> None:
        words = AffectiveWords(self.llama.backbone.config["vocab_size"], self.llama.width)
        self.updates["affect"] = words.to(self.llama.device)

    @property
    def _affective_words(self) -> AffectiveWords:
        return cast(AffectiveWords, self.updates["affect"])


def _shared(one: list[int], other: list[int]) -> int:
    """How many tokens both start with."""
    pairs = list(zip(one, other, strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))


class _Decoding:
    def __init__(
        self,
        model: PretrainedEEM,
        prompts: Sequence[list[int]],
        segments: list[Segment],
        mix: torch.Tensor,
    ) -> None:
        self._model, self._prompts, self._segments, self._mix = model, prompts, segments, mix
        # For each live row: its prompt, and the places in that prompt's cache that it sees.
        self._rows = [
            (index, torch.arange(segment.cache.capacity) < segment.visible.shape[1])
            for index, segment in enumerate(segments)
        ]

    def start(self) -> torch.Tensor:
        lasts = torch.tensor([len(segment.tokens) for segment in self._segments]).cumsum(0) - 1
        mix = torch.zeros(int(lasts[-1]) + 1, self._mix.shape[1])
        mix[lasts] = self._mix
        states = self._model._states(self._segments, self._prompts, mix)
        return self._model.llama.logits(states[lasts])

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> torch.Tensor:
        self._rows = [(self._rows[parent][0], self._rows[parent][1].clone()) for parent in parents]
        owners = [owner for owner, _ in self._rows]
        segments = []
        for owner in dict.fromkeys(owners):
            start, count = owners.index(owner), owners.count(owner)
            cache = self._segments[owner].cache
            for offset in range(count):
                self._rows[start + offset][1][cache.length + offset] = True
            visible = torch.stack([seen for _, seen in self._rows[start : start + count]])
            own_tokens = tokens[start : start + count]
            segments.append(Segment(cache, own_tokens, visible[:, : cache.length + count]))
        prompts = [self._prompts[owner] for owner in dict.fromkeys(owners)]
        return self._model.llama.logits(self._model._states(segments, prompts, self._mix[owners]))
