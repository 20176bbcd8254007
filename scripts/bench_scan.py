"""Time `scan` against exact counts on the database of sql/planted.sql, and check its findings.

    createdb planted && psql -d planted -f sql/planted.sql
    uv run python -m scripts.bench_scan -d planted

The exact counts are one count(DISTINCT) statement a table, on as many connections as scan may use.
"""

import argparse
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg

import pgsample
from pgsample.commands.scan import Scan

STATEMENTS = """
SELECT format('SELECT %s FROM %s',
              string_agg(format('count(DISTINCT %I)', attname), ', '), c.oid::regclass)
FROM pg_class c
JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
WHERE relkind IN ('r', 'p') AND relnamespace = 'public'::regnamespace
GROUP BY c.oid
ORDER BY max(reltuples) DESC
"""


def warm_up(dsn: str) -> None:
    """Or whichever side goes first would pay for reading the disk."""
    with psycopg.connect(dsn) as connection:
        connection.execute("SET enable_indexonlyscan = off")
        for (statement,) in connection.execute(STATEMENTS).fetchall():
            connection.execute("SELECT count(*) FROM " + statement.rpartition(" FROM ")[2])


def count_exactly(dsn: str, jobs: int) -> None:
    with psycopg.connect(dsn) as connection:
        waiting = [statement for (statement,) in connection.execute(STATEMENTS)]

    def work(_: int) -> None:
        with psycopg.connect(dsn, autocommit=True) as connection:
            connection.execute("SET work_mem = '256MB'")
            while waiting:
                connection.execute(waiting.pop(0))

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(work, range(jobs)))


def mistakes(scan: Scan) -> list[str]:
    """Each planted table's name holds its cause."""
    planted = {check.table for check in scan.tables if ".fault_" in check.table}
    right = {
        finding.table
        for finding in scan.findings[: len(planted)]
        if finding.column == "key" and f".fault_{finding.causes[0]}_" in finding.table
    }
    wrong = [
        f"{finding.table}.{finding.column} {finding.causes}"
        for finding in scan.findings
        if finding.table not in right or finding.column != "key"
    ]
    return [*wrong, *(f"missed {table}" for table in planted - right)]


def seconds(work: partial[object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-d", "--dsn", default="planted")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    dsn = options.dsn if "=" in options.dsn or "://" in options.dsn else f"dbname={options.dsn}"
    warm_up(dsn)
    calls, commands = [], []
    for seed in range(options.seeds):
        start = time.perf_counter()
        scan = pgsample.scan(dsn, seed=seed, jobs=options.jobs)
        calls.append(time.perf_counter() - start)
        command = [sys.executable, "-m", "pgsample", "scan", "-d", dsn, f"--seed={seed}"]
        command.append(f"--jobs={options.jobs}")
        commands.append(seconds(partial(subprocess.run, command, capture_output=True, check=True)))
        print(
            f"seed {seed}: {len(scan.findings)} findings, {len(scan.uncertain)} uncertain, "
            f"{scan.pages_read:,} of {scan.pages:,} pages, mistakes: {mistakes(scan) or 'none'}"
        )
    exact = seconds(partial(count_exactly, dsn, options.jobs))
    print(f"exact counts  {exact:6.2f} s")
    for name, times in (("scan, Python", calls), ("scan, command", commands)):
        median = statistics.median(times)
        print(f"{name:14}{median:6.2f} s, {exact / median:.1f}x faster")


if __name__ == "__main__":
    main()
