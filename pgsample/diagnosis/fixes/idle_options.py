"""The cures for what the catalog alone shows: idle options, and empty partitions that lack one."""

from collections.abc import Collection, Iterator, Sequence

from pgsample.diagnosis.database.overrides import OverrideProblem, problems_in_catalog
from pgsample.diagnosis.database.statistics_sets import StatisticsSet
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.catalog.inventory import Override, list_overrides
from pgsample.postgres.catalog.selection import find_column
from pgsample.postgres.catalog.tables import Table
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
    planned = _after(today, changes)
    afterwards = problems_in_catalog(inheritance, planned, ())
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
                target=None
                if resets
                else _siblings_target(server, inheritance, table, problem, planned, changes),
                analyze=False,
            )
            yield problem, change


def _after(overrides: Sequence[Override], changes: Sequence[ColumnChange]) -> list[Override]:
    values = {(o.table, o.column, o.inherited): o.value for o in overrides}
    for change in changes:
        if change.n_distinct is not None:
            values[change.table.oid, change.column.name, change.table.inherited] = change.n_distinct
    return [Override(*key, value, None) for key, value in values.items() if value != RESET]


def _siblings_target(
    server: Server,
    inheritance: Inheritance,
    table: Table,
    problem: OverrideProblem,
    overrides: Sequence[Override],
    changes: Sequence[ColumnChange],
) -> int | None:
    """The own target of the partition that the override comes from, without which it may harm."""
    siblings = {each.oid for each in inheritance.children[inheritance.by_oid[table.oid].parents[0]]}
    newest = max(o.table for o in overrides if o.table in siblings and o.column == problem.column)
    planned = (
        c.target for c in changes if (c.table.oid, c.column.name) == (newest, problem.column)
    )
    name = inheritance.by_oid[newest].display_name
    target = next(filter(None, planned), None) or read_table(
        server, name, lambda reader: find_column(reader.table, problem.column).own_target
    )
    return target if (target or 0) > find_column(table, problem.column).target else None
