"""Whether a column's distinct count is wrong, and why."""

import math
from dataclasses import dataclass
from typing import Literal

from pgsample.estimation.distinct.counts import DistinctCount
from pgsample.estimation.spread import Spread

Cause = Literal["layout", "skew", "small_sample", "rare_values", "type_rule", "override", "stale"]
# "uncertain": the real count's interval is too wide to tell. "unknown": the type has no equality,
# or the column has no statistics and ANALYZE skips it.
Status = Literal["healthy", "faulty", "uncertain", "unknown"]

FAULT_FACTOR = 2.0
RARE_SHARE_OF_RUNS = 0.05
_STALE_MARGIN = 1.25
_MODELLED_STALE_MARGIN = 2.5
# One unlucky ANALYZE of a column that it gets right on the whole is noise, up to a point.
_SOUND_FACTOR = 1.5
_MOST_NOISE = 4.0


@dataclass(frozen=True)
class ColumnFigures:
    """All figures are counts of values."""

    stored: float | None  # None if there is none, or if it is not to be judged
    two_stage: Spread
    uniform: Spread
    distinct: DistinctCount | None
    override: float | None = None
    all_null_share: float = 0.0  # of the two-stage runs
    assumed: bool = False  # ANALYZE takes the values to be unique without comparing them
    skipped: bool = False  # the statistics target is 0, so no ANALYZE will renew the figure
    no_rows: bool = False  # then ANALYZE keeps the old figure, which misleads no plan
    modelled: bool = False  # the two spreads come from a model, whose own error they leave out

    @property
    def judged(self) -> float:
        return self.two_stage.median if self.stored is None else self.stored

    @property
    def layout_factor(self) -> float | None:
        return ratio(self.uniform.median, self.two_stage.median)

    @property
    def estimator_factor(self) -> float | None:
        return ratio(self.distinct.estimate, self.uniform.median) if self.distinct else None


@dataclass(frozen=True)
class Verdict:
    status: Status
    causes: tuple[Cause, ...] = ()


def ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def factor_apart(one: float, other: float) -> float:
    """At least 1. The planner never counts fewer than one value, and neither does this."""
    one, other = max(one, 1), max(other, 1)
    return max(one / other, other / one)


def factor_outside(figure: float, low: float, high: float) -> float:
    return factor_apart(figure, min(max(figure, low), high))


def judge(figures: ColumnFigures) -> Verdict:
    real, judged = figures.distinct, figures.judged
    if real is None or (figures.skipped and figures.stored is None):
        return Verdict("unknown")
    if figures.no_rows:
        return Verdict("healthy")
    overridden = figures.override is not None and math.isclose(
        judged, figures.override, rel_tol=1e-4, abs_tol=1
    )
    spread = figures.two_stage
    # A stored zero means "unknown" to the planner, however few the values are.
    missed = judged == 0 and real.low > 0
    rare = figures.all_null_share >= RARE_SHARE_OF_RUNS and real.low > 0
    # A model is least sure of ANALYZE where ANALYZE is wrong itself.
    unsure = figures.modelled and factor_apart(spread.median, real.estimate) >= FAULT_FACTOR
    margin = _MODELLED_STALE_MARGIN if unsure else _STALE_MARGIN
    stale = factor_outside(judged, spread.low, spread.high) > margin or judged == 0 < spread.low
    error = factor_apart(judged, real.estimate)
    noise = (
        factor_apart(spread.median, real.estimate) < _SOUND_FACTOR
        and error < _MOST_NOISE
        and not (overridden or rare or stale or figures.skipped)
    )
    if not missed and (error < FAULT_FACTOR or noise):
        # An interval too wide to act on may still rule out a twofold error.
        worst = max(factor_apart(judged, real.low), factor_apart(judged, real.high))
        return Verdict("uncertain" if real.too_wide and worst >= FAULT_FACTOR else "healthy")
    if not missed and factor_outside(judged, real.low, real.high) < FAULT_FACTOR:
        return Verdict("uncertain")
    if figures.skipped:
        return Verdict("faulty", ("stale",))
    causes: list[Cause] = ["override"] if overridden else ["stale"] if stale else []
    if rare:
        # The factors mean nothing where samples may hold no value at all.
        return Verdict("faulty", ("rare_values", "override") if overridden else ("rare_values",))
    explained = bool(causes) and factor_apart(spread.median, real.estimate) < FAULT_FACTOR
    return Verdict("faulty", (*causes, *_factor_causes(figures, real, explained)))


def _factor_causes(figures: ColumnFigures, real: DistinctCount, explained: bool) -> list[Cause]:
    """Each factor of 2 or more, the larger first; and the larger anyway, unless `explained`."""
    uniform = figures.uniform.median
    estimator: Cause = "skew" if real.estimate > uniform else "small_sample"
    if figures.assumed:
        estimator = "type_rule"
    sizes: dict[Cause, float] = {
        estimator: factor_apart(real.estimate, uniform),
        "layout": factor_apart(uniform, figures.two_stage.median),
    }
    ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
    large = [cause for cause in ranked if sizes[cause] >= FAULT_FACTOR]
    return large or ([] if explained else ranked[:1])
