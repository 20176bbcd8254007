"""ANALYZE's distinct count over many runs, whether their samples were drawn or modelled."""

from dataclasses import dataclass

from pgsample.estimation.spread import Spread


@dataclass(frozen=True)
class Runs:
    """What ANALYZE's formula gives for one column, sampler and sample size."""

    counts: tuple[int, ...]  # one for each run
    spread: Spread
    all_null_chance: float = 0.0
    missed_value_chance: float | None = None  # that a sample lacks a value; only a model tells


NO_RUNS = Runs((), Spread(0, 0, 0))


@dataclass(frozen=True)
class SamplerRuns:
    """Runs of ANALYZE's own sampler and of a uniform one, at the table's sample size.

    The defaults are those of a type with no equality, for which ANALYZE counts nothing.
    """

    two_stage: Runs = NO_RUNS
    uniform: Runs = NO_RUNS
    null_share: float = 0.0
    wide_share: float = 0.0  # of all rows, those whose value is too wide for ANALYZE to compare
