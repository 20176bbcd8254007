"""Saves all that the planner knows about a database's tables, and puts it back.

The copy is a view of one constant. It outlives a run that is killed, and pgsample passes over it.
"""

import psycopg
from psycopg import sql

_STATISTICS = """
SELECT jsonb_build_object(
    'columns', (SELECT jsonb_agg(s ORDER BY tablename, attname) FROM (
        SELECT tablename, attname, null_frac, avg_width, n_distinct, most_common_vals::text,
               most_common_freqs::text, histogram_bounds::text, correlation
        FROM pg_stats WHERE schemaname = 'public') s),
    'relations', (SELECT jsonb_agg(c ORDER BY relname) FROM (
        SELECT relname, relpages, reltuples::float8, relallvisible, relallfrozen
        FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')) c))
"""
_CHANGED_ROWS = """
SELECT jsonb_object_agg(relname, n_mod_since_analyze)
FROM pg_stat_user_tables WHERE schemaname = 'public'
"""
# A workload is loaded with none of these.
_REMOVE_CORRECTIONS = """
SELECT format('DROP STATISTICS %s.%I', stxnamespace::regnamespace, stxname) FROM pg_statistic_ext
UNION ALL
SELECT format('ALTER TABLE %s ALTER %2$I SET STATISTICS -1,
               ALTER %2$I RESET (n_distinct, n_distinct_inherited)', attrelid::regclass, attname)
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
WHERE relnamespace = 'public'::regnamespace AND (attstattarget >= 0 OR attoptions IS NOT NULL)
"""
# Cleared first, since a figure that is not passed would keep its present value.
_CLEAR_COLUMNS = """
SELECT pg_clear_attribute_stats('public', tablename, attname, false)
FROM pg_stats WHERE schemaname = 'public'
"""
_RESTORE_COLUMNS = """
SELECT pg_restore_attribute_stats(
    'schemaname', 'public'::text, 'relname', tablename, 'attname', attname, 'inherited', false,
    'null_frac', null_frac, 'avg_width', avg_width, 'n_distinct', n_distinct,
    'most_common_vals', most_common_vals, 'most_common_freqs', most_common_freqs::real[],
    'histogram_bounds', histogram_bounds, 'correlation', correlation)
FROM saved_statistics, jsonb_to_recordset(statistics -> 'columns') AS (
    tablename text, attname text, null_frac real, avg_width int, n_distinct real,
    most_common_vals text, most_common_freqs text, histogram_bounds text, correlation real)
"""
_RESTORE_RELATIONS = """
SELECT pg_restore_relation_stats(
    'schemaname', 'public'::text, 'relname', relname, 'relpages', relpages, 'reltuples', reltuples,
    'relallvisible', relallvisible, 'relallfrozen', relallfrozen)
FROM saved_statistics, jsonb_to_recordset(statistics -> 'relations') AS (
    relname text, relpages int, reltuples real, relallvisible int, relallfrozen int)
"""


class MismatchError(Exception):
    """The database is not in the state that the measurement takes for granted."""


def save(connection: psycopg.Connection) -> None:
    connection.execute("SELECT pg_stat_force_next_flush()")
    [figures] = connection.execute(f"SELECT ({_STATISTICS})::text, ({_CHANGED_ROWS})::text")
    view = "CREATE VIEW saved_statistics AS SELECT {}::jsonb statistics, {}::jsonb changed_rows"
    connection.execute(sql.SQL(view).format(*figures))


def restore(connection: psycopg.Connection) -> None:
    """Put the saved statistics back. All of it can be rolled back."""
    with connection.transaction():
        for (statement,) in connection.execute(_REMOVE_CORRECTIONS).fetchall():
            connection.execute(statement)
        for statement in (_CLEAR_COLUMNS, _RESTORE_COLUMNS, _RESTORE_RELATIONS):
            connection.execute(statement)
        [(same,)] = connection.execute(f"SELECT statistics = ({_STATISTICS}) FROM saved_statistics")
        if not same:
            raise MismatchError("The restored statistics differ from those that were saved.")


def same_changed_rows(connection: psycopg.Connection) -> bool:
    """Whether the counts of rows changed since ANALYZE, which pgsample reads, are as saved."""
    [(same,)] = connection.execute(f"SELECT changed_rows = ({_CHANGED_ROWS}) FROM saved_statistics")
    return same
