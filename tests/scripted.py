"""A responder that needs no model. Words in a message decide what it does.

It answers "Reply to <TEXT> (λ=1, context=0)", adding ", careful" and ", blocked=a|b" as asked.
"""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass

from engine.decoding.methods import DEFAULT_METHOD, Method
from engine.errors import EngineError
from engine.learning.learner import Learner
from engine.learning.records import Assignment, Candidate, Check
from engine.messages import Adapters, Reading, Reply, Request

BASE = "scripted-1"
CRISIS = "end my life"
REFERRAL = "Please talk to someone now."
SLOW = "[slow]"
STUCK = "[stuck]"
CRASH = "[crash]"
FAIL = "[fail]"
UNREADABLE = "[unreadable]"
# Answered with how many requests shared the batch.
BATCH = "[batch]"
_POSITIVE = ("happy", "great", "thanks", "👍", "❤", "😂")
_NEGATIVE = ("sad", "awful", "👎", CRISIS)


class ScriptedResponder:
    description = "scripted"

    def __init__(
        self,
        model: str | None = None,
        helplines: str | None = None,
        method: Method = DEFAULT_METHOD,
    ) -> None:
        if model == "missing":
            raise EngineError("There is no model called missing.")
        self._backbone = model or "scripted"
        self._version = BASE
        self._search = method.name
        self._referral = f"{REFERRAL} {helplines}" if helplines else REFERRAL

    def adapt(self, changes: Sequence[Adapters | None]) -> list[str]:
        [adapters] = changes
        self._version = adapters.version if adapters and adapters.base == BASE else BASE
        return [self._version]

    def read(self, texts: Sequence[str]) -> list[Reading]:
        if any(UNREADABLE in text for text in texts):
            raise ValueError(texts)
        return [Reading(_positivity(t.lower()), CRISIS in t.lower(), "scripted-1") for t in texts]

    def read_with_epa(self, texts: Sequence[str]) -> list[tuple[Reading, list[float]]]:
        return [(reading, [reading.positivity, 0, 0]) for reading in self.read(texts)]

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        if any(SLOW in request.text for request in requests):
            time.sleep(0.5)
        return [self._reply(request, len(requests)) for request in requests]

    def _reply(self, request: Request, batch_size: int) -> Reply:
        if STUCK in request.text:
            time.sleep(600)
        if CRASH in request.text:
            os._exit(1)
        if FAIL in request.text:
            raise ValueError(request.text)
        [reading] = self.read([request.text])
        lam = request.lam_for(reading)
        if reading.crisis:
            return Reply(self._referral, "crisis", lam, reading, self._backbone, "scripted-1")
        notes = [f"λ={lam:g}", f"context={len(request.history)}"]
        if self._search != DEFAULT_METHOD.name:
            notes.append(f"search={self._search}")
        if request.careful:
            notes.append("careful")
        if request.blocked_phrases:
            notes.append("blocked=" + "|".join(request.blocked_phrases))
        if request.persona:
            notes.append(f"persona={request.persona}")
        if BATCH in request.text:
            notes.append(f"batch={batch_size}")
        text = f"Reply to <{request.text[:200]}> ({', '.join(notes)})"
        draw = 1 - request.explore, "The runner-up." if request.explore else None
        return Reply(text, "generated", lam, reading, self._backbone, self._version, *draw)


@dataclass(frozen=True)
class ScriptedLearner(Learner):
    """Its `model` decides what it does: "worse", "upgraded", CRASH, FAIL or SLOW."""

    def base_version(self) -> str:
        return "scripted-2" if self.model == "upgraded" else BASE

    def learn(self, assignment: Assignment) -> Candidate:
        if self.model == CRASH:
            os._exit(1)
        if self.model == FAIL:
            raise ValueError(assignment.training[0].turns)
        if self.model == SLOW:
            time.sleep(60)
        members = frozenset(each.member for each in assignment.training)
        data = {"replies": len(assignment.training), "members": len(members)}
        check = Check("preference", 3.0, 0.0, 2.0, self.model != "worse")
        return Candidate(self.base_version(), b"weights", members, data, [check])


def _positivity(text: str) -> float:
    if any(word in text for word in _NEGATIVE):
        return 0.1
    return 0.9 if any(word in text for word in _POSITIVE) else 0.5
