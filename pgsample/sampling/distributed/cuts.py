"""Where to cut weighted values, in order, into ranges of even weight."""

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.checks import Floats

_BISECTIONS = 40


def balanced_cuts(weights: Floats, parts: int) -> Integers:
    """The index that starts each range but the first; `weights` has one entry a distinct value.

    The heaviest range is as light as it can be, and within that the ranges are even. Equal values
    cannot be parted, so there are fewer ranges than `parts` only if there are fewer values.
    """
    count = len(weights)
    if count <= parts:
        return np.arange(1, count)
    before = np.append(0, weights.cumsum())
    limit = _least_limit(before, float(weights.max()), parts)
    earliest = _earliest_starts(before, limit, parts)
    # A value that outweighs a fair share counts as one share: the others divide what is left.
    even = np.append(0, np.minimum(weights, _fair_share(weights, parts)).cumsum())
    cuts = [0]
    for left in range(parts - 1, 0, -1):
        start = cuts[-1]
        target = even[start] + (even[-1] - even[start]) / (left + 1)
        above = int(even.searchsorted(target))
        nearest = above - int(target - even[above - 1] < even[above] - target)
        latest = min(int(before.searchsorted(before[start] + limit, "right")) - 1, count - left)
        cuts.append(max(min(nearest, latest), earliest[left], start + 1))
    return np.array(cuts[1:], np.int64)


def _earliest_starts(before: Floats, limit: float, parts: int) -> list[int]:
    """For each j, the first value from which j ranges within the limit reach the end."""
    starts = [len(before) - 1]
    for _ in range(parts):
        starts.append(int(before.searchsorted(before[starts[-1]] - limit)))
    return starts


def _least_limit(before: Floats, heaviest: float, parts: int) -> float:
    low = max(heaviest, before[-1] / parts)
    high = low + heaviest
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if _earliest_starts(before, middle, parts)[-1] else (low, middle)
    return float(high + 1e-12 * before[-1])  # sums that are equal may round apart


def _fair_share(weights: Floats, parts: int) -> float:
    """The share s at which the weights, each capped at s, add up to `parts` times s."""
    heaviest = np.append(0, np.sort(weights)[::-1][: parts - 1])
    return float(((weights.sum() - heaviest.cumsum()) / (parts - np.arange(parts))).min())
