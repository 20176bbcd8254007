"""How the values seen on few pages lie. They are the ones that resemble those never seen."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sightings import PARTS, Sightings, group_bounds

Flags = NDArray[np.bool_]

_MOST_EXAMINED = 12_000  # sightings of each kind; only shares are taken from them
_MOST_RARE_PAGES = 8
_NEAR_BANDS = 4


@dataclass(frozen=True)
class RareValues:
    features: list[float]
    # Of the values seen on one page, the share that began there, if each is one unbroken run.
    beginning: float
    # The same, if each has its rows close together: judged by those that first appear late.
    late_beginning: float
    # The same, if all have equally many rows: the mean rows on the page over the most.
    fullness: float
    # Values seen on two pages so close that they say nothing about the rest of the table.
    close_doubles: float
    # The pages that a value covers around a sighting, judged by what near pages share.
    local_pages: float
    singles_on_page: Integers  # of the values examined


def describe_rare_values(sample: PageSample, sightings: Sightings, profile: Integers) -> RareValues:
    """`profile[j]` is the number of values seen on j pages."""
    seen_on = sightings.pages_of_value
    singles, doubles, few = (
        _first_sightings(sightings, chosen)
        for chosen in (seen_on == 1, seen_on == 2, (seen_on > 2) & (seen_on <= _MOST_RARE_PAGES))
    )
    singles_on_page = np.bincount(sightings.page_indexes(singles[0]), minlength=len(sample.pages))
    features = _evenness(sample, singles_on_page, int(profile[1]))
    part_shares = sightings.rows_in_part + 1e-6
    part_shares /= part_shares.sum()
    arrivals = []
    for found, _ in (singles, doubles, few):
        parts = np.bincount(sightings.first_parts(found), minlength=PARTS)
        arrivals.append((parts + part_shares) / (len(found) + 1))
        features += np.log(arrivals[-1] / part_shares + 0.02).tolist()
        features += [float(arrivals[-1][0]), *_multiplicities(sightings.rows(found))]

    spacing = 1 / sample.share
    bands = np.maximum(spacing ** np.linspace(0, 1, _NEAR_BANDS), 1)
    scales = [*bands, 2 * spacing, 4 * spacing, 16 * spacing]
    scales += [sample.total_pages * part for part in (1 / 64, 1 / 16, 1 / 4, 1 / 2)]
    limits = np.array(scales).astype(np.int64)
    gaps_within = []
    for found, follows in (doubles, few):
        indexes = sightings.page_indexes(found)
        features += _kinship(indexes[:-1][follows], indexes[1:][follows], len(sample.pages))
        pages = sample.pages[indexes]
        gaps = np.sort((pages[1:] - pages[:-1])[follows])
        gaps_within.append(np.searchsorted(gaps, limits, side="right") / max(len(gaps), 1))
        features += gaps_within[-1].tolist()

    sizes = np.arange(3, _MOST_RARE_PAGES + 1)
    few_values = profile[sizes]
    shared = gaps_within[0] * profile[2] + gaps_within[1] * (few_values @ (sizes - 1))
    rare_per_page = (profile[1] + 2 * profile[2] + few_values @ sizes + 0.5) / len(sample.pages)
    page_gaps = np.sort(np.diff(sample.pages)[:_MOST_EXAMINED])
    page_pairs = np.searchsorted(page_gaps, limits[:_NEAR_BANDS], side="right")
    scale = (len(sample.pages) - 1) / max(len(page_gaps), 1)
    local_pages, before = 1.0, (0.0, 0.0, 0.0)
    for now in zip(limits.tolist(), (page_pairs * scale).tolist(), shared.tolist(), strict=False):
        width, pairs, values = (after - first for after, first in zip(now, before, strict=True))
        overlap = min(values / (pairs * rare_per_page), 1.0) if pairs else 0.0
        local_pages += 2 * width * overlap
        features += [math.log1p(min(pairs, 100)), math.sqrt(overlap), math.log(local_pages)]
        before = now

    # A page's first row begins a value as often as any other row does.
    beginning = float((1 - arrivals[0][0]) / (1 - part_shares[0]))
    single_rows = sightings.rows(singles[0])
    return RareValues(
        features=features,
        beginning=min(beginning, 1),
        late_beginning=min(float(arrivals[0][-1] / part_shares[-1]), 1),
        fullness=float(single_rows.mean() / single_rows.max()) if len(single_rows) else 1,
        close_doubles=float(gaps_within[0][_NEAR_BANDS - 2] * profile[2]),
        local_pages=local_pages,
        singles_on_page=singles_on_page,
    )


def _first_sightings(sightings: Sightings, chosen: Flags) -> tuple[Integers, Flags]:
    """The sightings of the first chosen values, and whether the next is of the same value."""
    values = np.flatnonzero(chosen)
    if not len(values):
        return values, chosen[:0]
    values = values[: _MOST_EXAMINED // sightings.pages_of_value[values[0]]]
    sizes = sightings.pages_of_value[values]
    ends = np.cumsum(sizes)
    follows = np.ones(ends[-1], bool)
    if ends[-1] == len(values):
        return sightings.starts[values], ~follows[1:]
    follows[ends - 1] = False
    found = np.arange(ends[-1]) + np.repeat(sightings.starts[values] - ends + sizes, sizes)
    return found, follows[:-1]


def _multiplicities(rows: Integers) -> list[float]:
    """How many rows a value has on a page where it is seen."""
    if not len(rows):
        return [0.0] * 8
    tallies = np.bincount(rows, minlength=4)
    one, two, three = (tallies[1:4] / len(rows)).tolist()
    mean = float(rows.sum()) / len(rows)
    variation = math.sqrt(max(float(rows @ rows) / len(rows) / mean**2 - 1, 0))
    logs = [math.log(x + 0.002) for x in (one, 1 - one, mean, tallies[tallies > 0][-1] / len(rows))]
    return [one, two, three, *logs, variation]


def _kinship(earlier: Integers, later: Integers, pages: int) -> list[float]:
    """Whether repeats join the same few pairs of pages, as they do between sorted sections.

    Many repeats are then the evidence of a few.
    """
    if not len(earlier):
        return [0.0] * 3
    pairs = np.sort(earlier * pages + later)
    repeats = np.diff(group_bounds(pairs[1:] != pairs[:-1]))
    together = float(repeats @ repeats) / len(pairs)
    by_chance = 1 + 2 * len(pairs) / pages**2
    return [math.log(x) for x in (together / by_chance, together, len(repeats))]


def _evenness(sample: PageSample, on_page: Integers, singles: int) -> list[float]:
    """Whether the values seen once are all over the table, or crowd into parts of it."""
    examined = int(on_page.sum())
    if examined < 2:
        return [0.0] * 6
    chance = examined * (examined - 1) / len(on_page)
    same_page = (float(on_page @ on_page) - examined) / chance
    next_page = float(on_page[1:] @ on_page[:-1]) / chance
    quarters = np.cumsum(on_page)[np.arange(1, 4) * len(on_page) // 4] / examined
    # Among the other rows on such a value's page, those that also hold one.
    company = (
        same_page * chance * singles / examined / (float(on_page @ sample.counts) - examined + 1)
    )
    crowding = [math.log(x + 0.1) for x in (same_page, next_page)]
    return [*crowding, math.log(min(company, 1) + 0.001), *quarters.tolist()]
