"""The statistics that the planner uses today."""

from dataclasses import dataclass

from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.connection.encoding import decoded, transfer_encoding
from pgsample.postgres.connection.session import Query, Row, packaged_sql
from pgsample.postgres.connection.snapshot import Server, Snapshot


@dataclass(frozen=True)
class PgStats:
    """A row of pg_stats. The two lists of values are the text that the view prints."""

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
    parameters = [table.schema, table.name, table.inherited, with_values, transfer_encoding(server)]
    return Query(packaged_sql("catalog/stored"), parameters)


def by_name(rows: list[Row]) -> dict[str, PgStats]:
    return {
        name: PgStats(
            name,
            inherited,
            null_frac,
            avg_width,
            n_distinct,
            common and decoded(common),
            frequencies and tuple(frequencies),
            bounds and decoded(bounds),
            correlation,
        )
        for (
            name,
            inherited,
            null_frac,
            avg_width,
            n_distinct,
            common,
            frequencies,
            bounds,
            correlation,
        ) in rows
    }


def read_stored(
    snapshot: Snapshot, table: Table, *, with_values: bool = False
) -> dict[str, PgStats]:
    """By column name. Data values stay on the server unless they are asked for."""
    return by_name(snapshot.fetch(stored_query(snapshot.server, table, with_values=with_values)))
