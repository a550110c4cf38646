"""The seminar's neutral word, and its losses by name. Importing this loads no library."""

from enum import StrEnum

from engine.errors import EngineError

VAD = tuple[float, ...]
# The neutral word. Its arousal is the scale's lowest, not the norms' mean of 4.2.
ETA: VAD = (5.0, 1.0, 5.0)
# The affective term's share of a loss. The seminar gives no value.
WEIGHT = 0.5


class Aim(StrEnum):
    dmin = "dmin"  # The least dissonance with the message.
    dmax = "dmax"  # The most.
    ac = "ac"  # The most affective content.


def check_weight(weight: float) -> None:
    if not 0 <= weight < 1:
        raise EngineError("An affective loss's weight must be at least 0 and under 1.")
