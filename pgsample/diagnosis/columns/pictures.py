"""What the HTML page draws for one column."""

from collections.abc import Iterable
from dataclasses import dataclass

from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.column_sample import ColumnSample
from pgsample.diagnosis.columns.targets import TargetForecast, forecast_targets
from pgsample.estimation.distinct.layout import page_map

MOST_PICTURED = 12


@dataclass(frozen=True)
class Pictures:
    table: str
    column: str
    two_stage_runs: tuple[int, ...]
    uniform_runs: tuple[int, ...]
    targets: tuple[TargetForecast, ...]
    page_map: tuple[tuple[int, ...], ...]


def worth_picturing(columns: Iterable[ColumnReport]) -> list[ColumnReport]:
    """The columns that are or may be wrong, worst first; failing those, the one nearest to it."""
    counted = [column for column in columns if column.distinct and column.distinct.estimate]
    counted.sort(key=lambda column: (column.status != "faulty", -(column.error or 0)))
    return [c for c in counted if c.status != "healthy"][:MOST_PICTURED] or counted[:1]


def pictures_of(seen: ColumnSample) -> Pictures:
    return Pictures(
        table=seen.table.display_name,
        column=seen.subject.column.name,
        two_stage_runs=tuple(map(round, seen.two_stage.figures.tolist())),
        uniform_runs=tuple(map(round, seen.uniform.figures.tolist())),
        targets=tuple(forecast_targets(seen)),
        page_map=page_map(seen.sample),
    )
