"""The cure for one faulty column: a plain ANALYZE, a higher target, an override, or none yet."""

from dataclasses import dataclass, replace
from typing import Literal

from pgsample.defaults import Form
from pgsample.diagnosis.columns.column_model import ModelledColumn, fault_in
from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.column_sample import CountedColumn
from pgsample.diagnosis.columns.judged_columns import JudgedColumn
from pgsample.diagnosis.columns.targets import forecast_targets
from pgsample.diagnosis.database.overrides import in_effect
from pgsample.estimation.analyze.n_distinct import as_count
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
    """One column's remedy, and what came of it once it was tried or applied.

    Attributes
    ----------
    table : the table's name, as SQL would write it
    column : the column's name
    inherited : whether the figure covers the table's children or partitions too
    rows : the table's rows
    diagnosis : what is wrong, or would be after the next ANALYZE
    remedy : "override", "target" or "analyze"
    n_distinct : the new option, negative for a fraction of the rows
    first_half_share : the share of the values in the table's first half, if that chose the form
    target : the new statistics target
    resets_override : whether a wrong option is removed
    forecast : what ANALYZE should count, where no override will stand in for it
    after : the count that was stored
    verified : whether that is within 1.2x of the real count
    """

    table: str
    column: str
    inherited: bool
    rows: int
    diagnosis: ColumnReport
    remedy: Literal["override", "target", "analyze"]
    n_distinct: float | None = None
    first_half_share: float | None = None
    target: int | None = None
    resets_override: bool = False
    forecast: Spread | None = None
    after: int | None = None
    verified: bool | None = None


@dataclass(frozen=True)
class Declined:
    """A faulty column that the fix leaves as it is.

    Attributes
    ----------
    table : the table's name, as SQL would write it
    column : the column's name
    inherited : whether the figure covers the table's children or partitions too
    diagnosis : what is wrong
    reason : "interval_too_wide", "no_target_suffices", "target_zero" or "harms_others"
    helpful_target : the statistics target from which ANALYZE would at least see some values
    """

    table: str
    column: str
    inherited: bool
    diagnosis: ColumnReport
    reason: Literal["interval_too_wide", "no_target_suffices", "target_zero", "harms_others"]
    helpful_target: int | None = None


def is_close(real: float, *figures: float) -> bool:
    return all(factor_apart(real, f) <= CLOSE_FACTOR and (f > 0) == (real > 0) for f in figures)


def change_for(root: int, column: JudgedColumn, cure: Correction | Declined | None) -> ColumnChange:
    """The change that carries out a correction; for anything else, just an ANALYZE."""
    option = option_name(column.table.inherited)
    change = ColumnChange(column.table, root, column.column, option, column.statistics)
    if not isinstance(cure, Correction):
        return change
    n_distinct = RESET if cure.resets_override else cure.n_distinct
    return replace(change, n_distinct=n_distinct, target=cure.target)


def choose_remedy(column: CountedColumn, form: Form) -> Correction | Declined | None:
    """The cure for what is stored; None for a healthy column."""
    override, fault = column.override, fault_in(column, column.n_distinct)
    pending = override and column.column.target and not in_effect(override, column.n_distinct)
    if pending and not (fault and fault.status == "faulty"):
        # The next ANALYZE, which may be ours, will store the option.
        fault = fault_in(column, override)
    return _remedy(column, fault, form)


def choose_protection(column: ModelledColumn, form: Form) -> Correction | Declined | None:
    """What a column needs to come out of our ANALYZE healthy; Declined if nothing will do."""
    stored = column.stored
    if column.override:
        cure = choose_remedy(column, form)
    else:
        spread = _own_analyze(column)
        cure = _remedy(column, fault_in(column, spread.median), form)
        for unlucky in (spread.low, spread.high):
            if cure is None:
                found = _remedy(column, fault_in(column, unlucky), form)
                cure = found if isinstance(found, Correction) else None
        same_again = (
            stored is not None and factor_outside(stored, spread.low, spread.high) <= CLOSE_FACTOR
        )
        if same_again and isinstance(cure, Declined):
            return None
    nothing_to_lose = stored is None or fault_in(column, column.n_distinct)
    return None if isinstance(cure, Declined) and nothing_to_lose else cure


def _own_sample_size(column: JudgedColumn) -> int:
    """The sample of an ANALYZE that names the column, and so heeds no other's target."""
    return column.table.sample_size(column.column.members or [column.column])


def _own_analyze(column: ModelledColumn) -> Spread:
    size = _own_sample_size(column)
    return (
        column.runs.two_stage if size == column.table.sample_size() else column.predict(size)
    ).spread


def _remedy(
    column: CountedColumn, report: ColumnReport | None, form: Form
) -> Correction | Declined | None:
    if not report or report.status == "unknown" or not (column.count.at_least or report.judged):
        return None
    assert isinstance(column, ModelledColumn)
    override, real, table = column.override, column.count, column.table
    named = table.display_name, report.name, table.inherited
    if report.skipped:
        return Declined(*named, report, "target_zero")
    # With no value seen, ANALYZE will see none either, whatever the unread pages hold.
    if report.status != "faulty" or (
        real.at_least and not is_close(real.estimate, real.low, real.high)
    ):
        return Declined(*named, report, "interval_too_wide")

    about = *named, round(column.rows), report
    rare = "rare_values" in report.causes
    if override and not rare and is_close(real.estimate, as_count(override, column.rows)):
        return Correction(*about, "analyze")
    resets = override is not None
    ours, later = _own_analyze(column), report.two_stage
    if is_close(real.estimate, ours.low, ours.high, later.low, later.high):
        return Correction(*about, "analyze", resets_override=resets, forecast=ours)
    needs_target = rare or bool(report.members)
    if needs_target or not _SAMPLING_CAUSES.intersection(report.causes):
        forecasts = list(
            forecast_targets(column, above=_own_sample_size(column) // ROWS_PER_TARGET)
        )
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

    assert column.layout is not None
    share = round(column.layout.first_half_share, 2) if form == "auto" else None
    grows = form == "fraction" if share is None else share < _GROWING_SHARE
    # ANALYZE multiplies a fraction by all the rows, those with NULL too.
    value = -float(f"{min(real.estimate / column.rows, 1):.4g}") if grows else float(real.estimate)
    return Correction(*about, "override", n_distinct=value, first_half_share=share)
