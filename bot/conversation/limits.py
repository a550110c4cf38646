"""Rate limits, as one token bucket for each member or chat."""

from collections.abc import Hashable
from datetime import datetime, timedelta

_MINUTE = timedelta(minutes=1)


class RateLimit:
    """Allows a burst of `count`, refilled evenly over the `period`."""

    def __init__(self, count: int, period: timedelta = _MINUTE) -> None:
        self._cost = period / count
        self._burst = self._cost * count
        # When each bucket will be full again, in order of last use.
        self._full_at: dict[Hashable, datetime] = {}

    def allow(self, key: Hashable, now: datetime, uses: int = 1) -> bool:
        self._drop_full(now)
        full_at = max(self._full_at.get(key, now), now) + uses * self._cost
        if full_at - now > self._burst:
            return False
        self._full_at.pop(key, None)
        self._full_at[key] = full_at
        return True

    def _drop_full(self, now: datetime) -> None:
        while self._full_at and self._full_at[oldest := next(iter(self._full_at))] <= now:
            del self._full_at[oldest]
