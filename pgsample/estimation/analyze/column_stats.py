"""A column's statistics from a sample, as ANALYZE computes them.

No value is seen here. Each row is a code: NULL, TOO_WIDE, or a positive rank that is equal where
the values are and ascends with them. Chosen values are given as the rows that hold them.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from pgsample.arrays import Integers
from pgsample.estimation.analyze.n_distinct import (
    as_count,
    float4,
    sample_n_distinct,
    unique_n_distinct,
)
from pgsample.estimation.analyze.tracking import track_values

NULL = 0
TOO_WIDE = -1


def _no_rows() -> Integers:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class ColumnStats:
    """What ANALYZE computes for a column, with values given as rows of the sample."""

    null_frac: float
    avg_width: int
    n_distinct: float = 0.0
    common_rows: Integers = field(default_factory=_no_rows)
    common_counts: Integers = field(default_factory=_no_rows)
    bound_rows: Integers = field(default_factory=_no_rows)
    correlation: float | None = None


def column_stats(
    routine: str,
    codes: Integers,
    widths: Integers,
    type_length: int,
    target: int,
    total_rows: float,
) -> ColumnStats:
    """The statistics by one of ANALYZE's routines.

    `widths` are 0 for NULL; `type_length` is negative for a type of variable length.
    """
    rows, nulls = len(codes), int(np.count_nonzero(codes == NULL))
    mean_width = int(widths.sum()) // (rows - nulls) if nulls < rows else 0
    basics = ColumnStats(float4(nulls / rows), type_length if type_length > 0 else mean_width)
    if routine == "trivial":
        return basics
    if routine == "assumed" or not np.any(codes > NULL):
        return replace(basics, n_distinct=unique_n_distinct(rows, nulls))
    compute = _scalar_stats if routine == "scalar" else _equality_stats
    return compute(basics, codes, nulls, target, total_rows)


def _scalar_stats(
    basics: ColumnStats, codes: Integers, nulls: int, target: int, total_rows: float
) -> ColumnStats:
    """The statistics of a type with an order; mirrors compute_scalar_stats."""
    compared = np.flatnonzero(codes > NULL)
    wide = len(codes) - nulls - len(compared)
    # One sort key, so that ties keep their physical order without a slower stable sort.
    keys = np.sort(codes[compared] << 32 | np.arange(len(compared)))
    places = keys & 0xFFFFFFFF
    starts = np.flatnonzero(np.diff(keys >> 32, prepend=-1))
    sizes = np.diff(starts, append=len(keys))
    repeated = np.flatnonzero(sizes > 1)
    singletons = len(sizes) - len(repeated) + wide
    n_distinct = sample_n_distinct(len(codes), nulls, len(repeated), singletons, total_rows)
    stats = replace(basics, n_distinct=n_distinct)

    common = repeated[np.argsort(-sizes[repeated], kind="stable")[:target]]
    if not (len(common) == len(sizes) and wide == 0 and n_distinct > 0):
        common = common[: _significant(sizes[common], stats, len(codes), total_rows)]

    bound_places = _no_rows()
    bounds = min(len(sizes) - len(common), target + 1)
    if bounds >= 2:
        is_other = np.ones(len(sizes), bool)
        is_other[common] = False
        others = places[np.repeat(is_other, sizes)]
        bound_places = others[np.arange(bounds) * (len(others) - 1) // (bounds - 1)]
    return replace(
        stats,
        common_rows=compared[places[starts[common]]],
        common_counts=sizes[common],
        bound_rows=compared[bound_places],
        correlation=_correlation(places),
    )


def _correlation(places: Integers) -> float | None:
    m = float(len(places))
    if m < 2:
        return None
    # cumsum adds in order, as the server does; sum() would add pairwise and round otherwise.
    sum_xy = float(np.cumsum(np.arange(m) * places)[-1])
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
        kept = _significant(counts[:target], stats, len(codes), total_rows)
    return replace(stats, common_rows=rows[:kept], common_counts=counts[:kept])


def _significant(counts: Integers, stats: ColumnStats, rows: int, total_rows: float) -> int:
    """How many of the candidates are common beyond doubt; mirrors analyze_mcv_list."""
    if rows == total_rows or total_rows <= 1:
        return len(counts)
    distinct = as_count(stats.n_distinct, total_rows)
    n, big_n = float(rows), float(total_rows)
    before = float(counts.sum())
    for kept in range(len(counts), 0, -1):
        count = float(counts[kept - 1])
        before -= count
        share = min(max(1.0 - before / n - stats.null_frac, 0.0), 1.0)
        if distinct - (kept - 1) > 1:
            share /= distinct - (kept - 1)
        k = big_n * count / n
        variance = n * k * (big_n - k) * (big_n - n) / (big_n * big_n * (big_n - 1))
        if count > share * n + 2 * math.sqrt(variance) + 0.5:
            return kept
    return 0
