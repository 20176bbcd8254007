"""How far the planner's estimates lie from the truth, over every value of a column."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from scripts.estimates.planner import Statistics
from scripts.estimates.spectra import Spectrum

_FAR_TOO_LOW = 10


class Errors(NamedTuple):
    """Three mean log q-errors, and the share of rows whose value is estimated 10x too low."""

    groups: float
    by_row: float
    by_value: float
    under: float

    @property
    def total(self) -> float:
        return self.groups + self.by_row + self.by_value

    def harms(self, before: "Errors", by_row: float, under: float) -> bool:
        """Whether by row is worse by more than a factor, or underestimates by more than a share."""
        return self.by_row - before.by_row > math.log(by_row) or self.under - before.under > under


def mean_errors(errors: Iterable[Errors]) -> Errors:
    return Errors(*np.mean(list(errors), axis=0).tolist())


def errors_over(runs: Sequence[Statistics], spectrum: Spectrum) -> Errors:
    return mean_errors(_errors(run, spectrum) for run in runs)


def _errors(stored: Statistics, spectrum: Spectrum) -> Errors:
    listed = np.array(stored.true_counts, dtype=np.int64)
    places = np.searchsorted(spectrum.counts, listed)
    unlisted = np.array(spectrum.values) - np.bincount(places, minlength=len(spectrum.counts))
    if unlisted.min() < 0:
        raise ValueError(f"The list of {spectrum.column} does not fit its cached spectrum.")
    real = np.concatenate([listed, spectrum.counts])
    values = np.concatenate([np.ones(len(listed)), unlisted])
    expected = np.concatenate([stored.listed_rows, np.full(len(unlisted), stored.unlisted_rows)])
    log_error = np.abs(np.log(expected / real))
    return Errors(
        groups=abs(math.log(stored.groups / spectrum.distinct)),
        by_row=np.average(log_error, weights=values * real),
        by_value=np.average(log_error, weights=values),
        under=np.average(real >= _FAR_TOO_LOW * expected, weights=values * real),
    )
