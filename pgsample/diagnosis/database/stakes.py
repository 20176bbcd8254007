"""How much of a statement's time a faulty figure may account for."""

import math
from dataclasses import dataclass

from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.judged_columns import JudgedColumn
from pgsample.workload.statements import Statement
from pgsample.workload.uses import Usage, Use


@dataclass(frozen=True, eq=False)
class WeighedStatement:
    """A statement's total seconds or, if the user gave it, its cost."""

    label: str
    weight: float
    usage: Usage
    given: Statement | None = None


def stake_in(
    statement: WeighedStatement, use: Use, column: JudgedColumn, report: ColumnReport
) -> float:
    error = report.impact.severity if report.impact else report.error or 1
    return 0.0 if use.kind == "range" else statement.weight * (1 - 1 / math.sqrt(max(error, 1)))
