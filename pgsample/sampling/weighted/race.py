"""Successive sampling as a race: item i finishes after an exponential time of rate w_i.

The order of finishing is the order of drawing one by one in proportion to weight (Efraimidis and
Spirakis, IPL 97(5), 2006). A key is the logarithm of that time. Their u ** (1 / w) orders items the
same way, but rounds to 0 or 1 for small and large weights.
"""

import math

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.checks import Floats

_SMALLEST_TEAM = 3


def log_ratio(numerators: Floats, weights: Floats) -> Floats:
    """Infinite, or NaN, for a zero weight: either way it is below no threshold."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(numerators) - np.log(weights)


def smallest(keys: Floats, count: int, threshold: float) -> Integers:
    """The offsets, ascending, of up to `count` of the smallest keys below the threshold."""
    offsets = np.flatnonzero(keys < threshold)
    if len(offsets) > count:
        offsets = np.sort(offsets[keys[offsets].argpartition(count)[:count]])
    return offsets


def leaders(
    draws: Floats, weights: Floats, count: int, threshold: float
) -> tuple[Integers, Floats]:
    """`smallest` of the keys log(draw / weight), and those keys; sure losers need no logarithm."""
    if threshold == math.inf:
        keys = log_ratio(draws, weights)
        best = smallest(keys, count, threshold)
        return best, keys[best]
    with np.errstate(over="ignore", invalid="ignore"):
        hopeful = np.flatnonzero(draws <= weights * np.exp(threshold))
    keys = log_ratio(draws[hopeful], weights[hopeful])
    best = smallest(keys, count, threshold)
    return hopeful[best], keys[best]


def race(
    rng: np.random.Generator, weights: Floats, count: int, threshold: float
) -> tuple[Integers, Floats]:
    """The offsets and keys of up to `count` winners, from one random number for each item."""
    return leaders(rng.standard_exponential(len(weights)), weights, count, threshold)


def race_in_teams(
    rng: np.random.Generator, weights: Floats, count: int, threshold: float, seen: int
) -> tuple[Integers, Floats]:
    """`race` from about 2 sqrt(n * winners) random numbers. `seen` affects only the cost.

    A team's best time is exponential in its total weight, and the winners all belong to the best
    `count` teams. Who sets a team's best time, and how far the others trail, is independent of
    that time: so draw times for those teams' members alone, and shift them to match it.
    """
    expected_winners = count * len(weights) / max(seen + len(weights), count, 1)
    size = int(math.sqrt(len(weights) / max(expected_winners, 1)))
    if size < _SMALLEST_TEAM:
        return race(rng, weights, count, threshold)
    grouped = len(weights) // size * size
    members = weights[:grouped].reshape(-1, size)
    with np.errstate(over="ignore"):
        totals = np.einsum("ij->i", members)
    if totals.max() == math.inf:
        return race(rng, weights, count, threshold)
    best = rng.standard_exponential(len(totals))
    teams, team_keys = leaders(best, totals, count, threshold)
    bound = team_keys.max(initial=-math.inf) if len(teams) == count else threshold
    best, totals, members = best[teams], totals[teams], members.take(teams, axis=0)
    draws = rng.standard_exponential(members.shape)
    # Times are in units of one over the team's weight. NaN and overflow go on to the exact test.
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        lags = draws * (totals[:, None] / members)
        lags -= lags[np.arange(len(teams)), lags.argmin(axis=1), None]
        slack = np.maximum(np.exp(bound + np.log(totals)) - best, 0)
    team, place = np.divmod(np.flatnonzero(~(lags > slack[:, None])), size)
    lag = lags[team, place]
    keys = log_ratio(best[team] + lag, totals[team])
    # Beside a member so much lighter than its team, the shift is lost in rounding.
    light = np.isinf(lag)
    keys[light] = log_ratio(draws[team, place][light], members[team, place][light])
    rest = log_ratio(rng.standard_exponential(len(weights) - grouped), weights[grouped:])
    offsets = np.append(teams[team] * size + place, np.arange(grouped, len(weights)))
    keys = np.append(keys, rest)
    winners = smallest(keys, count, threshold)
    return offsets[winners], keys[winners]
