"""What the recurrent models are trained to lower."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from engine.affect.losses import AffectiveLoss
from engine.corpora.triplets import Triplet
from engine.recurrent.model import Memory, Prompt, RecurrentEEM
from engine.recurrent.vocabulary import END

# Tokens whose logits are held at once on a CPU, so that they stay in its cache.
_CPU_CHUNK = 512
# Torch keeps a bfloat16 kernel for each new shape, so memory would grow with each new count.
_ROUNDED = 64


@dataclass(frozen=True)
class Example:
    prompt: Prompt
    target: list[int]
    s1: float | None
    s2: float | None


@dataclass(frozen=True)
class Prediction:
    """A batch's real target tokens in one list, without the padding."""

    memory: Memory
    # The state that predicts each: `model.output` gives its logits.
    z: Tensor
    targets: Tensor
    # The example that each belongs to.
    rows: Tensor


def example_of(model: RecurrentEEM, triplet: Triplet) -> Example:
    texts = [triplet.u1, triplet.r1, triplet.u2][: 2 + model.design.simulates_user]
    *prompt, target = map(model.format.turn, texts)
    return Example(prompt, target, triplet.s1, triplet.s2)


def predict(model: RecurrentEEM, batch: Sequence[Example], lam: float | None = None) -> Prediction:
    """At `lam`, or else at each example's own factor."""
    s1, s2 = torch.tensor([(e.s1, e.s2) for e in batch], device=model.device).T
    lams = model.factor_of(s1, s2) if lam is None else torch.full_like(s1, lam)
    memory, z = model.encode([example.prompt for example in batch], lams)
    targets, padding = model.padded([example.target for example in batch])
    states, _ = model.unroll(memory, z, targets)
    real = (~padding).nonzero(as_tuple=True)
    return Prediction(memory, model.dropout(states[real]), targets[real], real[0])


def token_losses(model: RecurrentEEM, prediction: Prediction) -> Tensor:
    count = len(prediction.z)
    z = functional.pad(prediction.z, (0, 0, 0, -count % _ROUNDED))
    targets = functional.pad(prediction.targets, (0, len(z) - count))
    size = _CPU_CHUNK if model.device.type == "cpu" else len(z)
    chunks = zip(z.split(size), targets.split(size), strict=True)
    return torch.cat([CrossEntropy.apply(model.output(part), own) for part, own in chunks])[:count]


def loss(
    model: RecurrentEEM,
    batch: Sequence[Example],
    mean_length: float,
    affective: AffectiveLoss | None = None,
) -> Tensor:
    """Per token of an average target, so that a token weighs the same in any batch."""
    with torch.autocast("cpu", torch.bfloat16, has_bfloat16(model.device)):
        prediction = predict(model, batch)
        losses = token_losses(model, prediction)
    if affective:
        messages = [[word for word in e.prompt[-1] if word != END] for e in batch]
        losses = affective(losses, messages, [example.target for example in batch])
    total = losses.sum() / (len(batch) * mean_length)
    if (guess := prediction.memory.positivity) is not None:
        total = total + functional.mse_loss(guess, guess.new_tensor([e.s1 for e in batch]))
    return total


class CrossEntropy(torch.autograd.Function):
    """Torch's own copies the logits to float32 and takes their exponential twice."""

    @staticmethod
    def forward(saved: Any, logits: Tensor, targets: Tensor) -> Tensor:
        chances, rows = logits.softmax(1), torch.arange(len(logits), device=logits.device)
        right = chances[rows, targets]  # Eq. 11
        chances[rows, targets] = right - 1
        saved.save_for_backward(chances)
        return -right.float().log()

    @staticmethod
    def backward(saved: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        [slopes] = saved.saved_tensors
        return slopes * gradients[0][:, None].to(slopes.dtype), None


def has_bfloat16(device: torch.device) -> bool:
    """Emulated, it is slower than float32. On a GPU, TensorFloat-32 takes its place."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
