"""Try `fix` on whole tables, and set each corrected figure beside count(DISTINCT).

    uv run python -m scripts.check_fix -d DSN TABLE...

The fixes are rolled back.
"""

import argparse

import pgsample
from pgsample.diagnosis.fixes.remedies import CLOSE_FACTOR
from pgsample.estimation.verdict import factor_apart


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("-d", "--dsn", default="")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    errors, declined = [], 0
    for table in options.tables:
        fix = pgsample.fix(options.dsn, table, trial=True, seed=options.seed)
        for found in fix.corrections:
            name = found.table if found.inherited else f"ONLY {found.table}"
            members = found.diagnosis.members
            what = {"groups": [members]} if members else {"columns": [found.column]}
            [exact] = pgsample.distinct(options.dsn, name, truth="exact", **what).columns
            was, now = (
                factor_apart(figure or 0, exact.distinct.estimate)
                for figure in (found.diagnosis.judged, found.after)
            )
            errors.append(now)
            print(f"{found.table + '.' + found.column:40}{found.remedy:10}{was:8.1f}x{now:7.2f}x")
        for left in fix.declined:
            declined += 1
            print(f"{left.table + '.' + left.column:40}declined: {left.reason}")
    close = sum(error <= CLOSE_FACTOR for error in errors)
    print(
        f"{close} of {len(errors)} corrected counts are within {CLOSE_FACTOR}x; "
        f"the worst is {max(errors, default=1):.2f}x off; {declined} declined"
    )


if __name__ == "__main__":
    main()
