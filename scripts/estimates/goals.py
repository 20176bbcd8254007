"""What `fix` must achieve."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scripts.estimates.errors import Errors, mean_errors
from scripts.estimates.outcomes import TableResult
from scripts.estimates.tables import DEMO

JUDGED_ARMS = ("named", "indexed")

_HARM_BY_ROW = 1.25
_HARM_UNDER = 0.03
_LEAST_SHARE_OF_GAIN = 0.85
_CLOSE_FACTOR = 1.2
# Only their layout misleads ANALYZE, so the real count is their whole cure.
_CLUSTERED_KEYS = {"lineitem": "l_orderkey", DEMO: "customer_id"}


class Goal(NamedTuple):
    met: bool | None  # None if this run cannot tell
    finding: str


def is_harmed(table: TableResult, arm: str, column: str) -> bool:
    after = table.arms[arm].columns[column].errors
    return after.harms(table.before(column).errors, _HARM_BY_ROW, _HARM_UNDER)


def faulty_errors(tables: Sequence[TableResult], arm: str) -> list[Errors]:
    return [table.arms[arm].columns[column].errors for table in tables for column in table.faulty]


def goals(tables: Sequence[TableResult], arm: str) -> list[Goal]:
    return [
        _no_harm(tables, arm),
        _share_of_gain(tables, arm),
        *_beats_target_1000(tables, arm),
        *_real_counts(tables, arm),
    ]


def _no_harm(tables: Sequence[TableResult], arm: str) -> Goal:
    by_row, under, harmed = {}, {}, []
    for table in tables:
        for column, after in table.arms[arm].columns.items():
            name, before = f"{table.name}.{column}", table.before(column).errors
            by_row[name] = math.expm1(after.errors.by_row - before.by_row)
            under[name] = 100 * (after.errors.under - before.under)
            if is_harmed(table, arm, column):
                harmed.append(name)
    worst_row, worst_under = max(by_row, key=by_row.__getitem__), max(under, key=under.__getitem__)
    return Goal(
        not harmed,
        f"{len(harmed)} of {len(by_row)} columns harmed; worst by row {by_row[worst_row]:+.0%} "
        f"({worst_row}), worst underestimates {under[worst_under]:+.1f} points ({worst_under})",
    )


def _share_of_gain(tables: Sequence[TableResult], arm: str) -> Goal:
    if "best" not in tables[0].arms:
        return Goal(None, "the share of the gain needs the arm best")
    before, after, best = (
        sum(errors.total for errors in faulty_errors(tables, each))
        for each in ("analyze", arm, "best")
    )
    if best >= before:
        return Goal(None, "there is nothing to gain")
    share = (before - after) / (before - best)
    return Goal(
        share >= _LEAST_SHARE_OF_GAIN,
        f"{share:.1%} of the best pair's gain on faulty columns; "
        f"the goal is {_LEAST_SHARE_OF_GAIN:.0%}",
    )


def _beats_target_1000(tables: Sequence[TableResult], arm: str) -> Iterator[Goal]:
    if "target1000" not in tables[0].arms or not faulty_errors(tables, arm):
        yield Goal(None, "beating target 1000 needs the arm target1000 and a faulty column")
        return
    ours, theirs = (mean_errors(faulty_errors(tables, each)) for each in (arm, "target1000"))
    for name, mine, other in (
        ("groups", ours.groups, theirs.groups),
        ("by value", ours.by_value, theirs.by_value),
    ):
        yield Goal(
            mine < other,
            f"{name} on faulty columns: {math.exp(mine):.2f}, "
            f"against {math.exp(other):.2f} at target 1000",
        )


def _real_counts(tables: Sequence[TableResult], arm: str) -> Iterator[Goal]:
    for table in tables:
        if column := _CLUSTERED_KEYS.get(table.name):
            before, after = table.before(column), table.arms[arm].columns[column]
            yield Goal(
                after.errors.groups <= math.log(_CLOSE_FACTOR) and after.target <= before.target,
                f"{table.name}.{column}: stored {after.count:,}, really "
                f"{table.real_counts[column]:,}; target {before.target} to {after.target}",
            )
