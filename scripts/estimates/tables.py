"""The benchmark's tables, and their indexed copies."""

import psycopg

from scripts.datasets import load
from scripts.estimates.cache import SCHEMA, Cache, Connection
from scripts.estimates.settings import read_settings, restore, write_settings
from scripts.measuring import exists, run_sql_file

DEMO = "demo"


def prepare_table(dsn: str, cache: Cache) -> str:
    """Load the table if it is missing, and give its name. A new table empties its cache."""
    connection, dataset = cache.connection, cache.dataset
    table = f"{SCHEMA}.{DEMO}" if dataset == DEMO else dataset
    if exists(connection, table) and cache.get("storage") == _storage(connection, table):
        restore(cache)
        return table
    if dataset == DEMO:
        _load_demo(connection, table)
    else:
        load(dsn, dataset)
    cache.clear()
    cache.put("storage", _storage(connection, table))
    return table


def _storage(connection: Connection, table: str) -> list[int]:
    query = "SELECT pg_relation_filenode(t)::int8, pg_relation_size(t) FROM to_regclass(%s) t"
    [found] = connection.execute(query, [table])
    return list(found)


def _load_demo(connection: Connection, table: str) -> None:
    # The file calls its table orders, as TPC-H does.
    with connection.transaction():
        connection.execute(f"DROP TABLE IF EXISTS {table}")
        connection.execute(f"SET LOCAL search_path = {SCHEMA}")
        run_sql_file(connection, "demo.sql")
        connection.execute(f"ALTER TABLE orders RENAME TO {DEMO}")
    connection.execute(f"VACUUM {table}")


def indexed_copy(cache: Cache, table: str, columns: list[str]) -> str:
    """The same rows in the same order, with an index on each of the columns."""
    connection, copy = cache.connection, f"{SCHEMA}.{cache.dataset}_indexed"
    cache.remember("copy", lambda: _copy(connection, table, copy))
    for column in columns:
        cache.remember(f"index {column}", lambda column=column: _index(connection, copy, column))
    return copy


def _copy(connection: Connection, table: str, copy: str) -> bool:
    [(options,)] = connection.execute(
        "SELECT array_to_string(reloptions, ', ') FROM pg_class WHERE oid = %s::regclass", [table]
    )
    storage = f"WITH ({options})" if options else ""
    with connection.transaction():
        # Either would change the order of the rows.
        connection.execute("SET LOCAL synchronize_seqscans = off")
        connection.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        connection.execute(f"DROP TABLE IF EXISTS {copy}")
        connection.execute(f"CREATE TABLE {copy} (LIKE {table} INCLUDING ALL) {storage}")
        connection.execute(f"INSERT INTO {copy} SELECT * FROM {table}")
        write_settings(connection, copy, read_settings(connection, table))
    connection.execute(f"VACUUM ANALYZE {copy}")
    return True


def _index(connection: Connection, table: str, column: str) -> bool:
    existing = """
        SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
        WHERE indrelid = %s::regclass AND attname = %s
    """
    if not connection.execute(existing, [table, column]).rowcount:
        try:
            connection.execute(f'CREATE INDEX ON {table} ("{column}")')
        except psycopg.errors.ProgramLimitExceeded:  # a value too wide for a B-tree
            connection.execute(f'CREATE INDEX ON {table} USING hash ("{column}")')
    return True
