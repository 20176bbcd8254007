"""One column's four figures and its verdict, however they were come by."""

from dataclasses import dataclass

from pgsample.diagnosis.columns.judged_columns import JudgedColumn
from pgsample.estimation.distinct.counts import DistinctCount
from pgsample.estimation.runs import SamplerRuns
from pgsample.estimation.spread import Spread
from pgsample.estimation.verdict import Cause, ColumnFigures, Status, factor_apart, judge


@dataclass(frozen=True)
class ColumnReport:
    """The diagnosis of a column, or of a group of columns. Its figures are counts of values.

    Attributes
    ----------
    name : the column's name, or a group as "(city, zip)"
    stored : what the planner uses; None if it was never analyzed, or is hidden from the role
    two_stage : what ANALYZE's sampler and formula give, overrides apart
    uniform : what the same formula gives on uniform samples of rows
    distinct : the real count; None for a type with no equality
    layout_factor : uniform over two-stage; None where the divisor is 0
    estimator_factor : real over uniform; None where the divisor is 0
    status : "healthy", "faulty", "uncertain" or "unknown"
    causes : why a faulty figure is wrong, the chief cause first
    judged : the figure under judgement: `stored`, or else what the next ANALYZE would store
    error : how far `judged` is from the real count, as a factor of at least 1
    null_frac : the share of the rows that are NULL
    override : the column's n_distinct option, negative for a fraction of the rows
    members : the columns of a group
    skipped : whether ANALYZE passes it over, as its statistics target is 0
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
    override: float | None
    members: tuple[str, ...]
    skipped: bool


def column_report(
    judged: JudgedColumn,
    rows: float,
    real: DistinctCount | None,
    runs: SamplerRuns,
    n_distinct: float | None,
) -> ColumnReport:
    """Judge `n_distinct`, which need not be the stored one, or else the next ANALYZE."""
    column = judged.column
    figures = ColumnFigures(
        stored=judged.as_count(n_distinct, rows),
        two_stage=runs.two_stage.spread,
        uniform=runs.uniform.spread,
        distinct=real,
        override=None if n_distinct is None else judged.as_count(judged.override, rows),
        all_null_share=runs.two_stage.all_null_chance,
        skipped=column.own_target == 0,
        no_rows=not rows and bool(real and real.at_most == 0),
        assumed=column.type.assumed_unique or bool(real and runs.wide_share * rows > real.estimate),
    )
    verdict = judge(figures)
    return ColumnReport(
        name=column.name,
        stored=judged.as_count(judged.n_distinct, rows),
        two_stage=figures.two_stage,
        uniform=figures.uniform,
        distinct=real,
        layout_factor=figures.layout_factor,
        estimator_factor=figures.estimator_factor,
        status=verdict.status,
        causes=verdict.causes,
        judged=round(figures.judged),
        error=factor_apart(figures.judged, real.estimate) if real else None,
        null_frac=runs.null_share,
        override=judged.override,
        skipped=figures.skipped,
        members=tuple(member.name for member in column.members),
    )
