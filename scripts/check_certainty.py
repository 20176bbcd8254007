"""Check that `distinct` is not sure of wrong counts, on 1% of the pages of production shapes.

    uv run python -m scripts.check_certainty -d DSN [--seeds 20]

It loads sql/production_shapes.sql if that is missing, so give it a database of its own. Exits with
1 if under 90% of the intervals hold the real count, or if an inexact one has no width.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import Any

import psycopg
from psycopg import sql

import pgsample
from scripts.measuring import run_sql_file

PAGE_SHARE = 0.01
COVERAGE_GOAL = 0.9

Connection = psycopg.Connection[Any]


@dataclass(frozen=True)
class ColumnRuns:
    name: str
    shape: str
    real: int
    counts: list[pgsample.DistinctCount]

    @property
    def covered(self) -> int:
        return sum(count.low <= self.real <= count.high for count in self.counts)

    @property
    def errors(self) -> list[float]:
        """Each run's q-error, with an estimate of 0 taken as 1."""
        ratios = (max(count.estimate, 1) / self.real for count in self.counts)
        return [max(ratio, 1 / ratio) for ratio in ratios]

    @property
    def falsely_exact(self) -> int:
        """Runs with an interval of no width that the certain bounds do not prove right."""
        return sum(
            count.low == count.high and not count.at_least == count.at_most == self.real
            for count in self.counts
        )


def load_if_missing(connection: Connection) -> None:
    [(loaded,)] = connection.execute("SELECT to_regclass('production_shapes') IS NOT NULL")
    if not loaded:
        print("loading sql/production_shapes.sql", file=sys.stderr)
        run_sql_file(connection, "production_shapes.sql")


def page_budget(connection: Connection, table: str) -> int:
    query = """SELECT sum(pg_relation_size(oid))::int8 / current_setting('block_size')::int
               FROM pg_class WHERE oid = %(table)s::regclass
                   OR oid IN (SELECT relid FROM pg_partition_tree(%(table)s::regclass))"""
    [(pages,)] = connection.execute(query, {"table": table})
    return max(1, round(PAGE_SHARE * int(pages)))


def measure(dsn: str, connection: Connection, seeds: int) -> Iterator[ColumnRuns]:
    """A column at a time, so that none gains from pages read for another."""
    for table, column, shape in connection.execute("TABLE production_shapes").fetchall():
        query = sql.SQL("SELECT count(DISTINCT {}) FROM {}")
        [(real,)] = connection.execute(query.format(sql.Identifier(column), sql.Identifier(table)))
        pages = page_budget(connection, table)
        counts = []
        for seed in range(seeds):
            [found] = pgsample.distinct(dsn, table, columns=column, pages=pages, seed=seed).columns
            assert found.distinct is not None
            counts.append(found.distinct)
        yield ColumnRuns(f"{table}.{column}", shape, real, counts)


def print_column(runs: ColumnRuns) -> None:
    width = median(count.high / max(count.low, 1) for count in runs.counts)
    print(
        f"| {runs.name} | {runs.shape} | {runs.real:,} | {runs.covered / len(runs.counts):.0%} "
        f"| {median(runs.errors):.2f} ({max(runs.errors):.2f}) | {width:.2f} "
        f"| {runs.falsely_exact} |"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-d", "--dsn", default="", help="default: libpq's environment")
    parser.add_argument("--seeds", type=int, default=20, help="runs for each column")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    try:
        with psycopg.connect(options.dsn, autocommit=True) as connection:
            load_if_missing(connection)
            columns = list(measure(options.dsn, connection, options.seeds))
    except psycopg.errors.DuplicateTable as error:
        print(f"{error}. Use an empty database.", file=sys.stderr)
        return 3
    except psycopg.Error as error:
        print(error, file=sys.stderr)
        return 3

    print(
        "| column | shape | real | coverage | median q-error (worst) | high/low | falsely exact |"
    )
    print("|---" * 7 + "|")
    for runs in columns:
        print_column(runs)
    total = len(columns) * options.seeds
    coverage = sum(runs.covered for runs in columns) / total
    falsely_exact = sum(runs.falsely_exact for runs in columns)
    mean_error = geometric_mean(error for runs in columns for error in runs.errors)
    print(f"\ncoverage: {coverage:.1%} of {total} intervals (goal: {COVERAGE_GOAL:.0%})")
    print(f"intervals of no width that are not exact: {falsely_exact} (goal: 0)")
    print(f"geometric mean q-error: {mean_error:.3f}")
    return int(coverage < COVERAGE_GOAL or falsely_exact > 0)


if __name__ == "__main__":
    sys.exit(main())
