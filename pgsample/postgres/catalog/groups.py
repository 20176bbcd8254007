"""The combinations of columns that extended statistics keep a distinct count for."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from pgsample.postgres.catalog.joint_figures import joint_figures
from pgsample.postgres.catalog.selection import group_of
from pgsample.postgres.catalog.tables import Column, Table
from pgsample.postgres.connection.session import Query, packaged_query
from pgsample.postgres.connection.snapshot import Snapshot


@dataclass(frozen=True)
class StatisticsObject:
    """What CREATE STATISTICS made."""

    schema: str
    name: str
    own_target: int | None
    columns: tuple[Column, ...]


@dataclass(frozen=True)
class Group:
    """A combination of columns, the object that covers it, and its stored distinct count."""

    column: Column
    statistics: StatisticsObject
    stored: int | None


def groups_query(table: Table) -> Query:
    return packaged_query("catalog/groups", table.oid, table.inherited, table.partitioned)


def groups_in(rows: list[Any], among: Collection[Column]) -> list[Group]:
    """The groups in the rows of `groups_query` that an ANALYZE of `among` would count.

    It builds an object only if it analyzes all of its columns. Expressions are left out.
    """
    analyzed = {column.number: column for column in among if column.target}
    groups: dict[tuple[int, ...], Group] = {}
    for row in rows:
        numbers = row.columns
        if not analyzed.keys() >= set(numbers):
            continue
        statistics = StatisticsObject(
            row.schema, row.name, row.target, tuple(map(analyzed.__getitem__, numbers))
        )
        figures = joint_figures(row.stored)
        for size in range(2, len(numbers) + 1):
            for chosen in combinations(numbers, size):
                column = group_of([analyzed[number] for number in chosen])
                groups.setdefault(chosen, Group(column, statistics, figures.get(chosen)))
    return list(groups.values())


def read_groups(snapshot: Snapshot, table: Table, among: Collection[Column]) -> list[Group]:
    if not table.has_extended_statistics:
        return []
    # Version 14 builds none over the children of a plain parent.
    if snapshot.server.major_version < 15 and table.inherited and not table.partitioned:
        return []
    return groups_in(snapshot.fetch(groups_query(table)), among)
