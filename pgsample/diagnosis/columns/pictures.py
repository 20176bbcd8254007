"""What the HTML page draws for one column."""

from collections.abc import Iterable
from dataclasses import dataclass

from pgsample.diagnosis.columns.column_model import ModelledColumn
from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.targets import TargetForecast, forecast_targets
from pgsample.estimation.runs import SamplerRuns

MOST_PICTURED = 12


@dataclass(frozen=True)
class Pictures:
    """The figures behind one column's pictures on the HTML page.

    Attributes
    ----------
    table : the table's name
    column : the column's name
    two_stage_runs : the count from each run of ANALYZE's sampler
    uniform_runs : the count from each run of a uniform sampler
    targets : ANALYZE's count at each statistics target
    page_map : for some pages, a number a row that is equal where the values are; 0 if met once
    """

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


def pictures_of(column: ModelledColumn, runs: SamplerRuns) -> Pictures:
    return Pictures(
        table=column.table.display_name,
        column=column.column.name,
        two_stage_runs=runs.two_stage.counts,
        uniform_runs=runs.uniform.counts,
        targets=tuple(forecast_targets(column)),
        page_map=column.page_map,
    )
