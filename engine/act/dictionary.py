"""A culture's fundamental sentiments: the EPA of its identities, behaviours and modifiers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from engine.errors import EngineError
from engine.tables import File, Row, read_table

# Evaluation, potency and activity: three numbers.
EPA = NDArray[np.float64]
Component = Literal["identity", "behavior", "modifier"]
# Ratings run from minus this to plus this.
EXTREME = 4.3

_COLUMNS = {
    "term": ("term",),
    "component": ("component",),
    "group": ("group", "gender"),
    "E": ("E", "evaluation"),
    "P": ("P", "potency"),
    "A": ("A", "activity"),
}
_COMPONENTS = ("identity", "behavior", "modifier", "setting", "artifact", "value")
_EVERYONE = "all"


class Dictionary:
    def __init__(self, ratings: Mapping[str, Mapping[str, EPA]]) -> None:
        """`ratings` is by component, then by term."""
        self._ratings = ratings

    @classmethod
    def read(cls, path: Path, group: str | None = None) -> Self:
        """One group of raters: by default the file's only one, or `all`."""
        groups: dict[str, list[Row]] = defaultdict(list)
        for row in read_table(File.read(path), _COLUMNS, ["term", "component", *"EPA"]):
            groups[_plain(row.cells["group"]) or _EVERYONE].append(row)
        if not groups:
            raise EngineError(f"{path} holds no terms.")
        group = _plain(group or (next(iter(groups)) if len(groups) == 1 else _EVERYONE))
        if group not in groups:
            known = ", ".join(sorted(groups))
            raise EngineError(f"{path} has no group {group!r}. Choose one of: {known}.")
        rated: dict[str, dict[str, list[EPA]]] = defaultdict(lambda: defaultdict(list))
        for row in groups[group]:
            rated[_component(row)][_term(row)].append(epa_of(row))
        # Some surveys rated a term twice.
        return cls(
            {
                component: {term: np.mean(each, 0) for term, each in terms.items()}
                for component, terms in rated.items()
            }
        )

    def epa(self, term: str, component: Component) -> EPA:
        terms, key = self._terms(component), _plain(term)
        if key in terms:
            return terms[key]
        problem = f"The dictionary has no {component} {term[:60]!r}."
        if others := [other for other, own in self._ratings.items() if key in own]:
            problem += f" It lists that term under: {', '.join(others)}."
        if close := get_close_matches(key, terms, cutoff=0.75):
            problem += f" Did you mean {' or '.join(close)}?"
        raise EngineError(problem)

    def nearest_behavior(self, epa: EPA) -> str:
        """Identities get no such name: those of real groups would be put to wrongdoing."""
        terms = self._terms("behavior")
        return min(terms, key=lambda term: (np.square(terms[term] - epa).sum(), term))

    def _terms(self, component: Component) -> Mapping[str, EPA]:
        if component not in self._ratings:
            raise EngineError(f"The dictionary has no row whose component is {component}.")
        return self._ratings[component]


def epa_of(row: Row) -> EPA:
    return np.array([row.number(axis, -EXTREME, EXTREME) for axis in "EPA"])


def _term(row: Row) -> str:
    if not (term := _plain(row.cells["term"])):
        raise EngineError(f"{row.where}: the term is blank.")
    return term


def _component(row: Row) -> str:
    component = _plain(row.cells["component"]).replace("behaviour", "behavior")
    if component not in _COMPONENTS:
        raise EngineError(
            f"{row.where}: the component is {component[:20]!r}, but must be one of "
            f"{', '.join(_COMPONENTS)}."
        )
    return component


def _plain(name: str) -> str:
    """So that "Gossip with" finds `gossip_with`."""
    return "_".join(re.findall(r"[^\s_-]+", unicodedata.normalize("NFKC", name).casefold()))
