"""What each arm did to a table and its columns."""

import math
from dataclasses import dataclass, field

from scripts.estimates.errors import Errors

_FAULTY_FACTOR = 2


@dataclass(frozen=True)
class ColumnOutcome:
    remedy: str
    target: int
    override: float | None
    count: int  # the groups that the planner expects: the geometric mean of the runs
    errors: Errors


@dataclass(frozen=True)
class Outcome:
    columns: dict[str, ColumnOutcome]
    pages: int  # that a later ANALYZE reads
    seconds: float | None = None  # that `fix` took


@dataclass(frozen=True)
class TableResult:
    name: str
    real_counts: dict[str, int]
    arms: dict[str, Outcome] = field(default_factory=dict)

    def before(self, column: str) -> ColumnOutcome:
        return self.arms["analyze"].columns[column]

    @property
    def faulty(self) -> list[str]:
        limit = math.log(_FAULTY_FACTOR)
        return [c for c in self.real_counts if self.before(c).errors.groups >= limit]
