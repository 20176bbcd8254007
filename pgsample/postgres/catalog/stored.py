"""The statistics that the planner uses today."""

import json
from dataclasses import dataclass
from typing import Any

from pgsample.postgres.catalog.per_table import fields_of, rows_about
from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.connection.encoding import decoded, transfer_encoding
from pgsample.postgres.connection.server import Server
from pgsample.postgres.connection.session import Query, packaged_query
from pgsample.postgres.connection.snapshot import Snapshot


@dataclass(frozen=True)
class PgStats:
    """A column's statistics, as a row of pg_stats.

    Attributes
    ----------
    name : the column's name
    inherited : whether the figures include the table's children
    null_frac : the share of rows that are NULL
    avg_width : the mean stored size of a value, in bytes
    n_distinct : the distinct values or, if negative, minus their ratio to the rows
    most_common_vals : the most common values, as the text that the view prints
    most_common_freqs : the share of rows that each of those has
    histogram_bounds : values that cut the others into equal groups, as the view prints them
    correlation : how well the rows' order follows the values', from -1 to 1
    """

    name: str
    inherited: bool
    null_frac: float
    avg_width: int
    n_distinct: float
    most_common_vals: str | None
    most_common_freqs: tuple[float, ...] | None
    histogram_bounds: str | None
    correlation: float | None


def stored_query(server: Server, table: Table, *, with_values: bool) -> Query:
    """The query for the statistics of the table's columns and index expressions."""
    return packaged_query("catalog/stored", table.oid, *_parameters(server, table, with_values))


def _parameters(server: Server, table: Table, with_values: bool) -> list[Any]:
    names: dict[str, dict[str, str]] = {}
    for column in table.index_expressions:
        if column.index:
            names.setdefault(column.index.name, {})[column.index.attribute] = column.name
    expressions = [json.dumps(names, ensure_ascii=False), list(names)]
    return [table.inherited, with_values, transfer_encoding(server), *expressions]


def by_name(rows: list[Any]) -> dict[str, PgStats]:
    """The rows of `stored_query`, by column name."""
    found = {}
    for row in rows:
        readable = row._replace(
            most_common_vals=row.most_common_vals and decoded(row.most_common_vals),
            most_common_freqs=row.most_common_freqs and tuple(row.most_common_freqs),
            histogram_bounds=row.histogram_bounds and decoded(row.histogram_bounds),
        )
        found[row.name] = PgStats(**fields_of(readable))
    return found


def read_stored(
    snapshot: Snapshot, table: Table, *, with_values: bool = False
) -> dict[str, PgStats]:
    """The statistics by column name. Data values stay on the server unless `with_values`."""
    server = snapshot.server
    if table.index_expressions:  # no other table has these parameters
        return by_name(snapshot.fetch(stored_query(server, table, with_values=with_values)))
    parameters = _parameters(server, table, with_values)
    return by_name(rows_about(snapshot, "catalog/stored", table.oid, *parameters))
