"""The seminar's affective word embeddings, for a backbone whose own embeddings are frozen."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from engine.affect.constants import ETA
from engine.models.llama import Segment


class AffectiveWords(nn.Module):
    """To join W2AV to a vector that a linear layer reads is to add a projection of it.

    A reply's row gets that of its own token, as in the seminar's decoder, and of the message's
    mean, for its encoder. The projection starts at zero, so training begins from the model as is.
    """

    offsets: Tensor

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        # W2AV − η of each token, so that a neutral word adds nothing.
        self.register_buffer("offsets", torch.zeros(vocabulary, len(ETA)))
        self.projection = nn.Parameter(torch.zeros(2 * len(ETA), width))

    def forward(self, segments: Sequence[Segment], messages: Sequence[list[int]]) -> Tensor:
        """(rows, width), for segments that each answer one of `messages`."""
        inputs = []
        for segment, message in zip(segments, messages, strict=True):
            own = self.offsets[list(segment.tokens)]
            mean = self.offsets[message].sum(0) / max(len(message), 1)
            inputs.append(torch.cat([own, mean.expand_as(own)], 1))
        return torch.cat(inputs) @ self.projection
