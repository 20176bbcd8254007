"""The planner's estimates for a group of dependent columns: today, and with a statistics object."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pgsample.diagnosis.columns.column_model import ModelledColumn
from pgsample.diagnosis.columns.prognosis import Prognosis
from pgsample.estimation.planner.combinations import GroupStatistics
from pgsample.estimation.planner.outcomes import Outcome, groups_outcome
from pgsample.estimation.planner.selectivity import PlannerStatistics
from pgsample.estimation.planner.weighing import Choices
from pgsample.estimation.verdict import factor_apart
from pgsample.postgres.catalog.tables import ROWS_PER_TARGET


class GroupPrognosis(Prognosis):
    """Here every ANALYZE is one that follows the creation of the object that the group lacks."""

    def __init__(self, column: ModelledColumn) -> None:
        super().__init__(column)
        assert column.dependence is not None
        assert column.coverage is not None
        self.dependence, self.coverage = column.dependence, column.coverage

    @cached_property
    def today(self) -> Outcome:
        return self.outcome([self.dependence.planner])

    def outcome(self, runs: Sequence[GroupStatistics]) -> Outcome:
        """Of runs of ANALYZE that differ only in their counts."""
        figures = self.dependence.figures
        groups = np.array([run.groups() for run in runs], float)
        found = groups_outcome(PlannerStatistics(runs[0].rows, groups), self._real)
        if figures.look_up_rows is None:
            return found
        expected = runs[0].look_up_rows()
        error = math.log(factor_apart(expected, figures.real_look_up_rows))
        return replace(found, by_value=error, combination_rows=expected)

    def after(
        self, target: int | None = None, override: float | None = None, sample_size: int = 0
    ) -> Outcome:
        dependence, usual = self.dependence, self.column.table.sample_size()
        size, planner = max(usual, sample_size, ROWS_PER_TARGET * (target or 0)), dependence.planner
        degrees = dependence.degrees if size == usual else dependence.degrees_at_high_target
        planner = replace(planner, degrees=degrees or planner.degrees)
        if dependence.figures.groups is None or len(planner.counted) < 2:
            return self.outcome([planner])
        counts = self._analyze_counts(size)
        return self.outcome([replace(planner, counts={planner.counted: n}) for n in counts])

    def choices(
        self,
        *,
        may_raise_target: bool,
        may_replace_override: bool = True,
        sample_size: int | None = None,
    ) -> Choices:
        """A group that was asked about is worth a higher target, if its count needs one."""
        counts_anew = self.dependence.figures.groups is not None
        return replace(
            super().choices(may_raise_target=counts_anew, sample_size=sample_size),
            today=self.today,
            fresh=self.today,
            creates_statistics=self.coverage.lacking is not None,
        )
