"""The retrain of a configured model. Torch is imported only on learning."""

import json
from dataclasses import dataclass, replace
from time import monotonic
from typing import TYPE_CHECKING

from engine.errors import EngineError
from engine.learning.records import Assignment, Candidate
from engine.models.catalog import model_folder

if TYPE_CHECKING:
    from engine.learning.retrain import Recipe
    from engine.responder import Responder


@dataclass(frozen=True)
class Learner:
    """It is sent to the training process, so it holds no model."""

    # A size, a folder of adapters, or None for the size that fits.
    model: str | None = None

    def base_version(self) -> str:
        path = model_folder(self.model) / "model.json"
        try:
            return json.loads(path.read_text(encoding="utf-8"))["version"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise EngineError(f"{path} is missing or damaged.") from error

    def learn(self, assignment: Assignment) -> Candidate:
        started = monotonic()
        from engine.learning.retrain import retrain

        responder, recipe = self.responder(), self.recipe()
        minutes = assignment.minutes - (monotonic() - started) / 60
        return retrain(responder, recipe, replace(assignment, minutes=minutes))

    def responder(self) -> "Responder":
        from engine.responder import Responder

        return Responder.load(self.model)

    def recipe(self) -> "Recipe":
        from engine.corpora.shipped import generator_triplets, written_triplets
        from engine.learning.probes import Probes
        from engine.learning.retrain import Recipe

        return Recipe(generator_triplets(), Probes.drawn_from(written_triplets()))
