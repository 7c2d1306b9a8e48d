"""Fitting the last step of a run into its time limit.

A step that is cut short by a number of evaluations can be repeated, and one that is broken off by the
clock cannot. So the time that is left is turned into evaluations, at the pace of the step before.
"""

import sys

_AIM = 0.9
_RAMP = 8
_LONGER, _WORTH_RETRYING = 1.4, 0.05
_LEAST_GRACE, _GRACE = 0.5, 0.01


class Pace:
    """The timing of a run that may search for `limit` seconds. With no limit, every step is affordable."""

    def __init__(self, limit: float | None) -> None:
        self._limit = limit
        self._evaluations, self._seconds = 0, 0.0

    def measure(self, evaluations: int, seconds: float) -> None:
        """Take the pace of some work."""
        self._evaluations, self._seconds = evaluations, max(seconds, 1e-6)

    def affordable(self, spent: float, first: bool) -> int:
        """The evaluations that fit in the time left after `spent` seconds.

        Nothing is known of the `first` step, so it is tried at growing sizes until it ends by itself.
        """
        if self._limit is None:
            return sys.maxsize
        if not self._evaluations:
            return 1
        fit = int(_AIM * (self._limit - spent) * self._evaluations / self._seconds)
        if first:
            return max(self._evaluations + 1, min(fit, max(_RAMP * self._evaluations, fit // _RAMP)))
        return max(fit, 1)

    def worth_retrying(self, spent: float) -> bool:
        """Whether a step that was cut short has left the time to take it again, and longer."""
        left = (self._limit or 0.0) - spent
        if self._evaluations == 1:  # Its time may have gone on loading kernels.
            return left > 0
        return left > max(_LONGER * self._seconds, _WORTH_RETRYING * spent)

    def breaks_off_in(self, spent: float) -> float | None:
        """The seconds until a step that is still running is given up."""
        return self._limit and self._limit + max(_LEAST_GRACE, _GRACE * self._limit) - spent
