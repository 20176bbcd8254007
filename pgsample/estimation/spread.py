"""The middle and the range of a figure over repeated runs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Spread:
    """A figure over repeated runs.

    Attributes
    ----------
    median : the middle run's figure
    low : the figure that 2.5% of the runs lie below
    high : the figure that 2.5% of the runs lie above
    """

    median: float
    low: float
    high: float

    def rounded(self) -> "Spread":
        return Spread(round(self.median), round(self.low), round(self.high))


def spread_of(figures: ArrayLike) -> Spread:
    """Each of the three is a figure that some run gave."""
    ordered = np.sort(np.asarray(figures, float))
    tail = int(0.025 * (len(ordered) - 1))
    return Spread(*ordered[[(len(ordered) - 1) // 2, tail, -1 - tail]].tolist())


def widened(spread: Spread, factor: float, least: float, most: float) -> Spread:
    """Stretch the range about its median: in ratios where it is positive, else in differences."""
    median = spread.median
    if spread.low > 0:
        low, high = (median * (end / median) ** factor for end in (spread.low, spread.high))
    else:
        low, high = (median + (end - median) * factor for end in (spread.low, spread.high))
    return Spread(median, min(max(low, least), spread.low), max(min(high, most), spread.high))
