"""The columns and groups of columns to judge, each with what the planner believes of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from pgsample.estimation.analyze.n_distinct import as_count
from pgsample.postgres.catalog.groups import StatisticsObject, read_groups
from pgsample.postgres.catalog.selection import ColumnNames, choose_countables
from pgsample.postgres.catalog.stored import read_stored
from pgsample.postgres.catalog.tables import Column, Table
from pgsample.postgres.heap.reader import Reader


@dataclass(frozen=True)
class JudgedColumn:
    """A column or group of a table, and its stored figure."""

    table: Table
    column: Column
    n_distinct: float | None  # as stored, in PostgreSQL's sign convention
    statistics: StatisticsObject | None = None  # that keeps a group's figure

    @property
    def override(self) -> float | None:
        return self.column.override(self.table.inherited)

    def n_distinct_to_judge(self, *, next_analyze: bool) -> float | None:
        """The stored figure, or None for the next ANALYZE's, unless that would skip the column."""
        return None if next_analyze and self.column.own_target != 0 else self.n_distinct

    def as_count(self, n_distinct: float | None, rows: float) -> int | None:
        """What the planner would make of a figure. `rows` serve if the catalog has no count."""
        planner_rows = self.table.planner_rows or rows
        return None if n_distinct is None else round(as_count(n_distinct, planner_rows))


def choose_judged_columns(
    reader: Reader, names: ColumnNames = None, groups: Iterable[ColumnNames] = ()
) -> list[JudgedColumn]:
    """What is named or, if nothing is, every column and every group that has statistics."""
    table = reader.table
    chosen = choose_countables(reader.snapshot, table, names, groups, ())
    stored = read_stored(reader.snapshot, table)
    kept = {
        frozenset(g.column.members): JudgedColumn(table, g.column, g.stored, g.statistics)
        for g in read_groups(reader.snapshot, table, table.columns)
    }

    def judged(column: Column) -> JudgedColumn:
        if column.members:
            return kept.get(frozenset(column.members), JudgedColumn(table, column, None))
        row = stored.get(column.name)
        return JudgedColumn(table, column, row.n_distinct if row else None)

    return list(dict.fromkeys([*map(judged, chosen), *(() if names or groups else kept.values())]))
