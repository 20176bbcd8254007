"""The keys of successive sampling: item i gets an exponential time of rate w_i.

The order of the times is the order of drawing one by one in proportion to weight (Efraimidis and
Spirakis, IPL 97(5), 2006). A key is the logarithm of that time. Their u ** (1 / w) orders items the
same way, but rounds to 0 or 1 for small and large weights.
"""

import math

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.checks import Floats

_SMALLEST_GROUP = 3


def log_ratio(numerators: Floats, weights: Floats) -> Floats:
    """log(numerator / weight). For a zero weight it is infinite or NaN: below no threshold."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(numerators) - np.log(weights)


def smallest(keys: Floats, count: int, threshold: float) -> Integers:
    """The offsets, ascending, of up to `count` of the smallest keys below the threshold."""
    offsets = np.flatnonzero(keys < threshold)
    if len(offsets) > count:
        offsets = np.sort(offsets[keys[offsets].argpartition(count)[:count]])
    return offsets


def smallest_ratios(
    draws: Floats, weights: Floats, count: int, threshold: float
) -> tuple[Integers, Floats]:
    """`smallest` of the keys log(draw / weight), and those keys."""
    if threshold == math.inf:
        keys = log_ratio(draws, weights)
        best = smallest(keys, count, threshold)
        return best, keys[best]
    # Keys that are surely above the threshold need no logarithm.
    with np.errstate(over="ignore", invalid="ignore"):
        candidates = np.flatnonzero(draws <= weights * np.exp(threshold))
    keys = log_ratio(draws[candidates], weights[candidates])
    best = smallest(keys, count, threshold)
    return candidates[best], keys[best]


def draw_keys(
    rng: np.random.Generator, weights: Floats, count: int, threshold: float
) -> tuple[Integers, Floats]:
    """The offsets and values of up to `count` smallest keys, from one random number an item."""
    return smallest_ratios(rng.standard_exponential(len(weights)), weights, count, threshold)


def draw_keys_by_group(
    rng: np.random.Generator, weights: Floats, count: int, threshold: float, seen: int
) -> tuple[Integers, Floats]:
    """`draw_keys` from about 2 sqrt(n * kept) random numbers. `seen` affects only the cost.

    A group's best time is exponential in its total weight, and the kept items all belong to the
    best `count` groups. Who has a group's best time, and the others' lags, are independent
    of that time: so draw times for those groups' members alone, and shift them to match it.
    """
    expected_kept = count * len(weights) / max(seen + len(weights), count, 1)
    size = int(math.sqrt(len(weights) / max(expected_kept, 1)))
    if size < _SMALLEST_GROUP:
        return draw_keys(rng, weights, count, threshold)
    grouped = len(weights) // size * size
    members = weights[:grouped].reshape(-1, size)
    with np.errstate(over="ignore"):
        totals = np.einsum("ij->i", members)
    if totals.max() == math.inf:
        return draw_keys(rng, weights, count, threshold)
    best = rng.standard_exponential(len(totals))
    groups, group_keys = smallest_ratios(best, totals, count, threshold)
    bound = group_keys.max(initial=-math.inf) if len(groups) == count else threshold
    best, totals, members = best[groups], totals[groups], members.take(groups, axis=0)
    draws = rng.standard_exponential(members.shape)
    # Times are in units of one over the group's weight. NaN and overflow go on to the exact test.
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        lags = draws * (totals[:, None] / members)
        lags -= lags[np.arange(len(groups)), lags.argmin(axis=1), None]
        slack = np.maximum(np.exp(bound + np.log(totals)) - best, 0)
    group, place = np.divmod(np.flatnonzero(~(lags > slack[:, None])), size)
    lag = lags[group, place]
    keys = log_ratio(best[group] + lag, totals[group])
    # Beside a member so much lighter than its group, the shift is lost in rounding.
    light = np.isinf(lag)
    keys[light] = log_ratio(draws[group, place][light], members[group, place][light])
    rest = log_ratio(rng.standard_exponential(len(weights) - grouped), weights[grouped:])
    offsets = np.append(groups[group] * size + place, np.arange(grouped, len(weights)))
    keys = np.append(keys, rest)
    kept = smallest(keys, count, threshold)
    return offsets[kept], keys[kept]
