"""Which values are the most common ones: in the stored list, or in those that ANALYZE makes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers, Reals
from pgsample.estimation.planner.selectivity import PlannerStatistics, whole_rows
from pgsample.estimation.planner.value_classes import ValueClasses

_MOST_DRAWN_A_CLASS = 16
_DRAWS = 60_000
_FEWEST_RUNS, _MOST_RUNS = 12, 200
_STEADY_ROWS = 5


@dataclass(frozen=True)
class CommonValues:
    """The statistics of one or more runs of ANALYZE, and what their lists hold."""

    statistics: PlannerStatistics
    unlisted: Reals  # runs by classes: the values that the list lacks
    # Three columns: so many values of that class are listed with those rows, in the mean run.
    classes: Integers
    values: Reals
    rows: Reals


def stored_common_values(
    classes: ValueClasses, statistics: PlannerStatistics, listed: Integers, frequencies: Reals
) -> CommonValues:
    index, of_class, shares = classes.members(listed)
    unlisted = np.maximum(classes.values - np.bincount(of_class, shares, len(classes.values)), 0)
    rows = whole_rows(frequencies[index] * statistics.rows)
    return CommonValues(statistics, unlisted[None], of_class, shares, rows)


def simulate_common_values(
    classes: ValueClasses,
    *,
    total_rows: float,
    rates: tuple[float, float],
    target: int,
    counts: Sequence[int],
    effort: int = 1,
) -> CommonValues:
    """Runs of ANALYZE that sample at these rates for pages and rows, and list `target` at most.

    `counts` are the distinct counts of such runs, ascending. In a large class, each value that is
    drawn stands for several. The seed is fixed, so that it is no cause of differences.
    """
    rng, rate = np.random.default_rng(0), rates[0] * rates[1]
    drawn = np.minimum(np.ceil(classes.values), _MOST_DRAWN_A_CLASS).astype(np.int64)
    of_class = np.repeat(np.arange(len(drawn)), drawn)
    runs = int(np.clip(effort * _DRAWS // max(len(of_class), 1), _FEWEST_RUNS, _MOST_RUNS))
    if rate >= 1 and counts[0] == counts[-1] and not (classes.values % 1).any():
        runs = 1  # every run would sample all the rows of the same values
    # A class with a fraction of a value has it in that share of the runs.
    running = np.append(0, np.cumsum(classes.values))
    present = np.diff(np.floor(running + (np.arange(runs)[:, None] + 0.5) / runs))
    nth = np.arange(len(of_class)) - np.searchsorted(of_class, of_class)
    weights = np.maximum(present / np.maximum(drawn, 1), 1)[:, of_class] * (
        nth < present[:, of_class]
    )

    pages, rows = np.maximum(np.rint(classes.pages), 1)[of_class], classes.rows[of_class]
    pages_hit = rng.binomial(pages.astype(np.int64), rates[0], weights.shape)
    sampled = rng.binomial(np.rint(pages_hit * rows / pages).astype(np.int64), rates[1]) * (
        weights > 0
    )
    # Few draws would say little of how many rows a large class of rare values gives.
    is_rough = (weights > 1) & (rows * rate < _STEADY_ROWS)
    steady = np.where(is_rough, rows * rate, sampled)
    filled = (weights * steady).sum(axis=1)
    seen = (weights * np.where(is_rough, -np.expm1(-pages * rate), sampled > 0)).sum(axis=1)
    by_rank = np.asarray(counts)[(np.argsort(np.argsort(seen)) * 2 + 1) * len(counts) // (2 * runs)]
    count = np.where(is_rough.any(axis=1), by_rank, np.maximum(by_rank, seen) * (seen > 0))

    top = np.argsort(rng.random(sampled.shape) - 2 * sampled, axis=1)[:, :target]
    times, weight = (np.take_along_axis(each, top, axis=1) for each in (sampled, weights))
    listed = np.clip(target - (np.cumsum(weight, axis=1) - weight), 0, weight) * (times > 1)
    is_whole = (listed.sum(axis=1) >= seen - 0.01) | (rate >= 1)
    listed *= is_whole[:, None] | _up_to_last_significant(times, listed, filled, count, rate)

    size = max(total_rows * rate, 1)
    in_list = (listed * np.take_along_axis(steady, top, axis=1)).sum(axis=1)
    frequencies = np.where(listed > 0, times / size, np.nan)
    statistics = PlannerStatistics(
        rows=total_rows,
        count=count,
        null_frac=np.maximum(1 - filled / size, 0),
        listed=listed.sum(axis=1),
        unlisted_share=np.maximum(filled - in_list, 0) / size,
        least_frequency=np.fmin.reduce(frequencies, axis=1, initial=1),
        greatest_frequency=np.where(listed.any(axis=1), times.max(axis=1, initial=0) / size, 1),
    )
    run, place = np.nonzero(listed)
    members, values = of_class[top[run, place]], listed[run, place]
    np.subtract.at(present, (run, members), values)
    expected = whole_rows(times[run, place] / rate)
    return CommonValues(statistics, np.maximum(present, 0), members, values / runs, expected)


def _up_to_last_significant(
    times: Integers, listed: Reals, filled: Reals, count: Reals, rate: float
) -> NDArray[np.bool_]:
    """ANALYZE drops candidates from the end until one is clearly above the unlisted values."""
    rows_left = filled[:, None] - np.cumsum(listed * times, axis=1) + times
    values_left = np.maximum(count[:, None] - np.cumsum(listed, axis=1) + 1, 1)
    bound = np.maximum(rows_left, 0) / values_left + 2 * np.sqrt(times * (1 - rate)) + 0.5
    significant = (listed > 0) & (times > bound)
    return np.asarray(np.cumsum(significant[:, ::-1], axis=1)[:, ::-1] > 0)
