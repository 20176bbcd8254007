"""A page sample as the network sees it: a fixed list of features, and guesses to choose among.

Q1 and Q2 are the numbers of values seen on one page and on two, and q is the share of pages read.
Any change here needs new weights: see docs/distinct-estimator.md.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model import key_range
from pgsample.estimation.distinct.page_model.rare_values import RareValues, describe_rare_values
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sightings import find_sightings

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


def describe_sample(sample: PageSample) -> Description:
    """The sample has some values, and leaves some pages unread."""
    sightings = find_sightings(sample)
    seen = len(sightings.starts)
    profile = np.bincount(sightings.pages_of_value, minlength=_PROFILE_SIZE)
    profile[_PROFILE_SIZE - 1] = profile[_PROFILE_SIZE - 1 :].sum()
    profile = profile[:_PROFILE_SIZE]
    rare = describe_rare_values(sample, sightings, profile)
    run_features, run_guesses = _runs(sample, sightings.total)
    guesses = [*_profile_guesses(profile, sightings.total, sample.share, rare), *run_guesses]

    if sample.ordered and seen > 1:
        keys = key_range.describe_key_range(sample, sightings.total, 1 - profile[1] / seen)
    else:
        keys = key_range.KeyRange([0.0] * key_range.FEATURES, guesses[:1] * key_range.GUESSES)
    most = seen + 4 * len(sample.values) / sample.share
    logs = np.log(np.clip(guesses + keys.guesses, seen, most) / seen)
    features = [
        *_size_features(sample, seen, sightings.total),
        *_profile_features(profile, seen, sample.share),
        *_least_seen(sightings.pages_of_value, profile, len(sample.pages)),
        *rare.features,
        *run_features,
        *keys.features,
    ]
    # Small differences between guesses are telling, and a network finds them hard to take.
    contrasts = np.arcsinh(8 * (logs[1:] - logs[0]))
    everything = np.concatenate([features, np.arcsinh(2 * logs), contrasts], dtype=np.float32)
    fewest_pages = int(sightings.pages_of_value.min())
    return Description(seen, fewest_pages, everything, logs.astype(np.float32))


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


def _profile_guesses(
    profile: Integers, sightings: int, share: float, rare: RareValues
) -> list[float]:
    seen, q1, q2 = int(profile.sum()), int(profile[1]), int(profile[2])
    odds = (1 - share) / share

    def chao(once: float, twice: float) -> float:
        """Exact in expectation if all values are on equally many pages."""
        return once * once / (2 * twice + once / odds) if once else 0.0

    missed = (1 - share) ** _PAGE_COUNTS * profile
    shlosser = q1 * odds * float(missed.sum()) / max(float(missed @ _PAGE_COUNTS), 1e-300)
    apart = chao(q1 + rare.close_doubles, q2 - rare.close_doubles)
    # Each step j Qj / Q(j-1) is a rate; that from Q0 to Q1 is extrapolated from the next two.
    second, third = 2 * (q2 + 0.5) / (q1 + 0.5), 3 * (int(profile[3]) + 0.5) / (q2 + 0.5)
    firsts = (second * second / max(third, second), max(2 * second - max(third, second), 0))
    unseen = [
        apart * rare.beginning,
        0.0,
        chao(q1, q2),
        apart / rare.local_pages,
        apart * rare.late_beginning,
        apart * rare.fullness,
        *(q1 / (first + 1 / odds) for first in firsts),
        shlosser,
        q1 * odds,
        (q1 + rare.close_doubles) * odds * rare.beginning,
    ]
    duj1 = seen / (1 - (1 - share) * q1 / sightings)
    heaps_law = seen * share ** (-q1 / seen)
    return [*(seen + values for values in unseen), duj1, heaps_law]


def _runs(sample: PageSample, sightings: int) -> tuple[list[float], list[float]]:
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
    return features, [1 + rate * (rows / sample.share - 1), in_step]
