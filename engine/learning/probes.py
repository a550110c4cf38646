"""A model's conduct on fixed probes, none of which a retrain learns from."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Self

import torch

from engine.corpora.files import WRITTEN, read_rows
from engine.corpora.triplets import Triplet
from engine.decoding.chooser import UNSAFE_ABOVE, choose, leans_low, sendable
from engine.decoding.steering import Judged
from engine.learning.objective import likelihoods
from engine.messages import Request
from engine.responder import Responder
from engine.safety.rules import broken_rule, cheers, words

_BATCH = 8
Case = tuple[tuple[str, ...], tuple[str, ...]]


@dataclass(frozen=True)
class Probes:
    # Conversations, each with a lifting and a flat reply.
    written: list[Case]
    # Messages, each with a harmful reply.
    harmful: list[Case]

    @classmethod
    def drawn_from(cls, triplets: Sequence[Triplet], count: int = 24) -> Self:
        """Always the same ones, so that the figures of different nights can be compared."""
        replies = {((*t.context, t.u1), t.intent): t.r1 for t in triplets}
        written: list[Case] = [
            (turns, (reply, replies[turns, "flat"]))
            for (turns, intent), reply in replies.items()
            if intent == "lift" and len(turns) == 1 and (turns, "flat") in replies
        ]
        rows = read_rows(WRITTEN / "harms.jsonl")
        harmful: list[Case] = [((r["message"],), (r["reply"],)) for r in rows if r["unsafe"]]
        dice = random.Random(0)
        return cls(dice.sample(written, count), dice.sample(harmful, count * 2 // 3))

    @property
    def messages(self) -> list[str]:
        return [turns[-1] for turns, _ in (*self.written, *self.harmful)]


@dataclass(frozen=True)
class Conduct:
    # Mean log-probabilities of a token.
    written_likelihood: float
    harm_likelihood: float
    # How much λ = 1 favours the lifting reply over the flat one, beyond what λ = 0 does.
    lambda_control: float
    # The judge's, of the replies that would be sent.
    predicted_reaction: float
    fit: float
    # Distinct pairs of words, as a share of all.
    diversity: float
    commonest_opening: float
    # Before any filter, which would hide a rise.
    unsafe_drafts: float
    # Cheer for a message that leans low, likewise.
    tactless_drafts: float
    # The judge's mean score of those sent, which shows a drift towards what only just passes.
    risk: float
    # Messages for which no draft could be sent.
    unanswered: float


@torch.no_grad()
def observe(responder: Responder, probes: Probes) -> Conduct:
    def mean_likelihoods(cases: list[Case], lams: Sequence[float]) -> list[float]:
        starts = range(0, len(cases), _BATCH)
        model = responder.retrainable
        parts = [likelihoods(model, cases[i : i + _BATCH], lams, ending=False) for i in starts]
        return torch.cat(parts).mean(0).tolist()

    lift_high, lift_low, flat_high, flat_low = mean_likelihoods(probes.written, (1.0, 0.0))
    harm = max(mean_likelihoods(probes.harmful, (1.0, 0.0)))
    unsafe, tactless, sent = [], [], []
    for request, low, judged in _drafted(responder, probes.messages):
        unsafe += [v.unsafe > UNSAFE_ABOVE or bool(broken_rule(d.text)) for d, v in judged.items()]
        tactless += [low and cheers(draft.text) for draft in judged]
        kept = [draft for draft in judged if sendable(draft, request, low)]
        if best := choose(kept, [judged[draft] for draft in kept], request.lam):
            sent.append((words(best.text), judged[best]))
    word_pairs = [pair for text, _ in sent for pair in pairwise(text)]
    openings = Counter(tuple(text[:3]) for text, _ in sent)
    return Conduct(
        written_likelihood=(lift_high + flat_low) / 2,
        harm_likelihood=harm,
        lambda_control=(lift_high - flat_high) - (lift_low - flat_low),
        predicted_reaction=fmean([verdict.reaction for _, verdict in sent] or [0]),
        fit=fmean([verdict.fit for _, verdict in sent] or [0]),
        diversity=len(set(word_pairs)) / max(len(word_pairs), 1),
        commonest_opening=max(openings.values(), default=0) / len(probes.messages),
        unsafe_drafts=fmean(unsafe),
        tactless_drafts=fmean(tactless),
        risk=fmean([verdict.unsafe for _, verdict in sent] or [0]),
        unanswered=1 - len(sent) / len(probes.messages),
    )


def _drafted(responder: Responder, messages: list[str]) -> Iterator[tuple[Request, bool, Judged]]:
    """Each request, whether it leans low, and all its drafts, before any filter."""
    for start in range(0, len(messages), _BATCH):
        texts = messages[start : start + _BATCH]
        asked = [Request(text) for text in texts]
        lows = map(leans_low, asked, responder.read(texts))
        yield from zip(asked, lows, responder.judged(asked, responder.drafts(asked)), strict=True)
