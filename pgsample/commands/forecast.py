"""`forecast`: ANALYZE's error, spread and cost at each statistics target."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Unpack

from pgsample import defaults
from pgsample.arguments import choose_seed
from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.column_sample import ColumnSample, survey
from pgsample.diagnosis.columns.judged_columns import choose_judged_columns
from pgsample.diagnosis.columns.pictures import Pictures, pictures_of, worth_picturing
from pgsample.diagnosis.columns.targets import TargetForecast, current_target, forecast_targets
from pgsample.diagnosis.distinct.real_counts import check_truth
from pgsample.estimation.verdict import FAULT_FACTOR, RARE_SHARE_OF_RUNS
from pgsample.postgres.catalog.selection import ColumnNames
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.sources import Source, TableName
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader


@dataclass(frozen=True)
class ColumnForecast(ColumnReport):
    """The two-stage and uniform figures are modelled. The two chances are the next ANALYZE's.

    A column that is `skipped` has no next ANALYZE, and so no targets and no chances.
    """

    targets: tuple[TargetForecast, ...]
    smallest_target: int | None  # from which on ANALYZE is within 2x
    all_null_chance: float | None
    missed_value_chance: float | None


@dataclass(frozen=True)
class Forecast:
    command: ClassVar[str] = "forecast"

    database: str
    table: str
    seed: int
    inherited: bool
    rows: int
    pages: int
    pages_read: int
    current_target: int
    columns: tuple[ColumnForecast, ...]
    pictures: tuple[Pictures, ...]


def forecast(
    source: Source,
    table: TableName,
    *,
    columns: ColumnNames = None,
    groups: Iterable[ColumnNames] = (),
    target: int | None = None,
    seed: int | None = None,
    truth: defaults.Truth = defaults.TRUTH,
    pages: int = defaults.PAGES,
    pictures: bool = False,
    **limits: Unpack[LimitOptions],
) -> Forecast:
    """Predict ANALYZE's distinct counts at targets from 10 to 10,000, from one sample of pages.

    Overrides are ignored, and types without equality left out. Nothing is written or analyzed.
    """
    seed = choose_seed(seed)
    check_truth(truth, pages)

    def work(reader: Reader) -> Forecast:
        subjects = choose_judged_columns(reader, columns, groups, what_if=bool(target))
        found, drawn, rows = {}, {}, 0.0
        # Rare values show only in a large sample, so no column stops early.
        for seen in survey(reader, subjects, truth, pages, seed, lambda column, estimate: False):
            found[seen.subject], rows = _column_forecast(seen), seen.rows
            if pictures and not seen.report.skipped:
                drawn[seen.subject.column.name] = pictures_of(seen)
        pictured = worth_picturing([c for c in found.values() if c.name in drawn])
        return Forecast(
            database=reader.table.database,
            table=reader.table.display_name,
            seed=seed,
            inherited=reader.table.inherited,
            rows=round(rows),
            pages=reader.table.pages,
            pages_read=reader.pages_read,
            current_target=current_target(reader.table),
            columns=tuple(found[subject] for subject in subjects if subject in found),
            pictures=tuple(drawn[c.name] for c in pictured),
        )

    with connect(source, Limits(**limits)) as server:
        return read_table(server, table, work, target)


def _column_forecast(seen: ColumnSample) -> ColumnForecast:
    if seen.report.skipped:
        return ColumnForecast(
            **vars(seen.report),
            targets=(),
            smallest_target=None,
            all_null_chance=None,
            missed_value_chance=None,
        )
    targets = tuple(forecast_targets(seen))
    smallest = None
    for at in reversed(targets):
        unseen = seen.count.estimate and at.all_null_chance >= RARE_SHARE_OF_RUNS
        if at.error >= FAULT_FACTOR or unseen:
            break
        smallest = at.target
    [now] = (at for at in targets if at.target == current_target(seen.table))
    return ColumnForecast(
        **vars(seen.report),
        targets=targets,
        smallest_target=smallest,
        all_null_chance=now.all_null_chance,
        missed_value_chance=now.missed_value_chance,
    )
