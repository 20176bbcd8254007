"""The cure for one faulty column: a plain ANALYZE, a higher target, an override, or none yet."""

from dataclasses import dataclass, replace
from typing import Literal

from pgsample.defaults import Form
from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.column_sample import ColumnSample
from pgsample.diagnosis.columns.targets import forecast_targets
from pgsample.diagnosis.database.database_scan import status_of
from pgsample.diagnosis.database.overrides import in_effect
from pgsample.diagnosis.database.statistics_sets import StatisticsSet
from pgsample.estimation.analyze.n_distinct import as_count
from pgsample.estimation.distinct.layout import first_half_share
from pgsample.estimation.spread import Spread
from pgsample.estimation.verdict import RARE_SHARE_OF_RUNS, factor_apart, factor_outside
from pgsample.postgres.catalog.tables import ROWS_PER_TARGET
from pgsample.postgres.maintenance.changes import RESET, ColumnChange, option_name

CLOSE_FACTOR = 1.2
# Past this, planning and ANALYZE slow down, so it is kept for what no override can cure.
_MOST_MODEST_TARGET = 1000
# Halfway, as a ratio, between keys that double with the table and keys that stay.
_GROWING_SHARE = 0.5**0.5
_SAMPLING_CAUSES = {"layout", "skew", "type_rule"}


@dataclass(frozen=True)
class Correction:
    """`after` is the count that ANALYZE stored, once the fix has been tried or applied."""

    table: str
    column: str
    inherited: bool
    rows: int
    diagnosis: ColumnReport
    remedy: Literal["override", "target", "analyze"]
    n_distinct: float | None = None  # the new option, in PostgreSQL's sign convention
    first_half_share: float | None = None  # of the values; None if the form was asked for
    target: int | None = None
    resets_override: bool = False
    forecast: Spread | None = None  # of ANALYZE, where no override will stand in for it
    after: int | None = None
    verified: bool | None = None


@dataclass(frozen=True)
class Declined:
    table: str
    column: str
    inherited: bool
    diagnosis: ColumnReport
    reason: Literal["interval_too_wide", "no_target_suffices", "target_zero", "harms_others"]
    helpful_target: int | None = None  # at which ANALYZE would at least see some values


def is_close(real: float, *figures: float) -> bool:
    return all(factor_apart(real, f) <= CLOSE_FACTOR and (f > 0) == (real > 0) for f in figures)


def change_for(
    candidate: StatisticsSet, seen: ColumnSample, cure: Correction | None
) -> ColumnChange:
    """Without a cure, just an ANALYZE."""
    subject, option = seen.subject, option_name(seen.table.inherited)
    change = ColumnChange(
        seen.table, candidate.root.oid, subject.column, option, subject.statistics
    )
    if cure is None:
        return change
    n_distinct = RESET if cure.resets_override else cure.n_distinct
    return replace(change, n_distinct=n_distinct, target=cure.target)


def choose_remedy(seen: ColumnSample, form: Form) -> Correction | Declined | None:
    """None for a healthy column."""
    override = seen.override
    pending = (
        override and seen.subject.column.target and not in_effect(override, seen.subject.n_distinct)
    )
    if override and pending and status_of(seen) != "faulty":
        # The next ANALYZE, which may be ours, will store the option.
        return _remedy_if_stored(seen, override, form)
    return _remedy(seen, form)


def choose_protection(seen: ColumnSample, form: Form) -> Correction | Declined | None:
    """What a column needs to come out of our ANALYZE healthy; Declined if nothing will do."""
    stored = seen.stored
    if seen.override:
        cure = choose_remedy(seen, form)
    else:
        spread = _own_analyze(seen)
        cure = _remedy_if_stored(seen, spread.median, form)
        for unlucky in (spread.low, spread.high):
            if cure is None and isinstance(c := _remedy_if_stored(seen, unlucky, form), Correction):
                cure = c
        same_again = (
            stored is not None and factor_outside(stored, spread.low, spread.high) <= CLOSE_FACTOR
        )
        if same_again and isinstance(cure, Declined):
            return None
    nothing_to_lose = stored is None or status_of(seen) != "healthy"
    return None if isinstance(cure, Declined) and nothing_to_lose else cure


def _own_sample_size(seen: ColumnSample) -> int:
    """ANALYZE with a list of columns heeds only their targets."""
    column = seen.subject.column
    return seen.table.sample_size(column.members or [column])


def _own_analyze(seen: ColumnSample) -> Spread:
    size = _own_sample_size(seen)
    return (seen.two_stage if size == seen.table.sample_size() else seen.predict(size)).spread


def _remedy_if_stored(
    seen: ColumnSample, figure: float, form: Form
) -> Correction | Declined | None:
    cure = _remedy(seen.as_if_stored(figure), form)
    return cure and replace(cure, diagnosis=replace(cure.diagnosis, stored=seen.stored))


def _remedy(seen: ColumnSample, form: Form) -> Correction | Declined | None:
    status, override = status_of(seen), seen.override
    if status in ("healthy", "unknown") or not (seen.count.at_least or seen.report.judged):
        return None
    report, real, table = seen.report, seen.count, seen.table
    named = table.display_name, report.name, table.inherited
    if report.skipped:
        return Declined(*named, report, "target_zero")
    # With no value seen, ANALYZE will see none either, whatever the unread pages hold.
    if status != "faulty" or (real.at_least and not is_close(real.estimate, real.low, real.high)):
        return Declined(*named, report, "interval_too_wide")

    about = *named, round(seen.rows), report
    rare = "rare_values" in report.causes
    if override and not rare and is_close(real.estimate, as_count(override, seen.rows)):
        return Correction(*about, "analyze")
    resets = override is not None
    ours, later = _own_analyze(seen), report.two_stage
    if is_close(real.estimate, ours.low, ours.high, later.low, later.high):
        return Correction(*about, "analyze", resets_override=resets, forecast=ours)
    needs_target = rare or bool(report.members)
    if needs_target or not _SAMPLING_CAUSES.intersection(report.causes):
        forecasts = list(forecast_targets(seen, above=_own_sample_size(seen) // ROWS_PER_TARGET))
        for at in forecasts:
            affordable = needs_target or at.target <= _MOST_MODEST_TARGET
            if affordable and is_close(real.estimate, at.estimate.low, at.estimate.high):
                return Correction(
                    *about, "target", target=at.target, resets_override=resets, forecast=at.estimate
                )
        if needs_target:
            seeing = (at.target for at in forecasts if at.all_null_chance < RARE_SHARE_OF_RUNS)
            helpful = next(seeing, None) if rare else None
            return Declined(*named, report, "no_target_suffices", helpful)

    share = round(first_half_share(seen.sample), 2) if form == "auto" else None
    grows = form == "fraction" if share is None else share < _GROWING_SHARE
    # ANALYZE multiplies a fraction by all the rows, those with NULL too.
    value = -float(f"{min(real.estimate / seen.rows, 1):.4g}") if grows else float(real.estimate)
    return Correction(*about, "override", n_distinct=value, first_half_share=share)
