"""Runs a plain ANALYZE, reads what it stored, and checks our reading of that against EXPLAIN."""

import re
from dataclasses import asdict
from typing import Any, TypedDict

from psycopg import sql
from psycopg.errors import Diagnostic

from scripts.estimates.cache import Connection
from scripts.estimates.planner import Statistics
from scripts.estimates.spectra import Spectrum

_STORED = """
    SELECT round(reltuples::float8 / relpages
                 * (pg_relation_size(c.oid) / current_setting('block_size')::int)),
           EXISTS (SELECT FROM pg_index
                   JOIN pg_attribute a ON attrelid = indrelid AND attnum = indkey[0]
                   WHERE indrelid = c.oid AND a.attname = s.attname
                     AND indisunique AND indnkeyatts = 1 AND indpred IS NULL),
           null_frac::float8, n_distinct::float8,
           coalesce(most_common_freqs::float8[], '{}'),
           coalesce(most_common_vals::text::text[], '{}')
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_stats s ON schemaname = nspname AND tablename = relname
    WHERE c.oid = %s::regclass AND s.attname = %s
"""


class MismatchError(Exception):
    """The benchmark's formulas and EXPLAIN disagree, so its figures would be worthless."""


class Run(TypedDict):
    """One ANALYZE, in a form that the cache can hold."""

    pages: int
    statistics: dict[str, dict[str, Any]]


def analyze(connection: Connection, table: str, spectra: list[Spectrum]) -> Run:
    messages = []

    def note(notice: Diagnostic) -> None:
        messages.append(notice.message_primary or "")

    connection.add_notice_handler(note)
    try:
        connection.execute(f"ANALYZE VERBOSE {table}")
    finally:
        connection.remove_notice_handler(note)
    [pages] = re.findall(r"scanned (\d+) of \d+ pages", "\n".join(messages))
    stored = {each.column: asdict(_stored(connection, table, each)) for each in spectra}
    return Run(pages=int(pages), statistics=stored)


def _stored(connection: Connection, table: str, spectrum: Spectrum) -> Statistics:
    [(*figures, listed)] = connection.execute(_STORED, [table, spectrum.column])
    # A listed value came from the table, so if it is not repeated it has one row.
    true_counts = connection.execute(
        f"""SELECT coalesce((SELECT n FROM {spectrum.repeated}
                             WHERE value = listed::{spectrum.type}), 1)
            FROM unnest(%s::text[]) WITH ORDINALITY AS l (listed, place) ORDER BY place""",
        [listed],
    )
    statistics = Statistics(*figures, true_counts=[count for (count,) in true_counts])
    _check(connection, table, spectrum, statistics, listed)
    return statistics


def _check(
    connection: Connection, table: str, spectrum: Spectrum, stored: Statistics, listed: list[str]
) -> None:
    column, type_name = f'"{spectrum.column}"', spectrum.type
    expected = {f"SELECT {column} FROM {table} GROUP BY 1": stored.groups}
    places = connection.execute(
        f"""SELECT probe, (SELECT place FROM unnest(%s::text[]) WITH ORDINALITY AS l (listed, place)
                           WHERE listed::{type_name} = probe::{type_name})
            FROM unnest(%s::text[]) AS probe""",
        [listed, [*spectrum.probes, *listed[-1:]]],
    )
    for probe, place in places:
        query = f"SELECT FROM {table} WHERE {column} = {sql.quote(probe)}::{type_name}"
        expected[query] = stored.listed_rows[place - 1] if place else stored.unlisted_rows
    for query, rows in expected.items():
        [([plan],)] = connection.execute(f"EXPLAIN (FORMAT JSON) {query}")
        if (planned := plan["Plan"]["Plan Rows"]) != rows:
            raise MismatchError(f"EXPLAIN expects {planned} rows and we expect {rows}: {query}")
