"""ANALYZE's estimate of one column at each statistics target."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgsample.diagnosis.columns.column_sample import ColumnSample
from pgsample.estimation.spread import Spread
from pgsample.estimation.verdict import factor_apart
from pgsample.postgres.catalog.tables import ROWS_PER_TARGET, Table

TARGETS = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)


@dataclass(frozen=True)
class TargetForecast:
    target: int
    pages: int  # that ANALYZE reads
    estimate: Spread
    error: float  # of the median
    all_null_chance: float
    missed_value_chance: float


def current_target(table: Table) -> int:
    """The largest in the table, which sets the size of the sample that all columns share."""
    return max(1, table.sample_size() // ROWS_PER_TARGET)


def forecast_targets(seen: ColumnSample, above: int = 0) -> Iterator[TargetForecast]:
    for target in sorted({*TARGETS, current_target(seen.table)}):
        if target > above:
            predicted = seen.predict(ROWS_PER_TARGET * target)
            yield TargetForecast(
                target=target,
                pages=min(ROWS_PER_TARGET * target, seen.table.pages),
                estimate=predicted.spread,
                error=factor_apart(predicted.spread.median, seen.count.estimate),
                all_null_chance=round(predicted.all_null_chance, 6),
                missed_value_chance=round(predicted.missed_value_chance, 6),
            )
