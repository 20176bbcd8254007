"""The tables that a fix is asked to mend: by name, by pattern or by schema."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgsample.diagnosis.database.statistics_sets import StatisticsSet, statistics_sets
from pgsample.errors import NotFoundError
from pgsample.option_names import option
from pgsample.postgres.catalog.description import table_oid
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.catalog.inventory import (
    CatalogTable,
    has_wildcard,
    list_tables,
    select_tables,
)
from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.connection.names import TableName, check_whole_database, table_name
from pgsample.postgres.connection.server import Server
from pgsample.postgres.heap.opening import read_table


@dataclass(frozen=True)
class ChosenTables:
    """What a fix may change, and the tables around that."""

    inheritance: Inheritance
    sets: Sequence[StatisticsSet]
    named: Sequence[Table]  # those that were given by their own names
    excluded: frozenset[int]
    all_by_name: bool  # each is then read closely, and one that cannot be read is an error
    only_name: str | None  # if one table was named, and nothing else


def _is_pattern(table: TableName) -> bool:
    return isinstance(table, str) and has_wildcard(table)


def is_one_name(given: Sequence[TableName], schemas: Sequence[str]) -> bool:
    return len(given) == 1 and not schemas and not _is_pattern(given[0])


def choose_tables(
    server: Server, given: Sequence[TableName], schemas: Sequence[str], exclude: Sequence[str]
) -> ChosenTables:
    """A name means the one table that SQL would find, lest a fix alter its namesakes too."""
    patterns = [str(each) for each in given if _is_pattern(each)]
    names = [each for each in given if not _is_pattern(each)]
    if not (given or schemas) or any(has_wildcard(text.partition(".")[0]) for text in patterns):
        check_whole_database(server.schema_map)
    is_one = is_one_name(given, schemas)
    listed = {} if is_one and not exclude else {t.oid: t for t in list_tables(server)}
    excluded = frozenset(map(_oid, Inheritance(list(listed.values())).matching_trees(exclude)))
    if excluded:
        names = [name for name in names if _oid_of_name(server, name) not in excluded]
    named = [read_table(server, name, lambda reader: reader.table) for name in names]
    for table in named:
        if table.oid not in listed:  # a catalog, say, which no pattern matches
            listed |= {t.oid: t for t in list_tables(server, table.oid)}
    tables = list(listed.values())
    inheritance = Inheritance(tables)
    matched = select_tables(tables, patterns, schemas) if patterns or schemas or not given else []
    if any(table.oid not in listed for table in named):
        raise NotFoundError("A table was dropped while it was looked up; run the fix again.")
    trees = [*matched, *(listed[table.oid] for table in named if table.inherited)]
    whole = inheritance.with_descendants(trees)
    alone = {listed[table.oid] for table in named if not table.inherited}.difference(whole)
    sets = [
        each
        for each in statistics_sets(inheritance, [*whole, *sorted(alone, key=_oid)])
        if each.table.oid not in excluded and not (each.inherited and each.table in alone)
    ]
    if excluded and not sets:
        raise NotFoundError(f"{option('exclude')} leaves no table to fix; narrow it.")
    only_name = named[0].display_name if is_one else None
    if only_name and alone and inheritance.children[named[0].oid]:
        only_name = f"ONLY {only_name}"
    all_by_name = bool(named) and not (patterns or schemas)
    return ChosenTables(inheritance, sets, named, excluded, all_by_name, only_name)


def _oid_of_name(server: Server, table: TableName) -> int:
    with server.snapshot() as snapshot:
        return table_oid(snapshot, table_name(table, server.schema_map))


def _oid(table: CatalogTable) -> int:
    return table.oid
