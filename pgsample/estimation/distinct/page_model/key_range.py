"""What the values themselves say, if they are integers: there is only so much room between them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sightings import group_bounds

Floats = NDArray[np.float64]

FEATURES = 33
GUESSES = 9
_MOST_EXAMINED = 4096
_BLOCK = 8
_EDGES = 3
_FEWEST_KEYS = 50  # to trust their stride
# Multiples of the periods that keys commonly have: small steps, digits, weeks and days.
_PERIODS = (96, 100, 168, 1440)


@dataclass(frozen=True)
class KeyRange:
    features: list[float]
    guesses: list[float]
    room: float = math.inf


def describe_key_range(sample: PageSample, sightings: int, repeated_share: float) -> KeyRange:
    """The sample has at least two values; `repeated_share` of them are on several pages."""
    # Measured from the least value, as unsigned, no distance overflows.
    values = (sample.values - sample.values.min()).astype(np.int64, copy=False).view(np.uint64)
    ascending = np.sort(values)
    bounds = group_bounds(ascending[1:] != ascending[:-1])
    keys = ascending[bounds[:-1]]
    seen = len(keys)
    places = _some(seen - 1)
    gaps = keys[places + 1] - keys[places]
    stride = int(np.gcd.reduce(gaps[:: len(gaps) // 128 + 1], initial=gaps.min()))
    room = max(float(keys[-1]) / stride + 1, seen)
    trim = seen // 50
    inner_room = float(keys[-1 - trim] - keys[trim]) / stride * (seen - 1) / (seen - 1 - 2 * trim)

    steps = np.sort(np.maximum(gaps / float(stride), 1))
    block = min(_BLOCK, seen - 1)
    places = _some(seen - block)
    block_steps = np.maximum((keys[places + block] - keys[places]) / float(stride) / block, 1)
    filled, _ = _smooth_fill(steps, sample.share)
    block_filled, expected_repeats = _smooth_fill(block_steps, sample.share)
    log_steps = np.log(steps)
    features = [
        1.0,
        *(np.searchsorted(steps, [1, 2, 4, 16], side="right") / len(steps)).tolist(),
        *np.minimum(log_steps[np.array([1, 5, 9]) * len(steps) // 10], 16).tolist(),
        min(float(log_steps.std()), 5),
        min(float(np.log(block_steps).std()), 5),
        # Near 0 if the values seen are a random part of an evenly filled range.
        math.asinh(5 * (math.log(room / seen) - float(log_steps.mean()))),
        math.asinh(20 * math.log(room / (inner_room + 1))),
        math.log(expected_repeats + 0.5 / seen),
        math.asinh(5 * math.log((repeated_share * seen + 1) / (expected_repeats * seen + 1))),
        math.asinh(5 * math.log((room * -math.expm1(-sightings / room)) / seen)),
        min(math.log(room * sample.share / seen), 8),
    ]
    page_features, density = _along_pages(sample, values, float(stride), room, sightings)
    used, crowding = _periodic_holes(keys[_some(seen)] // np.uint64(stride), room)
    guesses = [room, inner_room + 1, room * density, room * used]
    guesses += [seen * filled, seen * block_filled]
    by_blocks = _by_blocks(keys, np.diff(bounds), stride, sample.share)
    features += [*page_features, math.log(used), math.log(crowding), *by_blocks.features]
    # Past the keys seen lie a few unread stretches of a sorted key, or a few rows of a long tail.
    beyond = room * _EDGES / len(sample.first_rows) + _EDGES / sample.share
    return KeyRange(
        features, guesses + by_blocks.guesses, room + beyond if seen >= _FEWEST_KEYS else math.inf
    )


def _by_blocks(keys: NDArray[np.uint64], rows: Integers, stride: int, share: float) -> KeyRange:
    """Each block of neighbouring keys has its own unseen ones, but no more than it has room for."""
    starts = np.arange(0, len(keys), min(max(len(keys) // 8, 4), 64))
    sizes = np.diff(starts, append=len(keys))
    spans = np.diff(keys[starts], append=keys[-1:]) / float(stride)
    free = np.maximum(spans - sizes, 0)
    once, twice = (np.add.reduceat(rows == n, starts, dtype=np.int64) for n in (1, 2))
    odds = (1 - share) / share
    fewest, most = once * once / (2 * twice + once / odds + 1), once * odds
    # The best covered blocks show what share of the numbers is in use at all.
    steps = np.sort(np.maximum(spans / sizes, 1))[np.array([1, 5, 25]) * len(sizes) // 50]
    in_use = np.maximum(spans / steps[0] - sizes, 0)
    unseen = np.minimum([fewest, most, most], [free, free, in_use])
    limited = [float(once[free < bound].sum() / (once.sum() + 1)) for bound in (fewest, most)]
    unevenness = float((once / sizes).std())
    features = [*np.minimum(np.log(steps), 12).tolist(), *limited, unevenness]
    return KeyRange(features, (len(keys) + unseen.sum(axis=1)).tolist())


def _some(size: int) -> NDArray[np.int64]:
    """Places below `size`, at a stride that falls in step with no period in the data."""
    if size <= _MOST_EXAMINED:
        return np.arange(size)
    return np.arange(_MOST_EXAMINED) * 2_654_435_761 % size


def _smooth_fill(steps: Floats, share: float) -> tuple[float, float]:
    """Values in the table for each one seen, and the share of those that would be seen again.

    Both suppose that rows fall independently, at a rate that changes slowly along the range.
    """
    hit = np.minimum(1 / steps, 1 - 1e-6)
    rate = -np.log1p(-hit)
    filled = -np.expm1(-rate / share) * steps
    return float(filled.mean()), max(1 - float((rate * (1 - hit) / hit).mean()), 0.0)


def _periodic_holes(keys: NDArray[np.uint64], room: float) -> tuple[float, float]:
    """The share of a period that is used, as with working days; and how unevenly it is."""
    used = crowding = 1.0
    for period in _PERIODS:
        if room < 4 * period or len(keys) < period:
            continue
        counts = np.bincount((keys % np.uint64(period)).view(np.int64), minlength=period)
        never, once, twice = np.bincount(counts, minlength=3)[:3].tolist()
        used = min(used, 1 - (never - once * once / (2 * twice + 1)) / period)
        crowding = max(crowding, float(counts @ (counts - 1)) * period / len(keys) ** 2)
    return used, crowding


def _along_pages(
    sample: PageSample, values: NDArray[np.uint64], stride: float, room: float, sightings: int
) -> tuple[list[float], float]:
    """How nearly the table is sorted, and how densely a page fills its own part of the range."""
    first_rows = sample.first_rows
    least = np.minimum.reduceat(values, first_rows)
    most = np.maximum.reduceat(values, first_rows)
    spans = np.sort((most - least) / stride)
    spanned = float(spans.sum())
    density = min((sightings - len(spans) + 0.5) / (spanned + 0.5), 1.0)
    typical_span = float(spans[len(spans) // 2])
    neighbours = max(len(spans) - 1, 1)

    rows = _some(len(values) - 1)
    moves = (values[rows + 1] - values[rows]).view(np.int64)
    moved = int(np.count_nonzero(moves)) or 1
    advances = np.abs(
        (least[1:] - least[:-1]).view(np.int64) / np.diff(sample.pages[sample.counts > 0])
    )
    advance = float(np.sort(advances)[len(advances) // 2]) / stride if len(advances) else 0.0
    features = [
        abs(2 * np.count_nonzero(moves > 0) / moved - 1),
        np.count_nonzero(np.abs(moves / stride) == 1) / moved,
        abs(2 * np.count_nonzero(least[1:] >= least[:-1]) / neighbours - 1),
        np.count_nonzero((least[1:] >= most[:-1]) | (most[1:] <= least[:-1])) / neighbours,
        max(math.log(density), -12),
        math.log((typical_span + 1) / room),
        math.log((spanned / len(spans) + 1) / (typical_span + 1)),
        math.asinh(3 * math.log((spanned / len(spans) + 1) * sample.total_pages / room)),
        math.asinh(3 * math.log((advance * sample.total_pages + 1) / room)),
    ]
    return [float(feature) for feature in features], density
