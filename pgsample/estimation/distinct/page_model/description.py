"""A page sample as the network sees it: a fixed list of features, and guesses to choose among.

Q1 and Q2 are the numbers of values seen on one page and on two, and q is the share of pages read.
Any change here needs new weights: see docs/distinct-estimator.md.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model import key_range
from pgsample.estimation.distinct.page_model.decimals import as_integers
from pgsample.estimation.distinct.page_model.rare_values import RareValues, describe_rare_values
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sightings import Sightings
from pgsample.estimation.distinct.page_model.sort_order import describe_sort_order

PROFILE_FEATURES = 53
PROFILE_GUESSES = 8
_PROFILE_SIZE = 129
_PROFILE_BANDS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 40, 64, 128])
_PAGE_COUNTS = np.arange(_PROFILE_SIZE)
# Counts beyond this are free of noise, so larger samples look like the largest ones in training.
_AMPLE = 30_000


@dataclass(frozen=True)
class Description:
    """Each of `guesses` is the logarithm of one formula's estimate over `seen`."""

    seen: int
    fewest_pages: int  # that any value was seen on
    features: NDArray[np.float32]
    guesses: NDArray[np.float32]
    room: float = math.inf  # for values, in the range of the keys and a little beyond


def describe_profile(sample: PageSample, sightings: Sightings) -> Description:
    """The first features and guesses alone: those from how many pages each value was seen on."""
    return _describe_profile(sample, sightings, _profile(sightings))


def _describe_profile(sample: PageSample, sightings: Sightings, profile: Integers) -> Description:
    seen = len(sightings.starts)
    features = [
        *_size_features(sample, seen, sightings.total),
        *_profile_features(profile, seen, sample.share),
        *_least_seen(sightings.pages_of_value, profile, len(sample.pages)),
    ]
    guesses = _logs(_profile_guesses(profile, sightings.total, sample.share), sample, seen)
    return Description(
        seen, int(sightings.pages_of_value.min()), np.array(features, np.float32), guesses
    )


def describe_sample(sample: PageSample, sightings: Sightings) -> Description:
    """The sample has some values, and leaves some pages unread."""
    profile = _profile(sightings)
    first = _describe_profile(sample, sightings, profile)
    rare = describe_rare_values(sample, sightings, profile)
    run_features, run_guesses = _runs(sample, sightings.total, rare.singles_on_page)
    guesses = [*_rare_guesses(profile, sample.share, rare), *run_guesses]

    sample = as_integers(sample) if sample.floats else sample
    if sample.ordered and sample.values.min() < sample.values.max():
        keys = key_range.describe_key_range(sample, sightings.total, 1 - profile[1] / first.seen)
    else:
        keys = key_range.KeyRange([0.0] * key_range.FEATURES, guesses[:1] * key_range.GUESSES)
    order = describe_sort_order(None if sample.ordered else sample.ranked)
    features = [*rare.features, *run_features, *keys.features, *order]
    return replace(
        first,
        features=np.concatenate([first.features, features], dtype=np.float32),
        guesses=np.append(first.guesses, _logs(guesses + keys.guesses, sample, first.seen)),
        room=keys.room,
    )


def _profile(sightings: Sightings) -> Integers:
    """The values seen on 0, 1, 2... pages; the last entry has all the rest."""
    return np.bincount(
        np.minimum(sightings.pages_of_value, _PROFILE_SIZE - 1), minlength=_PROFILE_SIZE
    )


def _logs(guesses: list[float], sample: PageSample, seen: int) -> NDArray[np.float32]:
    most = seen + 4 * len(sample.values) / sample.share
    return np.log(np.minimum(np.maximum(guesses, seen), most) / seen, dtype=np.float32)


def _size_features(sample: PageSample, seen: int, sightings: int) -> list[float]:
    pages, rows = len(sample.pages), len(sample.values)
    filled = int(np.count_nonzero(sample.counts))
    unevenness = float(sample.counts @ sample.counts) * pages / rows**2 - 1
    return [
        math.log(sample.share / (1 - sample.share)),
        math.sqrt(sample.share),
        *(math.log(min(count, _AMPLE)) for count in (seen, sightings, 10 * pages, 10 * filled)),
        math.log(rows / filled),
        math.log(sightings / filled),
        math.log(sightings / seen),
        math.log(seen / filled),
        filled / pages,
        math.log(max(unevenness, 0) + 0.01),
    ]


def _profile_features(profile: Integers, seen: int, share: float) -> list[float]:
    bands = np.add.reduceat(profile, _PROFILE_BANDS) + 0.5
    logs = np.log(bands)
    ratios = np.diff(logs[:6])
    q1, q2, q3, q4 = bands[:4].tolist()
    return [
        *np.maximum(logs - math.log(seen), -12).tolist(),
        *np.minimum(logs[:4], math.log(_AMPLE)).tolist(),
        *ratios.tolist(),
        *np.diff(ratios[:4]).tolist(),
        *(bands[:3] / (seen + 1.5)).tolist(),
        *_bend(q1, q2, q3, 1),
        *_bend(q2, q3, q4, 2),
        # The further pages that a value seen once, or twice, has in the whole table.
        math.log(2 * q2 / q1 * (1 - share) / share + 0.01),
        math.log(3 * q3 / q2 * (1 - share) / share + 0.01),
    ]


def _bend(first: float, second: float, third: float, pages: int) -> list[float]:
    """How three successive Q depart from a Poisson law: by ratio, and in standard errors."""
    bend = math.log(first * third / second**2 * (pages + 2) / (pages + 1))
    noise = math.sqrt(1 / first + 4 / second + 1 / third + 1e-4)
    return [math.asinh(10 * bend), math.asinh(bend / noise), math.log(noise)]


def _least_seen(pages_of_value: Integers, profile: Integers, pages: int) -> list[float]:
    """Among few values, those on the fewest pages show whether still rarer ones are likely."""
    running = np.cumsum(profile)
    ranks = np.minimum([1, 2, 4], running[-1])
    fewest = int(pages_of_value.min())
    lowest = np.log(np.searchsorted(running, ranks)).tolist()
    return [*lowest, math.log(fewest / pages), math.log(int(pages_of_value.max()) / pages)]


def _chao(once: float, twice: float, odds: float) -> float:
    """The unseen values; exact in expectation if all values are on equally many pages."""
    return once * once / (2 * twice + once / odds) if once else 0.0


def _profile_guesses(profile: Integers, sightings: int, share: float) -> list[float]:
    seen, q1, q2 = int(profile.sum()), int(profile[1]), int(profile[2])
    odds = (1 - share) / share
    missed = (1 - share) ** _PAGE_COUNTS * profile
    shlosser = q1 * odds * float(missed.sum()) / max(float(missed @ _PAGE_COUNTS), 1e-300)
    # Each step j Qj / Q(j-1) is a rate; that from Q0 to Q1 is extrapolated from the next two.
    second, third = 2 * (q2 + 0.5) / (q1 + 0.5), 3 * (int(profile[3]) + 0.5) / (q2 + 0.5)
    firsts = (second * second / max(third, second), max(2 * second - max(third, second), 0))
    unseen = [
        _chao(q1, q2, odds),
        0.0,
        *(q1 / (first + 1 / odds) for first in firsts),
        shlosser,
        q1 * odds,
    ]
    duj1 = seen / (1 - (1 - share) * q1 / sightings)
    heaps_law = seen * share ** (-q1 / seen)
    return [*(seen + values for values in unseen), duj1, heaps_law]


def _rare_guesses(profile: Integers, share: float, rare: RareValues) -> list[float]:
    odds, once = (1 - share) / share, int(profile[1]) + rare.close_doubles
    apart = _chao(once, int(profile[2]) - rare.close_doubles, odds)
    shares = (rare.beginning, 1 / rare.local_pages, rare.late_beginning, rare.fullness)
    unseen = [*(apart * each for each in shares), once * odds * rare.beginning]
    return [int(profile.sum()) + values for values in unseen]


def _runs(sample: PageSample, sightings: int, singles: Integers) -> tuple[list[float], list[float]]:
    """How often the value changes from row to row, and the count if no value ever returns."""
    rows, first_rows = len(sample.values), sample.first_rows
    changes = sample.values[1:] != sample.values[:-1]
    at_page_ends = changes[first_rows[1:] - 1]
    between_pages = int(np.count_nonzero(at_page_ends))
    within_pages = int(np.count_nonzero(changes)) - between_pages
    neighbours = rows - len(first_rows)
    rate = within_pages / neighbours if neighbours else 1.0
    returns = 1 - sightings / (within_pages + len(first_rows))
    # Runs of one length can fall in step with the pages, which only adjacent pages show.
    adjacent = at_page_ends[np.diff(sample.pages[sample.counts > 0]) == 1]
    crossings = int(np.count_nonzero(adjacent))
    end_rate = (crossings + rate) / (len(adjacent) + 1)
    surprise = (crossings - rate * len(adjacent)) / math.sqrt(len(adjacent) * rate * (1 - rate) + 1)
    features = [
        end_rate,
        math.asinh(surprise),
        math.log(rate + 1e-5),
        math.log(1 - rate + 1e-3),
        math.log(returns + 1e-4),
        returns,
        math.log(rows / sightings),
        math.log1p(min(within_pages, _AMPLE)),
        between_pages / len(first_rows),
    ]
    in_step = (within_pages + end_rate * len(first_rows)) / sample.share
    runs = np.zeros(len(sample.pages))
    starts = np.concatenate([[False], changes])
    starts[first_rows] = False
    runs[sample.counts > 0] = np.add.reduceat(starts, first_rows, dtype=np.int64) + end_rate
    spacing_features, weighted_runs = _by_spacing(sample, np.stack([runs, singles, sample.counts]))
    guesses = [1 + rate * (rows / sample.share - 1), in_step, weighted_runs]
    return [*features, *spacing_features], guesses


def _by_spacing(sample: PageSample, on_page: NDArray[np.float64]) -> tuple[list[float], float]:
    """How totals change if each page stands for those nearest to it, and how well they are known.

    That matters where pages were drawn one by one, and so lie unevenly. Also gives the first total.
    """
    widths = np.diff(sample.nearest_bounds) * sample.share
    totals, weighted = on_page.sum(axis=1) + 1, on_page @ widths + 1
    spreads = on_page.var(axis=1) * len(widths)
    steps = np.square(np.diff(on_page)).sum(axis=1) / 2
    features = [
        *np.arcsinh(20 * np.log(weighted / totals)).tolist(),
        *np.log(np.sqrt(steps) / totals + 1e-3).tolist(),
        *np.log((steps + 1) / (spreads + 1)).tolist(),
        *(on_page.max(axis=1) / totals).tolist(),
        float(widths.std()),
    ]
    return features, float(weighted[0] - 1) / sample.share
