"""Loads a workload into a database of its own, and returns it to the state after that load."""

import hashlib
import re
from pathlib import Path

import psycopg
from psycopg import sql

from scripts.datasets import DatasetError
from scripts.workloads import saved, tpc

# Each is NAME.sql and NAME_queries.sql in sql/.
APPLICATIONS = ("application", "marketplace")
WORKLOADS = ("tpch", "tpcds", *APPLICATIONS)

_SQL = Path(__file__).parents[2] / "sql"
# The schema's comment says what was loaded, and tells our database from the user's own.
_STAMP_PREFIX = "pgsample workload: "


def queries(workload: str) -> dict[str, str]:
    """Each query's text, by its name."""
    if workload not in APPLICATIONS:
        return tpc.queries(workload)
    text = (_SQL / f"{workload}_queries.sql").read_text()
    return dict(re.findall(r"^-- (\w+)\n(.*?);$", text, flags=re.MULTILINE | re.DOTALL))


def load(connection: psycopg.Connection, workload: str, scale: float) -> None:
    """Load `workload` into an empty database and save its statistics, unless that is done."""
    if workload in APPLICATIONS:
        edition = hashlib.sha256(_application(workload).encode()).hexdigest()[:12]
    else:
        edition = f"scale {scale:g}"
    stamp = f"{_STAMP_PREFIX}{workload} {edition}"
    [(comment, has_tables)] = connection.execute(
        "SELECT obj_description('public'::regnamespace, 'pg_namespace'),"
        " EXISTS (SELECT FROM pg_stat_user_tables)"
    )
    if comment == stamp:
        return
    if has_tables:
        raise DatasetError(
            f"The database holds something other than a finished load of {workload} {edition}."
            " Use an empty one."
        )
    if workload in APPLICATIONS:
        _create_application(connection, workload)
    else:
        with connection.transaction():
            tpc.create(connection, workload, scale)
        # Else the rows might be counted as changes since ANALYZE.
        connection.execute("SELECT pg_stat_force_next_flush()")
        connection.execute("VACUUM ANALYZE")
    saved.save(connection)
    connection.execute(sql.SQL("COMMENT ON SCHEMA public IS {}").format(stamp))


def reset(connection: psycopg.Connection, workload: str) -> None:
    """Return to the state after the load."""
    if workload in APPLICATIONS and not saved.same_changed_rows(connection):
        # A whole ANALYZE zeroes the count that betrays the new tenant, and no function sets it.
        for table in tables(connection):
            connection.execute(sql.SQL("DROP TABLE {} CASCADE").format(sql.Identifier(table)))
        connection.execute("DROP FUNCTION IF EXISTS draw")
        _create_application(connection, workload)
    saved.restore(connection)
    if not saved.same_changed_rows(connection):
        raise saved.MismatchError("Rows have changed since the load. Use an empty database.")


def warm(connection: psycopg.Connection) -> None:
    """Read all into the system's cache, lest whatever runs first pay for the disk."""
    connection.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
    connection.execute(
        "SELECT pg_prewarm(oid, 'read') FROM pg_class"
        " WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')"
    )


def tables(connection: psycopg.Connection) -> dict[str, list[str]]:
    """The names of each table's columns."""
    return dict(
        connection.execute(
            "SELECT relname, array_agg(attname::text ORDER BY attnum)"
            " FROM pg_stat_user_tables JOIN pg_attribute ON attrelid = relid AND attnum > 0"
            " WHERE schemaname = 'public' GROUP BY relname ORDER BY relname"
        ).fetchall()
    )


def _application(workload: str) -> str:
    return (_SQL / f"{workload}.sql").read_text()


def _create_application(connection: psycopg.Connection, workload: str) -> None:
    # One by one, since VACUUM refuses to run among other statements.
    for statement in _application(workload).split(";\n"):
        connection.execute(statement)
    connection.execute("SELECT pg_stat_force_next_flush()")
