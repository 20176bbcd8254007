"""Set forecast's medians beside those of the server's ANALYZE, at every target.

    uv run python -m scripts.check_forecast -d DSN TABLE [-c COLUMN] [--pages 30000 3000]

The native runs are rolled back. High targets are slow and steady, so they get fewer runs.
"""

import argparse
import statistics
from collections import defaultdict

import psycopg
from psycopg.sql import SQL, Identifier

import pgsample
from pgsample.diagnosis.columns.targets import TARGETS
from scripts.measuring import native_counts

COLUMNS = """
SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
"""


def native_medians(
    dsn: str, table: str, columns: list[str], effort: int
) -> dict[tuple[str, int], float]:
    counts = defaultdict(list)
    with psycopg.connect(dsn, autocommit=True) as server, server.transaction(force_rollback=True):
        for (name,) in server.execute(COLUMNS, [table]).fetchall():
            change = SQL(f"ALTER TABLE {table} ALTER {{}} SET STATISTICS {{}}")
            server.execute(change.format(Identifier(name), -1 if name in columns else 0))
        for target in TARGETS:
            for _ in range(min(effort // target, effort // 60) | 1):
                for name, count in native_counts(server, table, target).items():
                    counts[name, target].append(count)
    return {key: statistics.median(runs) for key, runs in counts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("-d", "--dsn", default="")
    parser.add_argument("-c", "--column", action="append")
    parser.add_argument("--pages", type=int, nargs="+", default=[30_000, 3000])
    parser.add_argument("--effort", type=int, default=2000, help="about runs times target")
    options = parser.parse_args()
    forecasts = [
        pgsample.forecast(options.dsn, options.table, columns=options.column, pages=pages, seed=1)
        for pages in options.pages
    ]
    names = [column.name for column in forecasts[0].columns]
    native = native_medians(options.dsn, options.table, names, options.effort)
    shares = (f"{f.pages_read / f.pages:.0%} of the pages" for f in forecasts)
    print(f"{'worst gap, from':18}" + "".join(f"{share:>24}" for share in shares))
    for columns in zip(*(forecast.columns for forecast in forecasts), strict=True):
        line = f"{columns[0].name:18}"
        for column in columns:
            pairs = ((at, native.get((column.name, at.target))) for at in column.targets)
            gap, target = max(
                (abs(at.estimate.median - real) / max(real, 1), at.target)
                for at, real in pairs
                if real is not None
            )
            line += f"{gap:.0%} at target {target:<5}".rjust(24)
        print(line)


if __name__ == "__main__":
    main()
