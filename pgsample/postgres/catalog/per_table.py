"""Catalog queries about one table, asked once for all the tables that a snapshot is to read.

Planning such a query takes several times as long as running it.
"""

from typing import Any

from psycopg.rows import namedtuple_row

from pgsample.postgres.connection.session import Query, packaged_query
from pgsample.postgres.connection.snapshot import Snapshot


def rows_about(snapshot: Snapshot, name: str, oid: int, *parameters: Any) -> list[Any]:
    """The rows of a query file whose first parameter is written `$1::oid`."""
    query = packaged_query(name, oid, *parameters)
    if oid not in snapshot.expected_tables:
        return snapshot.fetch(query)
    key = name, repr(parameters)
    if key not in snapshot.catalog_rows:
        tables = list(snapshot.expected_tables)
        rows: dict[int, list[Any]] = {each: [] for each in tables}
        for row in snapshot.fetch(_for_each_of(tables, query)):
            rows[row.asked_about].append(row)
        snapshot.catalog_rows[key] = rows
    return snapshot.catalog_rows[key][oid]


def fields_of(row: Any) -> dict[str, Any]:
    """A row's own fields, by name."""
    fields: dict[str, Any] = row._asdict()
    fields.pop("asked_about", None)
    return fields


def _for_each_of(tables: list[int], query: Query) -> Query:
    # OFFSET 0 keeps it one run of the query for each table, with its rows in order.
    sql = (
        "SELECT found.*, asked.about AS asked_about FROM unnest($1::oid[]) AS asked (about), "
        f"LATERAL (\n{query.sql.replace('$1::oid', 'asked.about')}\nOFFSET 0) AS found"
    )
    return Query(sql, [tables, *query.parameters[1:]], row_factory=namedtuple_row)
