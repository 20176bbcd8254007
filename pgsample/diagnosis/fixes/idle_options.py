"""The cures for what the catalog alone shows: idle options, and empty partitions that lack one."""

from collections.abc import Collection, Iterator, Sequence

from pgsample.diagnosis.database.overrides import OverrideProblem, problems_in_catalog
from pgsample.diagnosis.database.statistics_sets import StatisticsSet
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.catalog.inventory import Override, list_overrides
from pgsample.postgres.catalog.selection import find_column
from pgsample.postgres.connection.server import Server
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.maintenance.changes import RESET, ColumnChange


def mend_idle_options(
    server: Server,
    inheritance: Inheritance,
    sets: Sequence[StatisticsSet],
    columns: Collection[str],
    changes: Sequence[ColumnChange],
) -> Iterator[tuple[OverrideProblem, ColumnChange]]:
    """The mends for `columns`, or for all. Siblings count as they will be after `changes`."""
    by_name = {statistics_set.table.display_name: statistics_set for statistics_set in sets}
    today = list_overrides(server, list(inheritance.by_oid.values()))
    idle = (p for p in problems_in_catalog(inheritance, today, ()) if p.problem == "wrong_option")
    afterwards = problems_in_catalog(inheritance, _after(today, changes), ())
    for problem in (*idle, *(p for p in afterwards if p.problem == "missing_on_partition")):
        statistics_set, resets = by_name.get(problem.table), problem.problem == "wrong_option"
        if statistics_set is None or (columns and problem.column not in columns):
            continue
        # A partition with rows is judged by its own count.
        if resets or not statistics_set.pages:
            table = read_table(server, problem.table, lambda reader: reader.table)
            change = ColumnChange(
                table=table,
                root=statistics_set.root.oid,
                column=find_column(table, problem.column),
                option=problem.option,
                n_distinct=RESET if resets else problem.value,
                analyze=False,
            )
            yield problem, change


def _after(overrides: Sequence[Override], changes: Sequence[ColumnChange]) -> list[Override]:
    values = {(o.table, o.column, o.inherited): o.value for o in overrides}
    for change in changes:
        if change.n_distinct is not None:
            values[change.table.oid, change.column.name, change.table.inherited] = change.n_distinct
    return [Override(*key, value, None) for key, value in values.items() if value != RESET]
