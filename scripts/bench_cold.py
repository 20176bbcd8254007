"""Every command on tables that are in no cache, beside native ANALYZE.

    uv run python -m scripts.bench_cold -d DSN

It needs a superuser on a local PostgreSQL 17 or later with 1 GB of shared_buffers, on which nothing
else runs, and the right to read its files. It loads TPC-H's lineitem at scale 3 and
sql/few_rows_a_page.sql if they are missing, and exits with 1 if a goal is missed.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

import pgsample
from scripts.datasets import load
from scripts.measuring import exists, machine, run_sql_file, seconds

Connection = psycopg.Connection[Any]

BOUNDS_COLUMNS = {"lineitem": "l_orderkey", "letters": "id"}
MOST_OF_CACHE = 0.1
# The most that a command may take, as a multiple of ANALYZE's.
MOST_TIME = {"report": 3, "scan": 1, "distinct --pages 1500": 1 / 5}
MOST_PAGES = {"report": 5}


@dataclass(frozen=True)
class Cost:
    seconds: float
    pages: float  # that the server counts as read
    pages_claimed: float  # the result's own pages_read
    share_of_cache: float


def commands(dsn: str, table: str) -> dict[str, Callable[[int], Any]]:
    column = BOUNDS_COLUMNS[table]
    condition = f"SELECT * FROM {table} WHERE {column} % 1000 = 0 AND {column} > 0"
    return {
        "distinct --pages 1500": lambda s: pgsample.distinct(dsn, table, pages=1500, seed=s),
        "distinct": lambda s: pgsample.distinct(dsn, table, seed=s),
        "scan": lambda s: pgsample.scan(dsn, tables=[table], seed=s),
        "report": lambda s: pgsample.report(dsn, table, seed=s),
        "forecast": lambda s: pgsample.forecast(dsn, table, seed=s),
        "fix": lambda s: pgsample.fix(dsn, table, seed=s),
        "explain": lambda s: pgsample.explain(dsn, condition, seed=s),
        "compare": lambda s: pgsample.compare(dsn, table, seed=s),
        "sample -n 1000": lambda s: pgsample.sample_table(dsn, table, 1000, seed=s),
        "sample -n 30000": lambda s: pgsample.sample_table(dsn, table, 30_000, seed=s),
        "bounds": lambda s: pgsample.bounds(dsn, table, column, 16, seed=s),
        "distinct --truth sketch": lambda s: pgsample.distinct(dsn, table, truth="sketch", seed=s),
        "analyze": lambda s: pgsample.analyze(dsn, table, seed=s),
    }


def value(connection: Connection, sql: str, *parameters: object) -> Any:
    return connection.execute(sql.encode(), parameters or None).fetchall()[0][0]


def evict(connection: Connection, table: str) -> None:
    """Drop the table from the server's cache and from the operating system's."""
    connection.execute(
        "SELECT count(pg_buffercache_evict(bufferid)) FROM pg_buffercache "
        "WHERE relfilenode = pg_relation_filenode(%s)",
        [table],
    )
    folder = Path(value(connection, "SHOW data_directory"))
    first = folder / value(connection, "SELECT pg_relation_filepath(%s)", table)
    for path in [first, *first.parent.glob(f"{first.name}.*")]:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def pages_counted(connection: Connection, table: str) -> int:
    """The server's count of pages read, once the other sessions have ended and reported theirs."""
    others = (
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    deadline = time.monotonic() + 10
    while value(connection, others):
        if time.monotonic() > deadline:
            sys.exit("Another client is connected, and would upset the counts.")
        time.sleep(0.02)
    sql = "SELECT heap_blks_read FROM pg_statio_all_tables WHERE relid = %s::regclass"
    return int(value(connection, sql, table))


def measure(connection: Connection, table: str, work: Callable[[int], Any], seed: int) -> Cost:
    evict(connection, table)
    before, results = pages_counted(connection, table), []
    took = seconds(lambda: results.append(work(seed)))
    pages = pages_counted(connection, table) - before
    share = value(
        connection,
        "SELECT avg((relfilenode IS NOT DISTINCT FROM pg_relation_filenode(%s))::int) "
        "FROM pg_buffercache",
        table,
    )
    return Cost(took, pages, getattr(results[0], "pages_read", pages), float(share))


def summary(costs: list[Cost]) -> Cost:
    """The median of the runs, but the worst share of the cache."""
    return Cost(
        statistics.median(cost.seconds for cost in costs),
        statistics.median(cost.pages for cost in costs),
        statistics.median(cost.pages_claimed for cost in costs),
        max(cost.share_of_cache for cost in costs),
    )


def missed_goals(name: str, cost: Cost, native: Cost) -> list[str]:
    goals = {
        "cache": name == "analyze" or cost.share_of_cache <= MOST_OF_CACHE,
        "time": cost.seconds <= MOST_TIME.get(name, float("inf")) * native.seconds,
        "pages": cost.pages <= MOST_PAGES.get(name, float("inf")) * native.pages,
    }
    return [goal for goal, is_met in goals.items() if not is_met]


def bench(connection: Connection, dsn: str, table: str, only: list[str], repeats: int) -> bool:
    """Print the table's figures. Returns whether all goals were met."""

    def native_analyze(seed: int) -> None:
        with psycopg.connect(dsn) as own, own.transaction(force_rollback=True):
            own.execute(f"ANALYZE {table}".encode())

    chosen = {n: work for n, work in commands(dsn, table).items() if not only or n in only}
    works: dict[str, Callable[[int], Any]] = {"native ANALYZE": native_analyze, **chosen}
    for name in MOST_TIME.keys() & chosen.keys():
        chosen[name](0)  # imports and compiled code are not what is measured
    costs: dict[str, list[Cost]] = {name: [] for name in works}
    for seed in range(1, repeats + 1):
        for name, work in works.items():
            costs[name].append(measure(connection, table, work, seed))
    native, all_met = summary(costs["native ANALYZE"]), True
    print(f"\n| {table} | seconds | to ANALYZE's | pages read | `pages_read` | cache | missed |")
    print("|---" * 7 + "|")
    for name, cost in ((name, summary(each)) for name, each in costs.items()):
        missed = missed_goals(name, cost, native)
        all_met &= not missed
        print(
            f"| {name} | {cost.seconds:.2f} | {cost.seconds / native.seconds:.2f}x "
            f"| {cost.pages:,.0f} | {cost.pages_claimed:,.0f} | {cost.share_of_cache:.1%} "
            f"| {', '.join(missed)} |"
        )
    return all_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("-d", "--dsn", required=True)
    parser.add_argument("--table", action="append", choices=list(BOUNDS_COLUMNS))
    parser.add_argument("--only", action="append", default=[], metavar="COMMAND")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with psycopg.connect(arguments.dsn, autocommit=True) as connection:
        if value(connection, "SHOW shared_buffers") != "1GB":
            sys.exit("The goals are for a server with shared_buffers = 1GB.")
        connection.execute("CREATE EXTENSION IF NOT EXISTS pg_buffercache")
        if not exists(connection, "lineitem"):
            load(arguments.dsn, "lineitem")
        if not exists(connection, "letters"):
            run_sql_file(connection, "few_rows_a_page.sql")
        connection.execute("CHECKPOINT")
        print(machine(connection))
        met = [
            bench(connection, arguments.dsn, table, arguments.only, arguments.repeats)
            for table in arguments.table or BOUNDS_COLUMNS
        ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
