"""A column's statistics as plain numbers, so that two sets of them can be compared."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers


@dataclass(frozen=True)
class Measure:
    """A number that stands for a statistic, and its range.

    `slack` allows for a reference that is only a sample, and closer to its own draws.
    """

    name: str
    description: str
    least: float = 0.0
    most: float = math.inf
    slack: float = 0.0


MEASURES = (
    Measure("null_frac", "share of rows", most=1),
    Measure("avg_width", "bytes"),
    Measure("n_distinct", "values"),
    Measure("most_common_vals", "values listed"),
    Measure("most_common_freqs", "sum", most=1),
    Measure("most_common_coverage", "share of rows that hold a listed value", most=1, slack=0.01),
    Measure("histogram_bounds", "bounds listed"),
    Measure("histogram_error", "worst bound's distance from its quantile", most=1, slack=0.002),
    Measure("correlation", "with physical order", least=-1, most=1),
)


class Scalars(Protocol):
    @property
    def null_frac(self) -> float: ...
    @property
    def avg_width(self) -> int: ...
    @property
    def correlation(self) -> float | None: ...


@dataclass(frozen=True)
class ValueLists:
    """The two value lists, as ranks on the reference's scale."""

    common: Integers
    frequencies: NDArray[np.float64]
    bounds: Integers


class Reference:
    """How the ranks are distributed over many rows."""

    def __init__(self, codes: Integers) -> None:
        self._rows = max(1, len(codes))
        self._ranks = np.sort(codes[codes > 0])

    def _below(self, ranks: Integers) -> Integers:
        return np.searchsorted(self._ranks, ranks)

    def _holding(self, ranks: Integers) -> Integers:
        return self._below(ranks + 1) - self._below(ranks)

    def coverage(self, common: Integers) -> float:
        return float(self._holding(common).sum() / self._rows)

    def histogram_error(self, listed: ValueLists) -> float:
        """The worst bound's distance from its quantile, among rows that hold no common value."""
        common = np.sort(listed.common)
        common_below = np.cumsum([0, *self._holding(common)])
        others = max(1, len(self._ranks) - common_below[-1])
        below = self._below(listed.bounds) - common_below[np.searchsorted(common, listed.bounds)]
        low, high = below / others, (below + self._holding(listed.bounds)) / others
        ideal = np.linspace(0, 1, len(listed.bounds))
        return float(np.max(np.abs(np.clip(ideal, low, high) - ideal)))


def measure(
    scalars: Scalars, distinct: float, listed: ValueLists, reference: Reference
) -> dict[str, float]:
    """A column's figures, by the names in MEASURES, less those of absent statistics."""
    figures = {
        "null_frac": scalars.null_frac,
        "avg_width": scalars.avg_width,
        "n_distinct": round(distinct),
        "most_common_vals": len(listed.common),
        "most_common_freqs": float(listed.frequencies.sum()),
        "most_common_coverage": reference.coverage(listed.common),
        "histogram_bounds": len(listed.bounds),
    }
    if len(listed.bounds):
        figures["histogram_error"] = reference.histogram_error(listed)
    if scalars.correlation is not None:
        figures["correlation"] = scalars.correlation
    return figures
