"""What pgsample costs a busy server: pgbench's throughput.

    uv run python -m scripts.bench_impact [--seconds 8] [--rounds 3]

It starts a scratch server with 128 MB of shared_buffers, and loads 2 GB.
"""

import argparse
import re
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import psycopg

import pgsample
from pgsample.postgres.scratch.binaries import find_binaries
from pgsample.postgres.scratch.server import scratch_server
from scripts.measuring import machine, warm

SCALE = 30
EVENTS = """
CREATE TABLE events AS
SELECT n AS id, n / 12 AS key, floor(1e6 ^ random())::int AS account,
       md5((n % 50000)::text) AS path, repeat('.', 60) AS note
FROM generate_series(1, 10000000) AS n
"""


def throughput(pgbench: Path, dsn: str, seconds: int, beside: Callable[[], object] | None) -> float:
    """Transactions a second, with `beside` running again and again for as long."""
    command = [pgbench, "-n", "-c", "4", "-T", str(seconds), dsn]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while beside and process.poll() is None:
            beside()
        [figure] = re.findall(r"tps = ([\d.]+)", process.communicate()[0])
    return float(figure)


def compare_throughput(
    connection: psycopg.Connection[Any], pgbench: Path, dsn: str, seconds: int, rounds: int
) -> None:
    neighbours = {
        "nothing": None,
        "ANALYZE": partial(connection.execute, "ANALYZE events, pgbench_accounts"),
        "scan": partial(pgsample.scan, dsn, ["events", "pgbench_accounts"]),
    }
    figures: dict[str, list[float]] = {name: [] for name in neighbours}
    for _ in range(rounds):
        for name, beside in neighbours.items():
            warm(connection, "events, (SELECT count(*) FROM pgbench_accounts) AS accounts")
            figures[name].append(throughput(pgbench, dsn, seconds, beside))
    alone = statistics.median(figures["nothing"])
    for name, runs in figures.items():
        median = statistics.median(runs)
        spread = f"({min(runs):,.0f} to {max(runs):,.0f})"
        print(f"pgbench beside {name:8}{median:8,.0f} tps {spread:20}{median / alone - 1:+5.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pgbench = find_binaries() / "pgbench"
    with scratch_server() as dsn, psycopg.connect(dsn, autocommit=True) as connection:
        subprocess.run(
            [pgbench, "-i", "-q", "-s", str(SCALE), dsn], check=True, capture_output=True
        )
        connection.execute(EVENTS)
        connection.execute("VACUUM ANALYZE events")
        print(machine(connection))
        compare_throughput(connection, pgbench, dsn, options.seconds, options.rounds)


if __name__ == "__main__":
    main()
