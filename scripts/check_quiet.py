"""Check that `scan` raises no alarm on a busy, healthy database, and still sees a real fault.

    uv run python -m scripts.check_quiet [--scans 30]

It starts a scratch server with autovacuum on. Exits with 1 on a false alarm or a missed fault.
"""

import argparse
import random
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import psycopg

import pgsample
from pgsample.postgres.scratch.server import scratch_server
from scripts.measuring import native_counts, run_sql_file

TABLES = ("countries", "orders", "jobs")
NAPTIME_SECONDS = 2
# Scans are spread out, so that they meet autovacuum in all its phases.
SECONDS_BETWEEN_SCANS = 1
SECONDS_BETWEEN_BATCHES = 0.25
MOST_BATCHES_PER_SCAN = 100
WORKER_CAPACITY = 300
# Autoanalyze waits for a tenth of the rows to change.
NEW_TENANT_SHARE = 0.04

Connection = psycopg.Connection[Any]


def set_up(connection: Connection) -> None:
    run_sql_file(connection, "busy.sql")
    connection.execute("ALTER SYSTEM SET autovacuum = on")
    connection.execute(f"ALTER SYSTEM SET autovacuum_naptime = {NAPTIME_SECONDS}")
    connection.execute("SELECT pg_reload_conf()")


def require_healthy(connection: Connection) -> None:
    """An alarm is only false if ANALYZE really gets the counts right."""
    for table in TABLES:
        for column, count in native_counts(connection, table, target=100).items():
            [(real,)] = connection.execute(f"SELECT count(DISTINCT {column}) FROM {table}")
            if not real / 2 < count < real * 2:
                sys.exit(f"{table}.{column} is not healthy: ANALYZE counts {count} of {real}.")


def run_application(dsn: str, batches: int, stop: threading.Event) -> None:
    chance = random.Random(0)
    with psycopg.connect(dsn, autocommit=True) as connection:
        for _ in range(batches):
            # Now and then a mailing leaves a backlog, which the workers take a while to clear.
            jobs = 2000 if chance.random() < 0.04 else chance.randrange(300)
            connection.execute("SELECT place_batch()")
            connection.execute("SELECT advance_orders()")
            connection.execute("SELECT enqueue(%s)", [jobs])
            connection.execute("SELECT work_queue(%s)", [WORKER_CAPACITY])
            if stop.wait(SECONDS_BETWEEN_BATCHES):
                return
    raise TimeoutError("The application ran out of work before the scans ended.")


@contextmanager
def kept_busy(dsn: str, batches: int) -> Iterator[None]:
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        application = thread.submit(run_application, dsn, batches, stop)
        try:
            yield
        finally:
            stop.set()
        application.result()


def alarms_of(scan: pgsample.Scan) -> list[str]:
    """A table that was not checked counts too, or a scan could be quiet by failing."""
    return [
        *(f"{found.table}.{found.column}: {found.causes}" for found in scan.findings),
        *(f"{found.table}.{found.column}: override {found.problem}" for found in scan.overrides),
        *(f"{table.table}: not checked: {table.reason}" for table in scan.not_checked),
    ]


def count_alarms(dsn: str, scans: int) -> int:
    alarms = 0
    with kept_busy(dsn, scans * MOST_BATCHES_PER_SCAN):
        for seed in range(1, scans + 1):
            time.sleep(SECONDS_BETWEEN_SCANS)
            for alarm in alarms_of(pgsample.scan(dsn, seed=seed)):
                alarms += 1
                print(f"scan {seed}: {alarm}", flush=True)
    return alarms


def print_activity(connection: Connection) -> None:
    query = """SELECT relname, n_tup_ins, n_tup_upd, n_tup_del, autoanalyze_count
               FROM pg_stat_user_tables ORDER BY 1"""
    line = "{}: {:,} inserts, {:,} updates, {:,} deletes, {} autoanalyzes, the load included"
    for row in connection.execute(query):
        print(line.format(*row))


def plant_tenant(dsn: str) -> int:
    # A connection of its own, as closing it reports its changes to autovacuum.
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute("ANALYZE orders")
        [(tenant, rows)] = connection.execute("SELECT max(tenant_id) + 1, count(*) FROM orders")
        planted = 0
        while planted < NEW_TENANT_SHARE * rows:
            # An import of past orders, so that only the tenant is unusual.
            [(size,)] = connection.execute("SELECT place_batch(%s, 'delivered')", [tenant])
            planted += size
    return tenant


def finds_new_tenant(dsn: str, connection: Connection) -> bool:
    tenant = plant_tenant(dsn)
    time.sleep(2 * NAPTIME_SECONDS)
    scan = pgsample.scan(dsn, seed=0)
    its_orders = f"FROM orders WHERE tenant_id = {tenant}"
    [(real,)] = connection.execute(f"SELECT count(*) {its_orders}")
    [([plan],)] = connection.execute(f"EXPLAIN (FORMAT JSON) SELECT {its_orders}")
    expected = plan["Plan"]["Plan Rows"]
    print(f"control: a new tenant has {real:,} rows, and the planner expects {expected:,}")
    if real < 10 * expected:
        sys.exit("The control planted no fault.")
    for alarm in alarms_of(scan):
        print(f"control: {alarm}")
    return any(
        (found.table.removeprefix("public."), found.column) == ("orders", "tenant_id")
        for found in scan.findings
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--scans", type=int, default=30)
    scans = parser.parse_args().scans
    if scans < 1:
        parser.error("--scans must be at least 1")
    with scratch_server() as dsn:
        with psycopg.connect(dsn, autocommit=True) as connection:
            set_up(connection)
            require_healthy(connection)
            # Clears the load from autovacuum's counters, and ends with a committed sample.
            connection.execute("ANALYZE")
        alarms = count_alarms(dsn, scans)
        with psycopg.connect(dsn, autocommit=True) as connection:
            print_activity(connection)
            print(f"{alarms} alarms in {scans} scans")
            found = finds_new_tenant(dsn, connection)
    print(f"control: scan {'found' if found else 'MISSED'} the new tenant")
    return int(alarms > 0 or not found)


if __name__ == "__main__":
    sys.exit(main())
