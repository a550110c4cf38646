"""A chat as events between a member and the bot in one of its personas."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from engine.act.dictionary import EPA
from engine.act.equations import Equations
from engine.act.events import Person, happen
from engine.act.personas import Persona


@cache
def shipped_equations() -> Equations:
    """The mean of the men's and the women's equations of North Carolina, 1978.

    They are from David Heise's program Interact, as compiled in Aidan Combs's actdata (CC0).
    """
    return Equations.of_events(Path(__file__).parent / "impressions.csv")


def deflections(persona: Persona, turns: Sequence[EPA], replies: Sequence[EPA]) -> list[float]:
    """Of each reply as the bot's next behaviour. `turns` begin and end with the member's."""
    equations = shipped_equations()
    actor, other = (Person.at_first(np.array(each)) for each in (persona.member, persona.bot))
    for behavior in turns:
        event = happen(equations, actor, behavior, other)
        actor, other = event.object, event.actor
    return [happen(equations, actor, reply, other).deflection for reply in replies]
