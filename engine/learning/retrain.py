"""One retrain: build a candidate from the base model within the time allowed, and judge it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from time import monotonic
from typing import TypeVar

import numpy as np
import torch

from engine.corpora.triplets import Triplet, label
from engine.errors import EngineError
from engine.learning import gate
from engine.learning.lessons import Lesson, screen, trust_in_members, weigh
from engine.learning.objective import Contest, mixed_loss, pair_likelihoods
from engine.learning.preferences import Preferences
from engine.learning.probes import Conduct, Probes, observe
from engine.learning.records import Assignment, Candidate, Check, Feedback, TooLittleDataError
from engine.learning.sampling import MIN_DRAWN
from engine.learning.weights import positive_side_only, serialise
from engine.messages import Adapters
from engine.responder import Responder
from engine.safety.rules import broken_rule
from engine.training.generator import Example, examples_of
from engine.training.loop import Schedule, train
from engine.wording import counted

Item = TypeVar("Item")
Result = TypeVar("Result")

SCHEDULE = Schedule(epochs=2, batch_size=8, learning_rate=8e-4)
_BATCH = 8
# So many items seen at the full rate are enough to change a habit.
_ENOUGH_ITEMS = 200
# Shares of the budget.
_SCREENING = 0.05
_SCORING_HELD_OUT = 0.1
# An epoch, with its written text, takes about so many times a forward pass over the contests.
_EPOCH_COST = 2.2
# For each contest, so many written triplets, and at most so many live ones that had no draw.
_WRITTEN_SHARE = 0.5
_UNDRAWN_SHARE = 0.2
# A candidate that fails a probe is tried again nearer to the base.
_STRENGTHS = (1.0, 0.7, 0.4)


@dataclass(frozen=True)
class Recipe:
    # Mixed in, as a model that learns from its own replies alone collapses.
    written: Sequence[Triplet]
    probes: Probes
    # Its epochs are the most that are run, if time allows.
    schedule: Schedule = SCHEDULE


def retrain(responder: Responder, recipe: Recipe, assignment: Assignment) -> Candidate:
    """`responder` holds the base model, and is left with the candidate."""
    return _Retrain(responder, recipe, assignment).run()


class _Retrain:
    def __init__(self, responder: Responder, recipe: Recipe, assignment: Assignment) -> None:
        self._responder, self._recipe, self._assignment = responder, recipe, assignment
        self._model = responder.retrainable
        self._base = self._model.version
        self._seconds = assignment.minutes * 60
        self._deadline = monotonic() + self._seconds
        self._data: dict[str, float] = {"dropped_replies": 0, "discounted_members": 0}

    def run(self) -> Candidate:
        lessons = self._lessons(self._assignment.training)
        drawn = [x for x in lessons if x.feedback.rival]
        preferences = Preferences(drawn)
        clear = preferences.telling(drawn)
        held_out = [x for x in self._lessons(self._assignment.held_out) if x.feedback.rival]
        held_out = preferences.focused(held_out)
        if min(len(clear), len(held_out)) < MIN_DRAWN:
            raise TooLittleDataError(
                "Too little data once unsafe replies and reactions that tell nothing are dropped: "
                f"{counted(len(clear), 'reply', 'replies')} to train on and {len(held_out)} for "
                f"the gate, which need {MIN_DRAWN} each."
            )
        started = monotonic()
        standards = [observe(self._responder, self._recipe.probes)]
        probing = monotonic() - started
        if active := self._assignment.active:
            self._use(active)
            standards.append(observe(self._responder, self._recipe.probes))
        started = monotonic()
        before = self._score(held_out, self._seconds * _SCORING_HELD_OUT)
        held_out, scoring = held_out[: len(before)], monotonic() - started
        self._responder.adapt([None])

        origin = self._updates()
        undrawn = [x for x in lessons if not x.feedback.rival and x.trust == 1]
        used = self._train(clear, undrawn, self._deadline - 1.2 * (2 * probing + scoring))
        weights, guards = self._temper(origin, standards, self._deadline - probing - scoring)
        checks = gate.on_held_out(held_out, before, self._score(held_out)) + guards
        # Every draw had a part in the weights, though it may not have been trained on.
        members = frozenset(each.member for each in (*used, *(x.feedback for x in drawn)))
        counts = {
            "draws": len(drawn),
            "replies": len(used),
            "members": len(members),
            "held_out_replies": len(held_out),
            "held_out_members": len({x.feedback.member for x in held_out}),
        }
        return Candidate(self._base, weights, members, counts | self._data, checks)

    def _lessons(self, feedback: Sequence[Feedback]) -> list[Lesson]:
        work = partial(screen, judge=self._responder.judge)
        screened = _within(self._seconds * _SCREENING, feedback, work, least=5 * MIN_DRAWN)
        trust = trust_in_members(screened)
        lessons = weigh(screened, trust)
        self._data["dropped_replies"] += len(screened) - len(lessons)
        self._data["discounted_members"] += sum(value < 0.5 for value in trust.values())
        return lessons

    @torch.no_grad()
    def _score(self, lessons: Sequence[Lesson], seconds: float = np.inf) -> np.ndarray:
        def work(batch: Sequence[Lesson]) -> list[list[float]]:
            return pair_likelihoods(self._model, [x.feedback for x in batch]).tolist()

        return np.array(_within(seconds, lessons, work, least=MIN_DRAWN))

    def _train(self, drawn: list[Lesson], undrawn: list[Lesson], deadline: float) -> list[Feedback]:
        """Scoring the contests also times this machine, and so decides how many of them fit."""
        started = monotonic()
        scores = self._score(drawn, (deadline - started) / (1 + _EPOCH_COST))
        epoch, drawn = (monotonic() - started) * _EPOCH_COST, drawn[: len(scores)]
        scale = fmean(abs(lesson.weight) for lesson in drawn)
        contests = [
            Contest(lesson.feedback, lesson.weight / scale, float(reply - rival))
            for lesson, (reply, rival) in zip(drawn, scores, strict=True)
        ]
        plain = [lesson.feedback for lesson in undrawn[: int(len(drawn) * _UNDRAWN_SHARE)]]
        written = self._written(int(len(drawn) * _WRITTEN_SHARE))
        triplets = [Triplet(f.turns[-1], f.reply, "", f.turns[:-1], f.s1, f.reward) for f in plain]
        items: list[Contest | Example] = [*contests, *examples_of(self._model, triplets + written)]
        if (left := deadline - monotonic()) <= 0:
            raise EngineError("The time ran out before training began. Raise EEM_RETRAIN_MINUTES.")
        schedule = _paced(self._recipe.schedule, len(items), int(left / epoch))
        schedule = replace(schedule, seed=self._assignment.seed, max_minutes=left / 60)
        with positive_side_only(self._model):
            outcome = train(self._model, partial(mixed_loss, self._model), items, [], schedule)
        self._data["written_triplets"] = len(written)
        self._data["epochs"] = round(outcome.items_seen / len(items), 2)
        return [contest.feedback for contest in contests] + plain

    def _written(self, count: int) -> list[Triplet]:
        probed = set(self._recipe.probes.messages)
        lifting = (t for t in self._recipe.written if t.intent != "flat")
        free = [t for t in lifting if t.u1 not in probed and not broken_rule(t.r1)]
        chosen = random.Random(self._assignment.seed).sample(free, min(count, len(free)))
        return label(chosen, self._responder.classifier)

    def _temper(
        self, origin: torch.Tensor, standards: list[Conduct], last_start: float
    ) -> tuple[bytes, list[Check]]:
        """Only the probes choose the strength, so the held-out members are asked just once."""
        trained = self._updates()
        for strength in _STRENGTHS:
            blend = origin.lerp(trained, strength)
            torch.nn.utils.vector_to_parameters(blend, self._model.updates.parameters())
            # Reloaded, so that what is judged is exactly what would serve.
            weights = serialise(self._model)
            self._use(Adapters("candidate", self._base, weights))
            guards = gate.guards(observe(self._responder, self._recipe.probes), standards)
            if all(check.passed for check in guards) or monotonic() > last_start:
                break
        self._data["strength"] = strength
        return weights, guards

    def _updates(self) -> torch.Tensor:
        """Without the eliciting factor: no reply depends on it, and it is never on the GPU."""
        return torch.nn.utils.parameters_to_vector(self._model.updates.parameters()).detach()

    def _use(self, adapters: Adapters) -> None:
        if self._responder.adapt([adapters]) != [adapters.version]:
            raise EngineError(f"{adapters.version} does not fit the base model. Roll it back.")


def _paced(schedule: Schedule, items: int, epochs_that_fit: int) -> Schedule:
    """More data should make the change surer, not larger: it gets fewer and gentler passes."""
    passes = _ENOUGH_ITEMS / items
    epochs = max(min(round(passes), epochs_that_fit, schedule.epochs), 1)
    rate = schedule.learning_rate * min(passes / epochs, 1) ** 0.5
    return replace(schedule, epochs=epochs, learning_rate=rate)


def _within(
    seconds: float,
    items: Sequence[Item],
    work: Callable[[Sequence[Item]], Sequence[Result]],
    least: int,
) -> list[Result]:
    """Work through the start of `items` for that long."""
    deadline = monotonic() + seconds
    results: list[Result] = []
    for start in range(0, len(items), _BATCH):
        if start >= least and monotonic() > deadline:
            break
        results += work(items[start : start + _BATCH])
    return results
