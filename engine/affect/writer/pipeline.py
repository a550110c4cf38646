"""The seminar's whole pipeline: sentence to EPA, Affect Control Theory, EPA to sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.act import events
from engine.act.equations import Equations
from engine.act.events import Person
from engine.affect.writer.labels import Score
from engine.affect.writer.model import Writer


@dataclass(frozen=True)
class Response:
    text: str
    epa: list[float]
    # The responder's optimal behaviour, which the writer is asked for.
    requested: list[float]
    response: str
    obtained: list[float]


@dataclass(frozen=True)
class Pipeline:
    score: Score
    equations: Equations
    writer: Writer

    def respond(
        self, speaker: Person, responder: Person, texts: Sequence[str], seed: int = 0
    ) -> list[Response]:
        """Each text opens a conversation of its own."""
        epas = self.score(texts)
        after = [events.happen(self.equations, speaker, np.array(epa), responder) for epa in epas]
        wanted = [
            events.optimal_behavior(self.equations, e.object, e.actor).tolist() for e in after
        ]
        written = self.writer.write(wanted, seed)
        return list(map(Response, texts, epas, wanted, written, self.score(written)))
