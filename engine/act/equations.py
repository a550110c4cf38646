"""Impression-formation equations: polynomials from the EPAs before to the EPAs after."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engine.act.dictionary import EPA
from engine.errors import EngineError
from engine.tables import File, Row, read_table

# Published coefficients stay near 1, so one far above has lost its decimal mark.
_LARGEST = 5


@dataclass(frozen=True)
class Equations:
    # (terms, inputs): which inputs each term multiplies. With none, it is the constant.
    factors: NDArray[np.bool_]
    # (terms, outputs)
    coefficients: NDArray[np.float64]

    @classmethod
    def of_events(cls, path: Path) -> Self:
        """From actor, behaviour and object, to the transient impressions of all three."""
        return cls._read(path, 3, [role + axis for role in "ABO" for axis in "epa"])

    @classmethod
    def of_modifiers(cls, path: Path) -> Self:
        """From a modifier and an identity, to the modified identity."""
        return cls._read(path, 2, "EPA")

    def __call__(self, *inputs: EPA) -> NDArray[np.float64]:
        return np.where(self.factors, np.concatenate(inputs), 1).prod(1) @ self.coefficients

    @classmethod
    def _read(cls, path: Path, roles: int, outputs: Sequence[str]) -> Self:
        columns = {name: (name,) for name in ("code", *outputs)}
        terms: dict[tuple[bool, ...], list[float]] = {}
        for row in read_table(File.read(path), columns, columns):
            coefficients = [row.number(name, -_LARGEST, _LARGEST) for name in outputs]
            if terms.setdefault(_factors(row, roles), coefficients) != coefficients:
                raise EngineError(f"{row.where}: this code has other coefficients further up.")
        if not terms:
            raise EngineError(f"{path} holds no coefficients.")
        return cls(np.array(list(terms)), np.array(list(terms.values())))


def _factors(row: Row, roles: int) -> tuple[bool, ...]:
    code = row.cells["code"]
    # At most one axis of each role, as in every published set: `events` solves by that.
    if not re.fullmatch(f"[Zz](000|100|010|001){{{roles}}}", code):
        raise EngineError(
            f"{row.where}: the code is {code[:20]!r}, but must be Z and {3 * roles} flags of 0 "
            "or 1, with at most one 1 in each three."
        )
    return tuple(flag == "1" for flag in code[1:])
