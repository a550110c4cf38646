"""Weighs the best safe drafts by how much each would deflect the bot's persona."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.act.dictionary import EPA
from engine.act.personas import PERSONAS
from engine.act.relationship import deflections
from engine.affect.sentences import SentenceEPA
from engine.decoding.chooser import Draft, acceptable, merits
from engine.decoding.judge import Verdict
from engine.messages import Reading, Request

Judged = dict[Draft, Verdict]
# A persona chooses only among drafts that are nearly as good as the best, so no other needs an EPA.
_MERIT_GAP = 0.25
_CONTENDERS = 3
# A draft that deflects so much more than the least is out of character, even as a runner-up.
_OUT_OF_CHARACTER = 2.0
_REMEMBERED = 4096


class Steering:
    def __init__(self, sentences: SentenceEPA) -> None:
        self._sentences = sentences
        # Each turn comes back as context. By the text's hash, so that no text is kept.
        self._epas: dict[int, EPA] = {}

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """The classifier's readings. The same pass gives their EPAs, which are remembered."""
        for oldest in list(self._epas)[:-_REMEMBERED]:
            del self._epas[oldest]
        return self._read(texts)

    def _read(self, texts: Sequence[str]) -> list[Reading]:
        read = self._sentences.read_with_epa(texts)
        self._epas.update((hash(t), np.array(epa)) for t, (_, epa) in zip(texts, read, strict=True))
        return [reading for reading, _ in read]

    def steer(self, requests: Sequence[Request], judged: Sequence[Judged]) -> list[Judged]:
        """Those with a persona keep only the drafts that suit it, each with its deflection."""
        steered = [
            _contenders(own, request.lam) if request.persona else own
            for request, own in zip(requests, judged, strict=True)
        ]
        open_ = {i: r for i, r in enumerate(requests) if r.persona and len(steered[i]) > 1}
        texts = (t for i, r in open_.items() for t in (*r.turns, *(d.text for d in steered[i])))
        if unread := [text for text in texts if hash(text) not in self._epas]:
            self._read(unread)
        for index, request in open_.items():
            steered[index] = self._in_character(request, steered[index])
        return steered

    def _in_character(self, request: Request, judged: Judged) -> Judged:
        assert request.persona
        turns = [self._epas[hash(turn)] for turn in request.turns]
        replies = [self._epas[hash(draft.text)] for draft in judged]
        amounts = deflections(PERSONAS[request.persona], turns, replies)
        least = min(a for draft, a in zip(judged, amounts, strict=True) if not draft.guided)
        return {
            replace(draft, deflection=amount): verdict
            for (draft, verdict), amount in zip(judged.items(), amounts, strict=True)
            if amount <= least + _OUT_OF_CHARACTER
        }


def _contenders(judged: Judged, lam: float) -> Judged:
    merit = merits(list(judged), list(judged.values()), lam)
    best = sorted(merit, key=merit.__getitem__, reverse=True)[:_CONTENDERS]
    near = [draft for draft in best if merit[draft] >= merit[best[0]] - _MERIT_GAP]
    # A guided draft has no merit, but may be the runner-up if there is a best.
    guided = [draft for draft, verdict in judged.items() if draft.guided and acceptable(verdict)]
    return {draft: judged[draft] for draft in near + guided} if near else {}
