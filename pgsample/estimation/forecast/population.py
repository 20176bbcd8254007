"""A column as a few kinds of value, each on so many pages with so many rows on each."""

from dataclasses import dataclass

import numpy as np

from pgsample.arrays import Integers, Reals
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.forecast.mixture import MOST_INFERRED, Mixture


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


def fit_population(sample: PageSample, mixture: Mixture | None, total_rows: float) -> Population:
    fills = np.bincount(sample.counts) / sample.share
    if mixture is None:
        none = np.zeros(0, np.int64)
        return Population(
            none, np.zeros(0), none, np.zeros((0, 0)), fills, sample.total_pages, total_rows
        )
    sightings, in_band, chances = mixture.sightings, mixture.in_band, mixture.chances
    rows = sightings.rows(np.arange(sightings.total))
    width = int(rows.max()) + 1
    starts = np.repeat(mixture.bands * width, sightings.pages_of_value)
    cells = np.bincount(starts + rows, minlength=len(in_band) * width)
    by_band = cells.reshape(-1, width) / np.maximum(in_band, 1)[:, None]

    inferred, measured = slice(MOST_INFERRED + 1), slice(MOST_INFERRED + 1, None)
    values = np.concatenate([mixture.values, in_band[measured]])
    pages = np.concatenate([mixture.pages, by_band[measured].sum(axis=1) / mixture.share])
    # The floor serves a K whose likely bands all happen to be empty.
    shares = np.concatenate([(chances.T + 1e-12) @ by_band[inferred], by_band[measured]])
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
