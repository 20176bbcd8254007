"""Time every command through the API and the CLI, with peak memory, on tables of many shapes.

    uv run python -m scripts.bench_commands [-d DSN] [--tables NAME ...] [--commands NAME ...]

Without -d it starts a scratch server. It loads sql/corners.sql (2.5 GB) if that is missing.
"""

import argparse
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import psycopg

import pgsample
from pgsample.postgres.scratch.server import scratch_server
from scripts.measuring import exists, machine, run_command, run_sql_file, seconds, warm

TABLES = ["small", "medium", "large", "wide", "documents", "bloated", "parted", "splintered"]
# The library call, and the command line up to the table's name.
COMMANDS: dict[str, tuple[Callable[[str, str], object], str]] = {
    "report": (pgsample.report, "report"),
    "distinct": (pgsample.distinct, "distinct"),
    "sketch": (partial(pgsample.distinct, truth="sketch"), "distinct --truth sketch"),
    "analyze": (pgsample.analyze, "analyze"),
    "compare": (pgsample.compare, "compare"),
    "scan": (pgsample.scan, "scan"),
    "forecast": (pgsample.forecast, "forecast"),
    "fix": (pgsample.fix, "fix"),
    "sample": (partial(pgsample.sample_table, k=1000), "sample -n 1000 --table"),
    "bounds": (
        partial(pgsample.bounds, column="key", partitions=16),
        "bounds -c key --partitions 16",
    ),
}


def time_tables(dsn: str, tables: list[str], commands: list[str]) -> None:
    with psycopg.connect(dsn, autocommit=True) as connection:
        if not exists(connection, "splintered"):
            run_sql_file(connection, "corners.sql")
        print(f"{machine(connection)}. Each cell: API seconds / CLI seconds / CLI megabytes.")
        print(f"{'':11}" + "".join(f"{name:>17}" for name in tables))
        for name in commands:
            call, arguments = COMMANDS[name]
            call(dsn, "small")  # imports and compiled code are loaded once
            print(f"{name:11}", end="")
            for table in tables:
                warm(connection, table)
                in_process = seconds(partial(call, dsn, table))
                whole, megabytes = run_command([*arguments.split(), table, "-d", dsn])
                print(f"{f'{in_process:.2f}/{whole:.2f}/{megabytes:.0f}':>17}", end="", flush=True)
            print()


def time_the_rest() -> None:
    with tempfile.TemporaryDirectory() as folder:
        commands: dict[str, list[object]] = {name: [name] for name in ("--help", "demo", "audit")}
        for lines in (1000, 10_000_000):
            path = Path(folder) / f"{lines}.txt"
            path.write_bytes(b"a line of an ordinary length, such as a log has\n" * lines)
            commands[f"sample, {lines:,} lines"] = ["sample", "-n", 100, path]
        for name, arguments in commands.items():
            print("{:28}{:6.2f} s{:6.0f} MB".format(name, *run_command(arguments)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-d", "--dsn")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS)
    options = parser.parse_args()
    with nullcontext(options.dsn) if options.dsn else scratch_server() as dsn:
        time_tables(dsn, options.tables, options.commands or list(COMMANDS))
    if not options.commands:
        time_the_rest()


if __name__ == "__main__":
    main()
