"""A column as a few kinds of value, each on so many pages with so many rows on each.

A value on K pages is seen on about Binomial(K, q) of a share q of them, whatever the layout. The
mixture over K is fitted to that by likelihood, and made to add up to the real count.
"""

from dataclasses import dataclass, replace

import numpy as np

from pgsample.arrays import Integers, Reals
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sightings import find_sightings
from pgsample.estimation.forecast.least_squares import non_negative_least_squares

# A value seen on more pages than this has its K measured, not inferred.
_MOST_INFERRED = 30
_GRID_RATIO = 1.12
_FIRMNESS = 1000
_EM_STEPS = 100
_CLOSE_SPACING = 1 / 8


@dataclass(frozen=True)
class Population:
    """The fitted kinds of value, and the pages that they lie on."""

    values: Integers  # of each kind
    pages: Reals  # that a value of each kind is on
    rows: Integers  # the numbers of rows that a value has been seen to have on one page
    row_shares: Reals  # kinds by `rows`: how often each occurs
    pages_by_fill: Reals  # [n]: the table's pages with n rows that are not NULL
    total_pages: int
    total_rows: float  # NULLs included

    @property
    def non_null_rows(self) -> float:
        return float(self.pages_by_fill @ np.arange(len(self.pages_by_fill)))


def fit_population(sample: PageSample, distinct: float, total_rows: float) -> Population:
    fills = np.bincount(sample.counts) / sample.share
    if not len(sample.values):
        none = np.zeros(0, np.int64)
        return Population(
            none, np.zeros(0), none, np.zeros((0, 0)), fills, sample.total_pages, total_rows
        )
    sample = _without_close_pairs(sample)
    sightings = find_sightings(sample)
    seen_on = sightings.pages_of_value
    steps = np.log(np.maximum(seen_on / _MOST_INFERRED, 1)) / np.log(_GRID_RATIO)
    classes = np.minimum(seen_on, _MOST_INFERRED) + np.ceil(steps).astype(np.int64)
    in_class = np.bincount(classes, minlength=_MOST_INFERRED + 1).astype(float)
    in_class[0] = max(distinct - len(seen_on), 0)

    rows = sightings.rows(np.arange(sightings.total))
    width = int(rows.max()) + 1
    cells = np.bincount(np.repeat(classes * width, seen_on) + rows, minlength=len(in_class) * width)
    by_class = cells.reshape(-1, width) / np.maximum(in_class, 1)[:, None]

    inferred, measured = slice(_MOST_INFERRED + 1), slice(_MOST_INFERRED + 1, None)
    grid, of_kind, chances = _mixture(in_class[inferred], sample.share)
    values = np.concatenate([of_kind, in_class[measured]])
    pages = np.concatenate([grid, by_class[measured].sum(axis=1) / sample.share])
    # The floor serves a K whose likely classes all happen to be empty.
    shares = np.concatenate([(chances.T + 1e-12) @ by_class[inferred], by_class[measured]])
    whole_values = np.diff(np.round(np.cumsum(values)), prepend=0).astype(np.int64)
    kept = (whole_values > 0) & (pages > 0)
    shares = shares[kept] / shares[kept].sum(axis=1, keepdims=True)
    return Population(
        whole_values[kept],
        pages[kept],
        np.arange(1, width),
        shares[:, 1:],
        fills,
        sample.total_pages,
        total_rows,
    )


def _without_close_pairs(sample: PageSample) -> PageSample:
    """The sample less its neighbouring pages, which the plan takes more often than chance would."""
    kept = np.diff(sample.pages, prepend=-sample.total_pages) * sample.share >= _CLOSE_SPACING
    if kept.all() or not sample.counts[kept].any():
        return sample
    values = sample.values[np.repeat(kept, sample.counts)]
    return replace(sample, pages=sample.pages[kept], counts=sample.counts[kept], values=values)


def _mixture(in_class: Reals, share: float) -> tuple[Reals, Reals, Reals]:
    """The grid of K, the values with each, and the chances of being seen on 0, 1, ... pages."""
    seen_on = np.arange(len(in_class))
    if share >= 1 or not in_class[1:].any():
        return seen_on.astype(float), in_class, np.eye(len(in_class))
    largest = 1.5 * _MOST_INFERRED / share
    geometric = _GRID_RATIO ** np.arange(np.log(largest) / np.log(_GRID_RATIO))
    grid = np.union1d(seen_on[1:], np.round(geometric))
    # Binomial chances, each from the one before it.
    ratios = np.maximum(grid - seen_on[:-1, None], 0) / seen_on[1:, None] * share / (1 - share)
    with np.errstate(divide="ignore"):
        logs = np.vstack([grid * np.log1p(-share), np.log(ratios)])
    chances = np.exp(np.cumsum(logs, axis=0))

    # The totals must hold even where the classes cannot: evenly spread pages meet a long run of
    # one value more regularly than random pages would.
    totals = np.array([in_class.sum(), in_class @ seen_on])
    firmness = _FIRMNESS * np.sqrt(totals[1]) / totals
    weights = np.concatenate([firmness, (in_class[1:] + 1) ** -0.5])
    design = np.vstack([np.ones(len(grid)), grid * share, chances[1:]]) * weights[:, None]
    lengths = np.linalg.norm(design, axis=0)
    wanted = np.concatenate([totals, in_class[1:]]) * weights
    values = non_negative_least_squares(design / lengths, wanted) / lengths
    # Least squares settles the rare values, which EM would take ages over. It makes a poor job of
    # the sparse classes, which EM settles in a few steps.
    values += in_class[3:] @ (chances[3:] / chances[3:].sum(axis=1, keepdims=True))
    for _ in range(_EM_STEPS):
        values *= (in_class / (chances @ values + 1e-200)) @ chances
    return grid, values, chances
