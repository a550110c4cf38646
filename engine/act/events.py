"""Events between two people: their deflection, and what would keep it least."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engine.act.dictionary import EPA
from engine.act.equations import Equations
from engine.errors import EngineError

# Products of impressions feed on themselves, so a run of extreme events can grow without end.
_RUNAWAY = 1e6


@dataclass(frozen=True)
class Person:
    # What the identity means in the culture, and how its holder seems just now.
    fundamental: EPA
    transient: EPA

    @classmethod
    def at_first(cls, identity: EPA) -> Self:
        return cls(identity, identity)


@dataclass(frozen=True)
class Event:
    """Nine numbers each: the EPA of the actor, the behaviour and the object."""

    fundamentals: NDArray[np.float64]
    transients: NDArray[np.float64]

    @property
    def deflection(self) -> float:
        return float(np.square(self.fundamentals - self.transients).sum())  # Every w_i is 1.

    @property
    def actor(self) -> Person:
        """As the event leaves them, to carry into the next."""
        return Person(self.fundamentals[:3], self.transients[:3])

    @property
    def object(self) -> Person:
        return Person(self.fundamentals[6:], self.transients[6:])


def happen(equations: Equations, actor: Person, behavior: EPA, object_: Person) -> Event:
    """People bring their transients to an event. A behaviour enters as its fundamental."""
    transients = equations(actor.transient, behavior, object_.transient)
    if np.abs(transients).max() > _RUNAWAY:
        raise EngineError("Under these equations the impressions run away. Give fewer events.")
    return Event(np.concatenate([actor.fundamental, behavior, object_.fundamental]), transients)


def optimal_behavior(equations: Equations, actor: Person, object_: Person) -> EPA:
    """The affect control principle: the behaviour that would deflect least."""
    return _least_deflecting(lambda behavior: happen(equations, actor, behavior, object_))


def reidentify_actor(equations: Equations, behavior: EPA, object_: Person) -> EPA:
    """The kind of person who would do this."""
    return _least_deflecting(lambda who: happen(equations, Person.at_first(who), behavior, object_))


def reidentify_object(equations: Equations, actor: Person, behavior: EPA) -> EPA:
    """The kind of person to whom this would be done."""
    return _least_deflecting(lambda who: happen(equations, actor, behavior, Person.at_first(who)))


def _least_deflecting(event_with: Callable[[EPA], Event]) -> EPA:
    """f − τ is affine in any one role's EPA, so four events give the exact least squares."""
    events = map(event_with, np.vstack([np.zeros(3), np.eye(3)]))
    origin, *steps = (event.fundamentals - event.transients for event in events)
    return np.linalg.lstsq((np.array(steps) - origin).T, -origin)[0].astype(np.float64)
