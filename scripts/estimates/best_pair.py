"""The best harmless pair of a target and an override, chosen with full knowledge."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from statistics import geometric_mean

import numpy as np

from scripts.estimates.errors import Errors, errors_over
from scripts.estimates.outcomes import ColumnOutcome
from scripts.estimates.planner import Statistics
from scripts.estimates.spectra import Spectrum

_HARMLESS_BY_ROW = 1.10
_HARMLESS_UNDER = 0.02
_GRID_STEP = 1.03


def best_pair(
    runs_by_target: Mapping[int, list[Statistics]], spectrum: Spectrum, before: Errors
) -> ColumnOutcome:
    harmless = (
        pair
        for target, runs in sorted(runs_by_target.items())
        for pair in _pairs(target, runs, spectrum)
        if not pair.errors.harms(before, _HARMLESS_BY_ROW, _HARMLESS_UNDER)
    )
    return min(harmless, key=lambda pair: pair.errors.total)


def _pairs(target: int, runs: list[Statistics], spectrum: Spectrum) -> Iterator[ColumnOutcome]:
    count = round(geometric_mean(run.groups for run in runs))
    yield ColumnOutcome("pair", target, None, count, errors_over(runs, spectrum))
    grid = _GRID_STEP ** np.arange(np.log(runs[0].tuples) / np.log(_GRID_STEP))
    for override in sorted({spectrum.distinct, *map(round, grid.tolist())}):
        # ANALYZE applies an override after choosing its list, so these runs serve for any.
        overridden = [replace(run, n_distinct=override) for run in runs]
        yield ColumnOutcome("pair", target, override, override, errors_over(overridden, spectrum))
