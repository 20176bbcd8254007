"""The benchmark's figures as text."""

import math
from collections.abc import Sequence

from scripts.estimates.errors import Errors, mean_errors
from scripts.estimates.goals import JUDGED_ARMS, Goal, faulty_errors, is_harmed
from scripts.estimates.outcomes import TableResult

_FIX_ARMS = ("override", *JUDGED_ARMS)
_FIGURES = f"{'groups':>8}{'by row':>8}{'by value':>10}{'10x under':>11}"


def print_heading() -> None:
    print(f"  {'arm':12}{'remedy':18}{'target':>6}{'override':>12}{'count':>12}{_FIGURES}")


def print_columns(table: TableResult) -> None:
    """The columns that are faulty, or that `fix` changed or harmed."""
    for column, real in table.real_counts.items():
        is_faulty = column in table.faulty
        touched = any(_touched(table, arm, column) for arm in _FIX_ARMS if arm in table.arms)
        if not (is_faulty or touched):
            continue
        print(f"{table.name}.{column}: {real:,} values{', faulty' if is_faulty else ''}")
        for arm, outcome in table.arms.items():
            if found := outcome.columns.get(column):
                override = "-" if found.override is None else f"{found.override:.7g}"
                print(
                    f"  {arm:12}{found.remedy:18}{found.target:6}{override:>12}{found.count:12,}"
                    f"{_figures(found.errors)}{'  HARMED' if is_harmed(table, arm, column) else ''}"
                )


def print_summary(tables: Sequence[TableResult]) -> None:
    arms = list(tables[0].arms)
    _print_means("faulty", {arm: faulty_errors(tables, arm) for arm in arms})
    _print_means(
        "in all",
        {
            arm: [found.errors for table in tables for found in table.arms[arm].columns.values()]
            for arm in arms
            if arm != "best"
        },
    )
    print(f"\n{'Pages a later ANALYZE reads':28}" + "".join(f"{arm:>12}" for arm in arms))
    pages = {table.name: [table.arms[arm].pages for arm in arms] for table in tables}
    _print_with_total(pages, ",")
    if timed := [arm for arm in arms if arm in _FIX_ARMS]:
        print(f"\n{'Seconds that fix took':28}" + "".join(f"{arm:>12}" for arm in timed))
        seconds = {t.name: [t.arms[arm].seconds or 0 for arm in timed] for t in tables}
        _print_with_total(seconds, ".1f")
    for arm in timed:
        raised = [
            f"{table.name}.{column} {found.target}"
            for table in tables
            for column, found in table.arms[arm].columns.items()
            if found.target > table.before(column).target
        ]
        print(f"\nTargets raised, {arm}: {', '.join(raised) or 'none'}")


def print_goals(arm: str, goals: Sequence[Goal]) -> None:
    print(f"\nfix, {arm}")
    labels = {True: "met", False: "MISSED", None: "not judged"}
    for goal in goals:
        print(f"  {labels[goal.met]:12}{goal.finding}")


def _touched(table: TableResult, arm: str, column: str) -> bool:
    before, after = table.before(column), table.arms[arm].columns[column]
    changed = (after.target, after.override) != (before.target, before.override)
    return changed or after.remedy != before.remedy or is_harmed(table, arm, column)


def _print_means(kind: str, errors: dict[str, list[Errors]]) -> None:
    if columns := len(errors["analyze"]):
        print(f"\n{f'Mean q-errors, {columns} {kind}':28}{_FIGURES}{'at worst':>10}")
        for arm, each in errors.items():
            print(f"  {arm:26}{_figures(mean_errors(each))}{max(e.under for e in each):10.1%}")


def _print_with_total(rows: dict[str, list[float]], style: str) -> None:
    total = [sum(cells) for cells in zip(*rows.values(), strict=True)]
    for name, cells in (rows | {"total": total}).items():
        print(f"  {name:26}" + "".join(f"{cell:12{style}}" for cell in cells))


def _figures(errors: Errors) -> str:
    groups, by_row, by_value = map(math.exp, errors[:3])
    return f"{groups:8.2f}{by_row:8.2f}{by_value:10.2f}{errors.under:11.1%}"
