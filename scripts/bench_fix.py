"""Apply `fix` to real tables, and measure what the planner then expects for every value.

    uv run --group bench python -m scripts.bench_fix -d DSN [TABLE...]

The arms:
    analyze     plain ANALYZE; a column is faulty if its count is 2x off
    override    fix with remedy="override"
    target1000  statistics target 1000 on every column
    named       fix, with every column named
    indexed     fix, on a copy with every column indexed and none named
    best        each faulty column's best harmless target and override, given full knowledge

Errors are geometric means of q-errors. Each table gets its targets and overrides back. All that
does not depend on pgsample is kept in the schema bench_fix; drop it to start afresh.
Exits with 1 if `fix` misses a goal, and with 3 if the measurement fails.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import psycopg

import pgsample
from scripts.datasets import DATASETS, DatasetError
from scripts.estimates.analyzing import MismatchError
from scripts.estimates.arms import ARMS, Trial
from scripts.estimates.cache import SCHEMA, Cache, create_schema
from scripts.estimates.goals import JUDGED_ARMS, goals
from scripts.estimates.outcomes import TableResult
from scripts.estimates.printing import print_columns, print_goals, print_heading, print_summary
from scripts.estimates.tables import DEMO

# The remedies' rules were shaped on the first, and never on the second.
_TABLES = [
    *(DEMO, "lineitem", "orders", "partsupp", "part", "customer", "flights", "flights3m"),
    *("babynames", "unihan", "ipadic", "cities", "wordnet_senses", "gene_go"),
]
_HELD_OUT_TABLES = ["gene_pubmed", "movielens", "enamdict", "geoip"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"a dataset, or {DEMO}")
    parser.add_argument("-d", "--dsn", default="")
    parser.add_argument("--held-out", action="store_true", help="the held-out tables instead")
    parser.add_argument("--arms", default=",".join(ARMS), help="separated by commas")
    parser.add_argument("--runs", type=int, default=3, help="runs of ANALYZE to average")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, metavar="FILE", help="save every column's figures")
    options = parser.parse_args()
    known = [DEMO, *DATASETS]
    usual = _HELD_OUT_TABLES if options.held_out else _TABLES
    options.tables = list(dict.fromkeys(options.tables or usual))
    options.arms = options.arms.split(",")
    if not set(options.tables) <= set(known):
        parser.error(f"choose tables from {', '.join(known)}")
    if not set(options.arms) <= set(ARMS):
        parser.error(f"choose arms from {', '.join(ARMS)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def measure(options: argparse.Namespace) -> Iterator[TableResult]:
    for name in options.tables:
        with psycopg.connect(options.dsn, autocommit=True, prepare_threshold=None) as connection:
            # Two runs on one table would measure each other's settings.
            connection.execute("SELECT pg_advisory_lock(hashtext(%s))", [f"{SCHEMA}.{name}"])
            connection.execute("SET jit = off")
            create_schema(connection)
            trial = Trial(options.dsn, Cache(connection, name), options.runs, options.seed)
            yield trial.measure(options.arms)


def main() -> int:
    options = parse_options()
    tables = []
    print_heading()
    try:
        for table in measure(options):
            tables.append(table)
            print_columns(table)
            sys.stdout.flush()
    except (DatasetError, MismatchError, pgsample.PgsampleError, psycopg.Error) as error:
        print(error, file=sys.stderr)
        return 3
    print_summary(tables)
    judged = {arm: goals(tables, arm) for arm in JUDGED_ARMS if arm in options.arms}
    for arm, found in judged.items():
        print_goals(arm, found)
    if options.json:
        figures = {"seed": options.seed, "runs": options.runs, "goals": judged}
        options.json.write_text(json.dumps(figures | {"tables": list(map(asdict, tables))}))
    return int(any(goal.met is False for found in judged.values() for goal in found))


if __name__ == "__main__":
    sys.exit(main())
