"""The truth: how many rows each value of a column has."""

from dataclasses import dataclass
from typing import Any

import psycopg

from scripts.estimates.cache import SCHEMA, Cache, Connection


@dataclass(frozen=True)
class Spectrum:
    """A column's frequency spectrum, without NULL: `values[i]` values have `counts[i]` rows each.

    The table `repeated` holds the values of more than one row. `probes` are a few values as text.
    """

    column: str
    type: str
    repeated: str
    counts: list[int]
    values: list[int]
    probes: list[str]

    @property
    def distinct(self) -> int:
        return sum(self.values)


def true_spectra(cache: Cache, table: str) -> list[Spectrum]:
    """One for each column that has equality and a value."""
    connection = cache.connection
    columns = connection.execute(
        """SELECT attnum, attname, format_type(atttypid, atttypmod) FROM pg_attribute
           WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum""",
        [table],
    ).fetchall()
    spectra = []
    for number, column, type_name in columns:
        repeated = f"{SCHEMA}.{cache.dataset}_values_{number}"
        key = f"spectrum {column}"
        if cache.get(key) is None:
            cache.put(key, _count(connection, table, column, repeated))
        if counted := cache.get(key):
            spectra.append(Spectrum(column, type_name, repeated, **counted))
    return spectra


def _count(connection: Connection, table: str, column: str, repeated: str) -> dict[str, Any]:
    present = f'FROM {table} WHERE "{column}" IS NOT NULL'
    connection.execute(f"DROP TABLE IF EXISTS {repeated}")
    try:
        with connection.transaction():
            connection.execute("SET LOCAL work_mem = '512MB'")
            connection.execute(
                f"""CREATE TABLE {repeated} AS SELECT "{column}" AS value, count(*) AS n
                    {present} GROUP BY 1 HAVING count(*) > 1"""
            )
    except psycopg.errors.UndefinedFunction:  # no equality
        return {}
    # A hash index takes values of any width.
    connection.execute(f"CREATE INDEX ON {repeated} USING hash (value)")
    connection.execute(f"ANALYZE {repeated}")
    spectrum = dict(connection.execute(f"SELECT n, count(*) FROM {repeated} GROUP BY n").fetchall())
    [(rows,)] = connection.execute(f"SELECT count(*) {present}")
    if not rows:
        return {}
    spectrum[1] = rows - sum(count * values for count, values in spectrum.items())
    probes = connection.execute(
        f"""(SELECT value::text FROM {repeated} ORDER BY n DESC LIMIT 1)
            UNION (SELECT value::text FROM {repeated} ORDER BY n LIMIT 1)
            UNION (SELECT "{column}"::text {present} LIMIT 1)"""
    )
    counts = sorted(spectrum)
    return {
        "counts": counts,
        "values": [spectrum[count] for count in counts],
        "probes": [probe for (probe,) in probes],
    }
