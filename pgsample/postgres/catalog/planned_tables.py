"""Find the table that a plan names."""

from dataclasses import dataclass

from pgsample.errors import NotFoundError
from pgsample.postgres.connection.session import packaged_query
from pgsample.postgres.connection.snapshot import Snapshot


@dataclass(frozen=True)
class PlannedTable:
    """A row of planned_table.sql."""

    schema: str
    name: str
    visible: bool
    root: str | None  # of its partition tree, as SQL would write it
    has_children: bool
    analyzed_pages: int
    changed_rows: int


def tables_named(snapshot: Snapshot, schema: str | None, name: str) -> list[PlannedTable]:
    """The names are bound, and no message repeats them: a plan can hold any text there."""
    if "\0" in f"{schema}{name}":
        return []
    query = packaged_query("catalog/planned_table", name, schema, row_class=PlannedTable)
    query.settings["search_path"] = snapshot.user_search_path
    return snapshot.fetch(query)


def find_planned_table(snapshot: Snapshot, schema: str | None, name: str) -> PlannedTable:
    found = tables_named(snapshot, schema, name)
    if not found:
        raise NotFoundError("Its table is not in this database; connect to the one that ran it.")
    first = found[0]
    if len(found) > 1 and not first.visible:
        raise NotFoundError("Several schemas have its table; use EXPLAIN's option VERBOSE.")
    return first


def only_key_of(snapshot: Snapshot, table_oid: int, index: str) -> str | None:
    """The name of the index's column, unless it has several keys or an expression."""
    rows = snapshot.fetch(packaged_query("catalog/index_key", table_oid, index))
    return str(rows[0].name) if rows else None
