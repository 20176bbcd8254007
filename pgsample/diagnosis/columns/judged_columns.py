"""The columns and groups of columns to judge, each with what the planner believes of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pgsample.estimation.analyze.n_distinct import as_count
from pgsample.postgres.catalog.groups import StatisticsObject, read_groups
from pgsample.postgres.catalog.selection import ColumnNames, choose_countables
from pgsample.postgres.catalog.stored import read_stored
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.reader import Reader


@dataclass(frozen=True)
class JudgedColumn:
    column: Column
    n_distinct: float | None  # as stored, in PostgreSQL's sign convention
    statistics: StatisticsObject | None = None  # that keeps a group's figure
    what_if: bool = False  # judge ANALYZE at another target, not what is stored

    def stored(self, rows: float) -> int | None:
        return None if self.n_distinct is None else round(as_count(self.n_distinct, rows))

    def judged(self, rows: float) -> int | None:
        """None where it is ANALYZE's next figure that counts."""
        return None if self.what_if else self.stored(rows)


def choose_judged_columns(
    reader: Reader,
    names: ColumnNames = None,
    groups: Iterable[ColumnNames] = (),
    *,
    what_if: bool = False,
) -> list[JudgedColumn]:
    """What is named or, if nothing is, every column and every group that has statistics."""
    table, groups = reader.table, list(groups)
    chosen = choose_countables(reader.snapshot, table, names, groups, ())
    stored = read_stored(reader.snapshot, table)
    kept = {
        frozenset(group.column.members): JudgedColumn(group.column, group.stored, group.statistics)
        for group in read_groups(reader.snapshot, table, table.columns)
    }

    def subject(column: Column) -> JudgedColumn:
        if column.members:
            return kept.get(frozenset(column.members), JudgedColumn(column, None))
        return JudgedColumn(
            column, stored[column.name].n_distinct if column.name in stored else None
        )

    found = [*map(subject, chosen), *(() if names or groups else kept.values())]
    return [replace(subject, what_if=what_if) for subject in dict.fromkeys(found)]
