"""How many of a column's values lie on 1, 2, 3, ... pages, from a sample of those pages.

A value on K pages is seen on about Binomial(K, q) of a share q of them, whatever the layout. The
mixture over K is fitted to that by likelihood, and made to add up to the real count.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers, Reals
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sightings import Sightings, find_sightings, keys_of
from pgsample.estimation.forecast.least_squares import non_negative_least_squares

# A value seen on more pages than this has its K measured, not inferred.
MOST_INFERRED = 30
_GRID_RATIO = 1.12
_FIRMNESS = 1000
_EM_STEPS = 100
_CLOSE_SPACING = 1 / 8


@dataclass(frozen=True)
class Mixture:
    """The fit, and the values seen that it rests on.

    A value's band is the number of pages that it was seen on, in ranges past MOST_INFERRED.
    """

    share: float  # of the pages, that were used
    sightings: Sightings
    bands: Integers  # of each value seen
    may_be_cut: NDArray[np.bool_]  # each value seen: its run of rows reaches a page's edge
    in_band: Reals  # [0] are the values that were not seen
    pages: Reals  # the grid of K
    values: Reals  # with each K, of the bands up to MOST_INFERRED
    chances: Reals  # those bands by K: that such a value falls in that band


def fit_mixture(sample: PageSample, distinct: float) -> Mixture | None:
    """None if the sample has no value."""
    if not len(sample.values):
        return None
    sample = _without_close_pairs(sample)
    sightings = find_sightings(sample)
    seen_on = sightings.pages_of_value
    steps = np.log(np.maximum(seen_on / MOST_INFERRED, 1)) / np.log(_GRID_RATIO)
    bands = np.minimum(seen_on, MOST_INFERRED) + np.ceil(steps).astype(np.int64)
    in_band = np.bincount(bands, minlength=MOST_INFERRED + 1).astype(float)
    in_band[0] = max(distinct - len(seen_on), 0)
    fit = _fit(in_band[: MOST_INFERRED + 1], sample.share)
    return Mixture(sample.share, sightings, bands, _may_be_cut(sample, sightings), in_band, *fit)


def _may_be_cut(sample: PageSample, sightings: Sightings) -> NDArray[np.bool_]:
    """The values that begin or end a page, if the column's values lie in runs; otherwise none."""
    values, firsts = sample.values, sample.first_rows
    cut = np.zeros(len(sightings.starts), bool)
    runs = np.count_nonzero(values[1:] != values[:-1])
    if sample.share < 1 and runs <= 1.05 * sightings.total and len(values) >= 1.5 * sightings.total:
        edges = keys_of(values[np.append(firsts, firsts - 1)], sightings.page_mask)
        cut[np.searchsorted(sightings.value_keys(), edges)] = True
    return cut


def _without_close_pairs(sample: PageSample) -> PageSample:
    """The sample less its neighbouring pages, which the plan takes more often than chance would."""
    kept = np.diff(sample.pages, prepend=-sample.total_pages) * sample.share >= _CLOSE_SPACING
    if kept.all() or not sample.counts[kept].any():
        return sample
    values = sample.values[np.repeat(kept, sample.counts)]
    return replace(sample, pages=sample.pages[kept], counts=sample.counts[kept], values=values)


def _fit(in_band: Reals, share: float) -> tuple[Reals, Reals, Reals]:
    """The grid of K, the values with each, and the chances of being seen on 0, 1, ... pages."""
    seen_on = np.arange(len(in_band))
    if share >= 1 or not in_band[1:].any():
        return seen_on.astype(float), in_band, np.eye(len(in_band))
    largest = 1.5 * MOST_INFERRED / share
    geometric = _GRID_RATIO ** np.arange(np.log(largest) / np.log(_GRID_RATIO))
    grid = np.union1d(seen_on[1:], np.round(geometric))
    # Binomial chances, each from the one before it.
    ratios = np.maximum(grid - seen_on[:-1, None], 0) / seen_on[1:, None] * share / (1 - share)
    with np.errstate(divide="ignore"):
        logs = np.vstack([grid * np.log1p(-share), np.log(ratios)])
    chances = np.exp(np.cumsum(logs, axis=0))

    # The totals must hold even where the bands cannot: evenly spread pages meet a long run of
    # one value more regularly than random pages would.
    totals = np.array([in_band.sum(), in_band @ seen_on])
    firmness = _FIRMNESS * np.sqrt(totals[1]) / totals
    weights = np.concatenate([firmness, (in_band[1:] + 1) ** -0.5])
    design = np.vstack([np.ones(len(grid)), grid * share, chances[1:]]) * weights[:, None]
    lengths = np.linalg.norm(design, axis=0)
    wanted = np.concatenate([totals, in_band[1:]]) * weights
    values = non_negative_least_squares(design / lengths, wanted) / lengths
    # Least squares settles the rare values, which EM would take ages over. It makes a poor job of
    # the sparse bands, which EM settles in a few steps.
    values += in_band[3:] @ (chances[3:] / chances[3:].sum(axis=1, keepdims=True))
    for _ in range(_EM_STEPS):
        values *= (in_band / (chances @ values + 1e-200)) @ chances
    return grid, values, chances
