"""One column's four numbers and verdict, however they were come by."""

from dataclasses import dataclass

from pgsample.diagnosis.columns.judged_columns import JudgedColumn
from pgsample.estimation.analyze.n_distinct import as_count
from pgsample.estimation.distinct.counts import DistinctCount
from pgsample.estimation.spread import Spread
from pgsample.estimation.verdict import Cause, ColumnFigures, Status, factor_apart, judge
from pgsample.postgres.catalog.tables import Table


@dataclass(frozen=True)
class ColumnReport:
    """Every figure is a count of values.

    `error` is how far the judged figure is from the real count, as a factor of at least 1. The
    judged figure is `stored`, or the two-stage median if there is none or a target was given.
    """

    name: str
    stored: int | None
    two_stage: Spread
    uniform: Spread
    distinct: DistinctCount | None
    layout_factor: float | None
    estimator_factor: float | None
    status: Status
    causes: tuple[Cause, ...]
    judged: int
    error: float | None
    null_frac: float
    override: float | None  # the column option, in PostgreSQL's sign convention
    members: tuple[str, ...]  # the columns of a group
    skipped: bool  # by ANALYZE, as its statistics target is 0


def column_report(
    subject: JudgedColumn,
    table: Table,
    rows: float,
    real: DistinctCount | None,
    *,
    two_stage: Spread,
    uniform: Spread,
    all_null_share: float,
    null_frac: float,
    wide_rows: float,
    modelled: bool = False,
) -> ColumnReport:
    """`wide_rows` hold values that are too wide for ANALYZE to compare."""
    column, planner_rows = subject.column, table.planner_rows or rows
    override = column.override(table.inherited)
    figures = ColumnFigures(
        stored=subject.judged(planner_rows),
        two_stage=two_stage,
        uniform=uniform,
        distinct=real,
        override=as_count(override, planner_rows) if override and not subject.what_if else None,
        all_null_share=all_null_share,
        skipped=column.own_target == 0,
        no_rows=not rows and bool(real and real.at_most == 0),
        assumed=column.type.assumed_unique or bool(real and wide_rows > real.estimate),
        modelled=modelled,
    )
    verdict = judge(figures)
    return ColumnReport(
        name=column.name,
        stored=subject.stored(planner_rows),
        two_stage=figures.two_stage,
        uniform=figures.uniform,
        distinct=real,
        layout_factor=figures.layout_factor,
        estimator_factor=figures.estimator_factor,
        status=verdict.status,
        causes=verdict.causes,
        judged=round(figures.judged),
        error=factor_apart(figures.judged, real.estimate) if real else None,
        null_frac=null_frac,
        override=override,
        skipped=figures.skipped,
        members=tuple(member.name for member in column.members),
    )
