"""A figure for the real number of distinct values, with what is known of its error."""

import math
from dataclasses import dataclass

from pgsample.estimation.distinct.page_estimate import PageEstimate

# Past this ratio of high to low, a figure cannot tell a twofold error from none.
_TOO_WIDE = 2.0


@dataclass(frozen=True)
class DistinctCount:
    """`low` and `high` span 95%; the count is certainly from `at_least` to `at_most`."""

    estimate: int
    low: int
    high: int
    method: str
    at_least: int
    at_most: int

    @property
    def too_wide(self) -> bool:
        return self.high > _TOO_WIDE * max(self.low, 1)

    def having_seen(self, values: int) -> "DistinctCount":
        """Other reads met this many values, which is a bound too."""
        found = PageEstimate(self.estimate, self.low, self.high, max(self.at_least, values))
        return bounded_count(found, self.method, self.at_most)


def known_count(count: int, method: str = "exact") -> DistinctCount:
    return DistinctCount(count, count, count, method, count, count)


def bounded_count(found: PageEstimate, method: str, at_most: float) -> DistinctCount:
    at_most = max(found.seen, math.ceil(at_most))
    estimate, low, high = (
        min(max(round(figure), found.seen), at_most)
        for figure in (found.estimate, found.low, found.high)
    )
    return DistinctCount(estimate, low, high, method, found.seen, at_most)
