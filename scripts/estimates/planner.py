"""What the planner expects from a column's statistics, as in selfuncs.c."""

from dataclasses import dataclass

_DEFAULT_DISTINCT = 200


@dataclass(frozen=True)
class Statistics:
    """What one ANALYZE stored for a column, with the true rows of each most common value."""

    tuples: float
    unique: bool
    null_frac: float
    n_distinct: float
    frequencies: list[float]
    true_counts: list[int]

    @property
    def groups(self) -> int:
        return min(self._distinct, _clamp(self.tuples))

    @property
    def listed_rows(self) -> list[int]:
        return [1 if self.unique else _clamp(f * self.tuples) for f in self.frequencies]

    @property
    def unlisted_rows(self) -> int:
        if self.unique:
            return 1
        rest = max(0.0, 1 - sum(self.frequencies) - self.null_frac)
        share = rest / max(1, self._distinct - len(self.frequencies))
        return _clamp(min([share, *self.frequencies[-1:]]) * self.tuples)

    @property
    def _distinct(self) -> int:
        n_distinct = self.null_frac - 1 if self.unique else self.n_distinct
        if n_distinct == 0:
            return _clamp(min(self.tuples, _DEFAULT_DISTINCT))
        return _clamp(n_distinct if n_distinct > 0 else -n_distinct * self.tuples)


def _clamp(rows: float) -> int:
    """clamp_row_est: whole rows, and at least one."""
    return max(1, round(rows))
