"""How long to wait before trying a model again, and when to stop."""

import random
from collections import Counter

from .faults import Fault, Kind

FIRST_WAIT_S = 0.2
LONGEST_RETRY_AFTER_S = 60.0
TOTAL_RETRY_AFTER_S = 120.0
# With another model at hand, waiting long for this one helps nobody.
RETRIES_BEFORE_FALLBACK, RETRY_AFTER_BEFORE_FALLBACK_S = 2, 5.0
RETRIES: dict[Kind, int] = {
    "rate_limit": 4, "server": 4, "connection": 4, "empty": 4, "unfinished": 4, "stalled": 2,
    "unknown": 1, "timeout": 1,
}  # fmt: skip


class Retries:
    """The failures of one model within one call."""

    def __init__(self, timeout_s: float, has_fallback: bool, at_least: int = 0) -> None:
        self.kinds: Counter[Kind] = Counter()
        self.broken_streams = 0
        self._has_fallback, self._at_least = has_fallback, at_least
        self._longest_s = min(timeout_s, LONGEST_RETRY_AFTER_S)
        if has_fallback:
            self._longest_s = min(timeout_s, RETRY_AFTER_BEFORE_FALLBACK_S)
        self._waited_s = 0.0

    def wait_after(self, fault: Fault, was_streaming: bool) -> float | None:
        """Seconds to wait before the next attempt, or None to give this model up."""
        self.kinds[fault.kind] += 1
        self.broken_streams += was_streaming and fault.kind in ("stalled", "unfinished", "connection")
        failures = self.kinds.total()
        allowed = RETRIES.get(fault.kind, 0)
        if self._has_fallback:
            allowed = 0 if fault.kind == "timeout" else min(allowed, RETRIES_BEFORE_FALLBACK)
        elif fault.kind in ("rate_limit", "server", "connection"):
            allowed = max(allowed, self._at_least)
        if failures > allowed or (fault.retry_after_s or 0) > self._longest_s:
            return None
        backoff = FIRST_WAIT_S * 2 ** min(failures - 1, 5)
        if fault.kind == "rate_limit":
            backoff *= 2
        # Jitter keeps runs that failed together from returning together.
        wait_s = max(fault.retry_after_s or 0, backoff * random.uniform(0.75, 1))
        self._waited_s += wait_s
        return wait_s if self._waited_s <= TOTAL_RETRY_AFTER_S else None
