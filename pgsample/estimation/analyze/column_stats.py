"""A column's statistics from a sample, as ANALYZE computes them.

No value is seen here. Each row is a code: NULL, TOO_WIDE, or a positive rank that is equal where
the values are and ascends with them. Chosen values are given as the rows that hold them.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.estimation.analyze.n_distinct import (
    as_count,
    float4,
    sample_n_distinct,
    unique_n_distinct,
)
from pgsample.estimation.analyze.ordering import (
    Indexes,
    listed_rows,
    most_common,
    sort_sample,
    sorted_positions,
)
from pgsample.estimation.analyze.tracking import track_values
from pgsample.sampling.jit import compiled

NULL = 0
TOO_WIDE = -1


def _no_rows() -> Integers:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class ColumnStats:
    """What ANALYZE computes for a column, with each value given as a row that holds it."""

    null_frac: float
    avg_width: int
    n_distinct: float = 0.0
    common_rows: Integers = field(default_factory=_no_rows)
    common_counts: Integers = field(default_factory=_no_rows)
    bound_rows: Integers = field(default_factory=_no_rows)
    correlation: float | None = None


class CodedRows:
    """A column's rows, from which the statistics of any sample of them follow.

    `widths` are 0 for NULL; `type_length` is negative for a type of variable length.
    """

    def __init__(
        self, routine: str, codes: Integers, widths: Integers, type_length: int, target: int
    ) -> None:
        self._routine, self._type_length, self._target = routine, type_length, target
        self._codes, self._widths = codes.astype(np.int32), widths
        self._all_compared = bool((codes > NULL).all())
        if routine == "scalar":
            self._positions = sorted_positions(codes)

    def stats(self, total_rows: float, rows: NDArray[np.int32] | None = None) -> ColumnStats:
        """The statistics of ascending `rows`, or of all, by one of ANALYZE's routines."""
        rows = np.arange(len(self._codes), dtype=np.int32) if rows is None else rows
        size, compared, nulls = len(rows), rows.view(np.uint32), 0
        if not self._all_compared:
            compared, nulls = _compared(self._codes, compared)
        width = self._type_length
        if width < 0:
            width = int(self._widths.take(rows).sum()) // (size - nulls) if nulls < size else 0
        null_frac = float4(nulls / size)
        if self._routine == "trivial":
            return ColumnStats(null_frac, width)
        if self._routine == "assumed" or not len(compared):
            return ColumnStats(null_frac, width, unique_n_distinct(size, nulls))
        if self._routine == "scalar":
            return self._scalar_stats(compared, size, nulls, width, total_rows)
        codes = self._codes[rows].astype(np.int64)
        basics = ColumnStats(null_frac, width)
        stats = _equality_stats(basics, codes, nulls, self._target, total_rows)
        return replace(stats, common_rows=rows[stats.common_rows].astype(np.int64))

    def _scalar_stats(
        self, compared: Indexes, size: int, nulls: int, width: int, total_rows: float
    ) -> ColumnStats:
        """The statistics of a type with an order; mirrors compute_scalar_stats."""
        places, starts, repeated, products = sort_sample(self._codes, self._positions, compared)
        values, wide = len(starts) - 1, size - nulls - len(compared)
        n_distinct = sample_n_distinct(size, nulls, repeated, values - repeated + wide, total_rows)
        null_frac = float4(nulls / size)
        common, counts = most_common(starts, self._target)
        if not (len(common) == values and wide == 0 and n_distinct > 0):
            distinct = as_count(n_distinct, total_rows)
            kept = _significant(counts, distinct, null_frac, float(size), float(total_rows))
            common, counts = common[:kept], counts[:kept]
        common_rows, bound_rows = listed_rows(compared, places, starts, common, self._target)
        correlation = _correlation(len(compared), products)
        return ColumnStats(
            null_frac, width, n_distinct, common_rows, counts, bound_rows, correlation
        )


@compiled
def _compared(codes: NDArray[np.int32], rows: Indexes) -> tuple[Indexes, int]:
    """The rows that are neither NULL nor too wide, and how many are NULL."""
    compared = np.empty(len(rows) + 1, np.uint32)
    size = nulls = 0
    for row in rows:
        compared[size] = row
        size += codes[row] > NULL
        nulls += codes[row] == NULL
    return compared[:size], nulls


def _correlation(rows: int, sum_xy: float) -> float | None:
    m = float(rows)
    if m < 2:
        return None
    sum_x = (m - 1) * m / 2.0
    sum_xx = (m - 1) * m * (2 * m - 1) / 6.0
    return float4((m * sum_xy - sum_x * sum_x) / (m * sum_xx - sum_x * sum_x))


def _equality_stats(
    basics: ColumnStats, codes: Integers, nulls: int, target: int, total_rows: float
) -> ColumnStats:
    """The statistics of a type with only equality; mirrors compute_distinct_stats."""
    rows, counts = track_values(codes, target)
    repeated = counts[counts > 1]
    singletons = len(codes) - nulls - int(repeated.sum())
    n_distinct = sample_n_distinct(len(codes), nulls, len(repeated), singletons, total_rows)
    stats = replace(basics, n_distinct=n_distinct)
    # A list no longer than the target was never full, so it holds every value compared.
    kept = len(counts)
    if not (kept <= target and n_distinct > 0 and not np.any(codes == TOO_WIDE)):
        distinct, size = as_count(n_distinct, total_rows), float(len(codes))
        kept = _significant(counts[:target], distinct, stats.null_frac, size, float(total_rows))
    return replace(stats, common_rows=rows[:kept], common_counts=counts[:kept])


@compiled
def _significant(
    counts: Integers, distinct: float, null_frac: float, n: float, big_n: float
) -> int:
    """How many of the candidates are common beyond doubt; mirrors analyze_mcv_list.

    The sample has `n` of the table's `big_n` rows.
    """
    if n == big_n or big_n <= 1:
        return len(counts)
    before = float(counts.sum())
    for kept in range(len(counts), 0, -1):
        count = float(counts[kept - 1])
        before -= count
        share = min(max(1.0 - before / n - null_frac, 0.0), 1.0)
        if distinct - (kept - 1) > 1:
            share /= distinct - (kept - 1)
        k = big_n * count / n
        variance = n * k * (big_n - k) * (big_n - n) / (big_n * big_n * (big_n - 1))
        if count > share * n + 2 * math.sqrt(variance) + 0.5:
            return kept
    return 0
