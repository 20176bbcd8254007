"""The planner's row estimates for one column; mirrors selfuncs.c.

Each figure of the statistics may also be an array, with an entry for each run of ANALYZE.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pgsample.arrays import Reals
from pgsample.estimation.analyze.n_distinct import as_count

DEFAULT_COUNT = 200


@dataclass(frozen=True)
class PlannerStatistics:
    """What the planner takes from a row of pg_stats. The defaults are those of having none."""

    rows: float
    count: float | Reals = 0  # n_distinct as a count; 0 is unknown
    null_frac: float | Reals = 0.0
    listed: float | Reals = 0  # the length of most_common_vals
    unlisted_share: float | Reals = 1.0  # of the rows, those that are neither NULL nor listed
    least_frequency: float | Reals = 1.0
    greatest_frequency: float | Reals = 1.0

    @classmethod
    def stored(
        cls, rows: float, n_distinct: float, null_frac: float, frequencies: Sequence[float]
    ) -> Self:
        unlisted = max(1 - null_frac - sum(frequencies), 0)
        least, greatest = min(frequencies, default=1), max(frequencies, default=1)
        count = as_count(n_distinct, rows)
        return cls(rows, count, null_frac, len(frequencies), unlisted, least, greatest)

    def _distinct(self) -> Reals:
        """Mirrors get_variable_numdistinct."""
        count = np.atleast_1d(self.count)
        return whole_rows(np.where(count > 0, count, min(self.rows, DEFAULT_COUNT)))

    def groups(self) -> Reals:
        """For GROUP BY the column, with no filter."""
        return whole_rows(np.minimum(self._distinct(), self.rows))

    def unlisted_rows(self) -> Reals:
        """For `c = constant`, where the list lacks the constant; mirrors var_eq_const."""
        share = self.unlisted_share / np.maximum(self._distinct() - self.listed, 1)
        return whole_rows(self.rows * np.minimum(share, self.least_frequency))

    def parameter_share(self) -> Reals:
        """Of the rows, for `c = $1` or a subquery; mirrors var_eq_non_const."""
        return np.minimum((1 - self.null_frac) / self._distinct(), self.greatest_frequency)

    def parameter_rows(self) -> Reals:
        return whole_rows(self.rows * self.parameter_share())


def whole_rows(rows: float | Reals) -> Reals:
    """Mirrors clamp_row_est."""
    return np.asarray(np.maximum(np.rint(rows), 1), float)
