"""A figure for the real number of distinct values, with what is known of its error."""

import math
from dataclasses import dataclass, replace

from pgsample.estimation.distinct.page_estimate import PageEstimate

# Past this ratio of high to low, a figure cannot tell a twofold error from none.
_TOO_WIDE = 2.0


@dataclass(frozen=True)
class DistinctCount:
    """The real number of a column's values that are not NULL.

    Attributes
    ----------
    estimate : the best figure
    low : the lower end of its 95% interval
    high : the upper end
    method : how it was found, such as "pages", "sketch" or "exact"
    at_least : a bound that is certain
    at_most : the other bound that is certain
    all_recur : whether it rests on a sample in which every value was on three pages or more
    """

    estimate: int
    low: int
    high: int
    method: str
    at_least: int
    at_most: int
    all_recur: bool = False

    @property
    def too_wide(self) -> bool:
        return self.high > _TOO_WIDE * max(self.low, 1)

    def having_seen(self, values: int) -> "DistinctCount":
        """The count, given that other reads met this many values."""
        found = PageEstimate(self.estimate, self.low, self.high, self.at_least, self.all_recur)
        return bounded_count(found.having_seen(values), self.method, self.at_most)

    def allowing_for(self, values: int) -> "DistinctCount":
        """The count, given that this many values may exist beside those that it rests on."""
        if not values:
            return self
        return replace(
            self, high=min(max(self.high, self.at_least + values), self.at_most), all_recur=False
        )


def known_count(count: int, method: str = "exact") -> DistinctCount:
    return DistinctCount(count, count, count, method, count, count)


def bounded_count(found: PageEstimate, method: str, at_most: float) -> DistinctCount:
    at_most = max(found.seen, math.ceil(at_most))
    estimate, low, high = (
        min(max(round(figure), found.seen), at_most)
        for figure in (found.estimate, found.low, found.high)
    )
    if low == high:  # only a count that is certain has an interval of no width
        low, high = (low, high + 1) if high < at_most else (max(low - 1, found.seen), high)
    all_recur = found.all_recur and method == "pages"
    return DistinctCount(estimate, low, high, method, found.seen, at_most, all_recur)
