"""Check that a baseline raises no alarm on an unchanged database, and always does on a 4x fault.

    uv run python -m scripts.check_baseline [--runs 50] [--planted 10]

It starts a scratch server. An alarm is what `scan --baseline FILE --fail-over 2` exits with 1 for.
Each run is held to the first scan, and also to every other. Exits with 1 on a false alarm or a
missed fault.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psycopg

import pgsample
from pgsample.diagnosis.database.baseline import fails, read_baseline
from pgsample.postgres.scratch.server import scratch_server

Connection = psycopg.Connection[Any]

ROWS = 40_000
# Well short of the table, so that the counts have the intervals that a large table's do.
PAGES = 500
RUN_LENGTH = 20
# By how much each column's stored figure is too low.
ERRORS = {"a": 1.9, "b": 2.0, "c": 2.1, "d": 2.2, "e": 2.3, "f": 2.4, "right": 1.0}
PLANTED_ERROR = 4
PLANTED = {"c": "figure", "f": "figure", "right": "data", "b": "data"}  # what is changed


def set_up(connection: Connection) -> None:
    # Writes are counted late, and would then make the table look changed since its ANALYZE.
    connection.execute("SET track_counts = off")
    # Runs of uneven length, as a customer's orders have, and other ones in each column.
    columns = ", ".join(
        f"(sum((hashint4(n # {salt << 20}) % {RUN_LENGTH} = 0)::int) OVER (ORDER BY n))::int"
        f' AS "{name}"'
        for salt, name in enumerate(ERRORS)
    )
    connection.execute(
        f"CREATE TABLE near WITH (fillfactor = 10, autovacuum_enabled = off) AS "
        f"SELECT {columns} FROM generate_series(1, {ROWS}) AS n"
    )
    set_errors(connection, ERRORS)


def set_errors(connection: Connection, errors: dict[str, float]) -> None:
    for name, error in errors.items():
        [(real,)] = connection.execute(f'SELECT count(DISTINCT "{name}") FROM near')
        connection.execute(f'ALTER TABLE near ALTER "{name}" SET (n_distinct = {real // error})')
    connection.execute("ANALYZE near")


def plant_in_data(connection: Connection, name: str) -> None:
    """Give a column four times the values that the planner expects."""
    [(stored,)] = connection.execute(
        "SELECT n_distinct FROM pg_stats WHERE tablename = 'near' AND attname = %s", [name]
    )
    connection.execute(
        f"""UPDATE near SET "{name}" = place * {int(PLANTED_ERROR * stored)} / {ROWS}
            FROM (SELECT ctid, row_number() OVER (ORDER BY ctid) - 1 AS place FROM near) AS old
            WHERE near.ctid = old.ctid"""
    )
    connection.execute("VACUUM (FULL, ANALYZE) near")


def plant(connection: Connection) -> None:
    for name, how in PLANTED.items():
        if how == "data":
            plant_in_data(connection, name)
        else:
            set_errors(connection, {name: PLANTED_ERROR})


def scans(dsn: str, seeds: range) -> list[pgsample.Scan]:
    found = [pgsample.scan(dsn, seed=seed, pages=PAGES, jobs=1) for seed in seeds]
    if failed := [table for scan in found for table in scan.not_checked]:
        sys.exit(f"A scan was incomplete, and so quiet for the wrong reason. {failed[0].reason}")
    return found


def saved(results: Sequence[pgsample.Scan], folder: Path) -> list[Any]:
    baselines = []
    for scan in results:
        (folder / "baseline.json").write_text(pgsample.render(scan, "json"))
        baselines.append(read_baseline(folder / "baseline.json"))
    return baselines


def alarms(
    results: Sequence[pgsample.Scan], baselines: Sequence[Any], column: str | None = None
) -> int:
    """In how many pairs of a scan and a baseline there is an alarm, if need be for one column."""
    return sum(
        fails([c for c in pgsample.changes_since(scan, each) if column in (None, c.column)], 2)
        for scan in results
        for each in baselines
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--planted", type=int, default=10, help="runs for each planted fault")
    given = parser.parse_args()
    if min(given.runs, given.planted) < 1:
        parser.error("--runs and --planted must be at least 1")
    with (
        scratch_server() as dsn,
        psycopg.connect(dsn, autocommit=True) as connection,
        tempfile.TemporaryDirectory() as folder,
    ):
        set_up(connection)
        quiet = scans(dsn, range(given.runs + 1))
        baselines = saved(quiet, Path(folder))
        for name, error in ERRORS.items():
            faulty = sum(f.worth_acting_on for s in quiet for f in s.findings if f.column == name)
            print(f"{name}, {error}x off: a fault in {faulty} of {len(quiet)} scans")
        print(f"unchanged: {alarms(quiet[1:], baselines[:1])} alarms in {given.runs} runs")
        wrong = alarms(quiet, baselines)
        print(f"unchanged: {wrong} alarms in {len(quiet) * given.runs} pairs", flush=True)

        plant(connection)
        planted = scans(dsn, range(1000, 1000 + given.planted))
        pairs = len(planted) * len(baselines)
        for name, how in PLANTED.items():
            raised = alarms(planted, baselines, name)
            wrong += pairs - raised
            print(f"{ERRORS[name]}x to 4x by its {how}: {raised} alarms in {pairs} pairs")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
