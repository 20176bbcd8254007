"""Time `scan` on 5,000 small tables that were never analyzed.

createdb many && psql -d many -f sql/many_tables.sql
uv run python -m scripts.bench_many_tables -d many
"""

import argparse

import pgsample
from scripts.measuring import median_seconds, run_command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-d", "--dsn", default="many")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    scans = []
    in_process = median_seconds(
        lambda seed: scans.append(pgsample.scan(options.dsn, seed=seed)), options.repeats
    )
    for scan in scans:
        print(
            f"{len(scan.never_analyzed):,} of {len(scan.tables):,} tables never analyzed, "
            f"{len(scan.findings):,} findings, {len(scan.not_checked)} not checked"
        )
    print(f"scan, Python  {in_process:6.2f} s")
    print("scan, command {:6.2f} s, {:.0f} MB".format(*run_command(["scan", "-d", options.dsn])))


if __name__ == "__main__":
    main()
