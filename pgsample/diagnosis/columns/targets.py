"""ANALYZE's estimate of one column at each statistics target."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgsample.diagnosis.columns.column_model import ModelledColumn
from pgsample.estimation.spread import Spread
from pgsample.estimation.verdict import factor_apart
from pgsample.postgres.catalog.tables import ROWS_PER_TARGET, Table

TARGETS = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)


@dataclass(frozen=True)
class TargetForecast:
    """What ANALYZE would count at one statistics target.

    Attributes
    ----------
    target : the largest statistics target in the table
    pages : how many pages ANALYZE then reads
    estimate : the distinct count that it gives
    error : how far the median is from the real count, as a factor of at least 1
    all_null_chance : the chance that it samples only NULLs
    missed_value_chance : the chance that its sample lacks at least one of the values
    """

    target: int
    pages: int
    estimate: Spread
    error: float
    all_null_chance: float
    missed_value_chance: float


def current_target(table: Table) -> int:
    """The largest in the table, which sets the size of the sample that all columns share."""
    return max(1, table.sample_size() // ROWS_PER_TARGET)


def forecast_targets(column: ModelledColumn, above: int = 0) -> Iterator[TargetForecast]:
    for target in sorted({*TARGETS, current_target(column.table)}):
        if target > above:
            predicted = column.predict(ROWS_PER_TARGET * target)
            yield TargetForecast(
                target=target,
                pages=min(ROWS_PER_TARGET * target, column.table.pages),
                estimate=predicted.spread,
                error=factor_apart(predicted.spread.median, column.count.estimate),
                all_null_chance=round(predicted.all_null_chance, 6),
                missed_value_chance=round(predicted.missed_value_chance or 0.0, 6),
            )
