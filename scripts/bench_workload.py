"""Time a workload's queries after each way of correcting its statistics.

    uv run --group bench python -m scripts.bench_workload -d DSN --workload tpch

The arms:
    none        the statistics after the load
    override    fix with remedy="override"
    target1000  statistics target 1000 on every column
    fix         fix, given the queries
    measure     fix --measure, given the queries

On the two applications, a help desk (application) and a marketplace, it also judges whether scan
ranks first the columns whose corrections save the most time.

Each workload needs a database of its own, which the first run loads, and a superuser on
PostgreSQL 18 or later, with pg_prewarm and without autovacuum. Every arm starts from the statistics
saved after the load, and the database is left with them. JIT is off, since it would let a plan's
cost alone change its time.

A query whose plan has not changed is not timed again, so longer planning alone goes unseen. A new
plan takes turns with the old. If they differ by over 1.15x each runs at least three times, and the
least time counts. A difference under 0.2 ms is noise. With both at the cap the outcome is unknown;
with one, the cap is raised until it can show 1.5x. Totals count a query up to the cap.

The TPC workloads are derived from TPC-H and TPC-DS, and their times are not comparable with
published results. Exits with 1 if a goal is missed, and with 3 if the measurement fails.
"""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

import pgsample
from scripts.datasets import DatasetError
from scripts.workloads import arms, loading, printing
from scripts.workloads.arms import ARMS, ArmResult, Setup
from scripts.workloads.goals import Goal, ranking_goal, speed_goals
from scripts.workloads.saved import MismatchError
from scripts.workloads.savings import savings, subject
from scripts.workloads.timing import Stopwatch, connect, plan


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-d", "--dsn", default="")
    parser.add_argument("--workload", required=True, choices=loading.WORKLOADS)
    parser.add_argument("--scale", type=float, default=2, help="of the TPC workloads")
    parser.add_argument("--cap", type=float, default=2, metavar="SECONDS", help="for each query")
    parser.add_argument(
        "--time-limit", type=float, default=240, metavar="SECONDS", help="for fix --measure"
    )
    parser.add_argument("--arms", default=",".join(ARMS), help="separated by commas")
    parser.add_argument("--only", metavar="NAMES", help="these queries, separated by commas")
    parser.add_argument("--no-ranking", action="store_true", help="do not judge scan's order")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, metavar="FILE", help="save every query's times")
    options = parser.parse_args()
    options.arms = list(dict.fromkeys(options.arms.split(",")))
    if not set(options.arms) <= set(ARMS):
        parser.error(f"choose arms from {', '.join(ARMS)}")
    if min(options.scale, options.cap, options.time_limit) <= 0:
        parser.error("--scale, --cap and --time-limit must be above 0")
    options.queries = loading.queries(options.workload)
    if options.only:
        names = options.only.split(",")
        if not set(names) <= set(options.queries):
            parser.error(f"choose queries from {', '.join(options.queries)}")
        options.queries = {name: options.queries[name] for name in names}
    return options


def accepted(connection: psycopg.Connection, queries: dict[str, str]) -> dict[str, str]:
    """The queries that the server can plan: those of the TPC come in DuckDB's dialect."""
    found = {}
    for name, query in queries.items():
        try:
            plan(connection, query)
            found[name] = query
        except psycopg.ProgrammingError as error:
            print(f"Left out {name}: {error.diag.message_primary}")
    return found


def compare(
    connection: psycopg.Connection, options: argparse.Namespace, dsn: str, folder: Path
) -> list[Goal]:
    queries = accepted(connection, options.queries)
    setup = Setup(dsn, folder / "queries.sql", options.cap, options.time_limit, options.seed)
    setup.query_file.write_text("".join(f"-- {n}\n{query};\n\n" for n, query in queries.items()))
    print(f"{options.workload}: {len(queries)} queries, capped at {options.cap:g} s", flush=True)
    loading.warm(connection)
    watch = Stopwatch(dsn, queries, options.cap)

    results = {}
    for arm in options.arms:
        loading.reset(connection, options.workload)
        loading.warm(connection)
        started = time.perf_counter()
        fix = arms.apply(arm, setup)
        results[arm] = ArmResult(time.perf_counter() - started, fix, watch.outcomes())
        printing.print_arm(arm, results[arm])
        sys.stdout.flush()
        if options.json:
            save_figures(options.json, results)
    printing.print_summary(results, options.cap)
    printing.print_missed_gains(results)
    goals = speed_goals(results)

    if options.workload in loading.APPLICATIONS and "fix" in results and not options.no_ranking:
        loading.reset(connection, options.workload)
        scan = pgsample.scan(dsn, queries=setup.query_file, seed=options.seed)
        findings = [subject(finding.table, finding.column) for finding in scan.findings]
        saved_by = savings(connection, results["fix"].fix, watch)
        printing.print_savings(saved_by, findings)
        goals.append(ranking_goal(saved_by, findings))
    return goals


def save_figures(path: Path, results: dict[str, ArmResult]) -> None:
    figures = {
        arm: {
            "seconds": result.seconds,
            "statements": result.fix.statements if result.fix else None,
            "queries": {name: asdict(outcome) for name, outcome in result.outcomes.items()},
        }
        for arm, result in results.items()
    }
    path.write_text(json.dumps(figures))


def run(options: argparse.Namespace) -> list[Goal]:
    given = conninfo_to_dict(options.dsn).get("options", "")
    dsn = make_conninfo(options.dsn, options=f"{given} -c jit=off")
    with connect(dsn) as connection, tempfile.TemporaryDirectory() as folder:
        if connection.info.server_version < 180000:
            raise MismatchError("Restoring statistics takes PostgreSQL 18 or later.")
        # Two runs in one database would measure each other's statistics.
        connection.execute("SELECT pg_advisory_lock(hashtext('bench_workload'))")
        loading.load(connection, options.workload, options.scale)
        loading.reset(connection, options.workload)
        try:
            return compare(connection, options, dsn, Path(folder))
        finally:
            loading.reset(connection, options.workload)


def main() -> int:
    options = parse_options()
    try:
        goals = run(options)
    except (DatasetError, MismatchError, pgsample.PgsampleError, psycopg.Error) as error:
        print(error, file=sys.stderr)
        return 3
    printing.print_goals(goals)
    return int(not all(goal.met for goal in goals))


if __name__ == "__main__":
    sys.exit(main())
