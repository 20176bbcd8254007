"""Where in a table each value's rows lie. Places run from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from pgsample.arrays import Integers
from scripts.estimator.chance import Floats, Rng, log_uniform, patches, pick


@dataclass(frozen=True)
class Placed:
    """`owners` and `places` have an entry for each row, `homes` for each value."""

    owners: Integers
    places: Floats
    homes: Floats


def place_rows(rng: Rng, sizes: Integers, layout: str) -> Placed:
    """`layout` is "scattered", "together", "local", "drifting", "sections" or "cycles"."""
    homes = _homes(rng, sizes)
    values = np.arange(len(sizes))
    rows = int(sizes.sum())
    if layout == "together":
        return Placed(np.repeat(values, sizes), np.repeat(homes, sizes), homes)
    if layout == "local":
        owners = np.repeat(values, sizes)
        if rng.random() < 0.25:  # writers that take turns, a row each
            reach = _turns(sizes, owners) * int(log_uniform(rng, 2, 100)) / rows
            return Placed(owners, _reflected(homes[owners] + reach), homes)
        return Placed(owners, _nearby(rng, homes[owners], sizes[owners], rows), homes)

    bursts = _bursts(rng, sizes) if layout != "cycles" and rng.random() < 0.45 else sizes
    owners = np.repeat(values, bursts)
    if layout == "scattered":
        places = rng.random(len(owners))
    elif layout == "drifting":
        places = _drifting(rng, homes, bursts, owners)
    elif layout == "sections":
        places = _in_sections(rng, homes, owners)
    else:
        places = _in_cycles(rng, homes, bursts, owners)
    if bursts is sizes:
        return Placed(owners, places, homes)

    # Each burst has one row; the rest go to a burst of their value, evenly or to favourites.
    spare = np.repeat(values, sizes - bursts)
    draws = rng.random(len(spare)) ** pick(rng, {1: 1, 3: 1})
    chosen = (np.cumsum(bursts) - bursts)[spare] + (draws * bursts[spare]).astype(np.int64)
    lengths = 1 + np.bincount(chosen, minlength=len(owners))
    places = np.repeat(places, lengths)
    if rng.random() < 0.65:
        places = _nearby(rng, places, np.repeat(lengths, lengths), rows)
    return Placed(np.repeat(owners, lengths), places, homes)


def _homes(rng: Rng, sizes: Integers) -> Floats:
    """Neighbours may be alike in size: overall, or patch by patch."""
    kind = pick(rng, {"random": 5, "patchy": 4, "by size": 1})
    if kind == "random" or len(sizes) < 2:
        return rng.random(len(sizes))
    grid = (np.arange(len(sizes)) + rng.random(len(sizes))) / len(sizes)
    levels = patches(rng, grid) if kind == "patchy" else grid * rng.choice([-3, 3])
    levels += rng.standard_normal(len(sizes)) * log_uniform(rng, 0.1, 3)
    return grid[np.argsort(levels)]  # sizes ascend


def _bursts(rng: Rng, sizes: Integers) -> Integers:
    """Into how many groups of neighbouring rows each value falls."""
    if rng.random() < 0.5:
        return 1 + rng.binomial(sizes - 1, log_uniform(rng, 0.02, 0.95))
    expected = sizes ** rng.uniform(0.1, 0.95)
    return np.minimum((expected + rng.random(len(sizes))).astype(np.int64), sizes)


def _nearby(rng: Rng, places: Floats, sizes: Integers, rows: int) -> Floats:
    """Rows mingle with their neighbours: concurrent writers, or an order on a related column."""
    width = log_uniform(rng, 2, pick(rng, {100: 2, 5000: 1})) / rows
    match pick(rng, {"fixed": 3, "by size": 3, "any scale": 3, "strays": 1}):
        case "fixed":
            reach = width
        case "by size":
            reach = sizes ** rng.uniform(0.5, 1) * log_uniform(rng, 1, 50) / rows
        case "any scale":
            reach = np.exp(rng.random(len(places)) * np.log(log_uniform(rng, 30, 30 + rows))) / rows
        case _:
            reach = (rng.random(len(places)) < log_uniform(rng, 0.002, 0.3)) * log_uniform(
                rng, 1e-3, 1
            )
    return _reflected(places + reach * (rng.random(len(places)) - rng.random(len(places))))


def _drifting(rng: Rng, homes: Floats, sizes: Integers, owners: Integers) -> Floats:
    """Values have lifetimes, or are born and stay."""
    draws = rng.random(len(owners))
    if rng.random() < 0.2:
        births = (homes ** rng.uniform(1, 2))[owners]
        return births + (1 - births) * draws ** rng.uniform(1, 4)
    lives = log_uniform(rng, 0.003, 1) * np.exp(
        rng.uniform(0, 1.5) * rng.standard_normal(len(homes))
    )
    lives *= (sizes / sizes.mean()) ** pick(rng, {0: 1, rng.random(): 2})
    return _reflected(
        homes[owners] + np.minimum(lives, 2)[owners] * (draws - rng.random(len(owners)))
    )


def _in_sections(rng: Rng, homes: Floats, owners: Integers) -> Floats:
    """Several loads or groups, each sorted by the value or by something like it."""
    count = int(log_uniform(rng, 2, pick(rng, {20: 1, 3000: 1})))
    sections = (rng.random(len(owners)) ** rng.uniform(1, 3) * count).astype(np.int64)
    return (sections + _within_section(rng, homes[owners])) / count


def _in_cycles(rng: Rng, homes: Floats, sizes: Integers, owners: Integers) -> Floats:
    """A value comes once a pass: snapshots, timetables, a counter that wraps."""
    count = int(np.quantile(sizes, pick(rng, {1.0: 1, rng.uniform(0.8, 1): 1}))) + pick(
        rng, {0: 3, 2: 1}
    )
    turns = _turns(sizes, owners)
    steps = np.maximum(count / sizes, 1) ** pick(rng, {0: 1, 1: 1, rng.random(): 1})
    firsts = rng.random(len(sizes)) * np.maximum(count - (sizes - 1) * steps, 0)
    sections = (firsts[owners] + turns * steps[owners]).astype(np.int64) % count
    return (sections + _within_section(rng, homes[owners])) / count


def _turns(sizes: Integers, owners: Integers) -> Integers:
    """Each row's number among those of its value."""
    return np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]


def _within_section(rng: Rng, homes: Floats) -> Floats:
    if rng.random() < 0.55:
        return homes
    return _reflected(homes + log_uniform(rng, 1e-4, 1) * (rng.random(len(homes)) - 0.5))


def _reflected(places: Floats) -> Floats:
    halves = places / 2
    return 2 * np.abs(halves - np.rint(halves))
