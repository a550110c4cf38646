"""The retrain's loss: move each drawn reply against its rival, and keep up the written text."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.nn import functional

from engine.learning.records import Feedback
from engine.models.pretrained import PretrainedEEM
from engine.training.generator import Example, reply_loss

# A contest stops pulling once its gap has moved by a few times 1/_SHARPNESS nats a token.
_SHARPNESS = 5.0
# Keeps preferred drafts likely in themselves. A contest alone could be won by both falling.
_IMITATION = 0.2


@dataclass(frozen=True)
class Contest:
    feedback: Feedback
    # `Lesson.weight`.
    weight: float
    # The reply's lead over its rival in the base model.
    base_gap: float


def likelihoods(
    model: PretrainedEEM,
    cases: Sequence[tuple[Sequence[str], Sequence[str]]],
    lams: Sequence[float] = (1.0,),
    ending: bool = True,
) -> torch.Tensor:
    """(cases, replies × lams): the mean log-probability of a token, by which drafts are ranked.

    Each case is a conversation's turns, and equally many replies. Without `ending`, the token that
    ends a reply is left out, so that its words count and its length does not.
    """
    chat = model.format
    replies = [[chat.encode(text) for text in texts for _ in lams] for _, texts in cases]
    lengths = [len(reply) + 1 for own in replies for reply in own]
    mix = torch.tensor(lams).repeat(len(lengths) // len(lams))
    losses = model.reply_losses([chat.prompt(turns) for turns, _ in cases], replies, mix)
    means = [(part if ending else part[:-1]).mean() for part in losses.split(lengths)]
    return -torch.stack(means).view(len(cases), -1)


def pair_likelihoods(model: PretrainedEEM, drawn: Sequence[Feedback]) -> torch.Tensor:
    """(drawn, 2): of the reply and of its rival. At λ = 1, which stands for what people like."""
    return likelihoods(model, [(each.turns, (each.reply, each.rival or "")) for each in drawn])


def mixed_loss(model: PretrainedEEM, batch: Sequence[Contest | Example]) -> torch.Tensor:
    """Only the bot's own replies and the written ones are targets, never a member's words."""
    contests = [item for item in batch if isinstance(item, Contest)]
    examples = [item for item in batch if isinstance(item, Example)]
    total = len(examples) * reply_loss(model, examples) if examples else torch.zeros(())
    if contests:
        reply, rival = pair_likelihoods(model, [c.feedback for c in contests]).unbind(1)
        weight, base_gap = torch.tensor([(c.weight, c.base_gap) for c in contests]).unbind(1)
        # The loss of direct preference optimisation, scaled to start with a slope of 1.
        gain = weight.sign() * (reply - rival - base_gap)
        losses = functional.softplus(-_SHARPNESS * gain) * 2 / _SHARPNESS
        preferred = torch.where(weight > 0, reply, rival)
        total = total + (weight.abs() * (losses - _IMITATION * preferred)).sum()
    return total / len(batch)
