"""A diagnosis from one sample of pages: ANALYZE's figures are modelled from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pgsample import defaults
from pgsample.diagnosis.columns.column_report import ColumnReport, column_report
from pgsample.diagnosis.columns.judged_columns import JudgedColumn
from pgsample.diagnosis.distinct.real_counts import page_estimates, real_counts
from pgsample.diagnosis.distinct.rounds import GoodEnough
from pgsample.estimation.distinct.counts import DistinctCount
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sightings import find_sightings
from pgsample.estimation.forecast.population import Population, fit_population
from pgsample.estimation.forecast.prediction import Prediction, predict
from pgsample.estimation.verdict import factor_apart
from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.slices import pages_at
from pgsample.postgres.heap.storage import can_be_too_wide

_PAGES_FOR_WIDTHS = 64
_SEVERAL_PAGES = 3
_AGREEING_FACTOR = 1.25


@dataclass(frozen=True)
class ColumnSample:
    """Use it while its snapshot is open: the model is fitted, and may read, on first use."""

    reader: Reader
    subject: JudgedColumn
    sample: PageSample
    count: DistinctCount
    rows: float  # of the table, NULLs included
    seed: int

    @property
    def table(self) -> Table:
        return self.reader.table

    @property
    def planner_rows(self) -> float:
        return self.table.planner_rows or self.rows

    @property
    def stored(self) -> int | None:
        return self.subject.stored(self.planner_rows)

    @property
    def judged(self) -> float:
        stored = self.subject.judged(self.planner_rows)
        return self.two_stage.spread.median if stored is None else stored

    @property
    def override(self) -> float | None:
        return self.subject.column.override(self.table.inherited)

    def predict(self, sample_size: int, *, two_stage: bool = True) -> Prediction:
        return predict(
            self._population,
            sample_size,
            np.random.default_rng(self.seed),
            defaults.RUNS,
            two_stage=two_stage,
            uncompared=self._uncompared,
            group=bool(self.subject.column.members),
        )

    @cached_property
    def two_stage(self) -> Prediction:
        return self.predict(self.table.sample_size())

    @cached_property
    def uniform(self) -> Prediction:
        return self.predict(self.table.sample_size(), two_stage=False)

    @cached_property
    def report(self) -> ColumnReport:
        non_null = self._population.non_null_rows
        return column_report(
            self.subject,
            self.table,
            self.rows,
            self.count,
            two_stage=self.two_stage.spread,
            uniform=self.uniform.spread,
            all_null_share=self.two_stage.all_null_chance,
            null_frac=max(0.0, round(1 - non_null / self.rows, 9)) if self.rows else 0.0,
            wide_rows=self._uncompared * non_null,
            modelled=True,
        )

    @cached_property
    def agrees_with_sample(self) -> bool:
        """Each value seen is on several pages, and the judged figure is about their number.

        No sample rules out a few odd rows among such values, and no plan would suffer from them.
        """
        return (
            self.count.method == "pages"
            and min(self.judged, self.count.at_least) > 0
            and factor_apart(self.judged, self.count.at_least) <= _AGREEING_FACTOR
            and int(find_sightings(self.sample).pages_of_value.min()) >= _SEVERAL_PAGES
        )

    def as_if_stored(self, n_distinct: float) -> "ColumnSample":
        return replace(self, subject=replace(self.subject, n_distinct=n_distinct, what_if=False))

    @cached_property
    def _population(self) -> Population:
        return fit_population(self.sample, self.count.estimate, self.rows)

    @cached_property
    def _uncompared(self) -> float:
        column = self.subject.column
        filled = self.sample.pages[self.sample.counts > 0]
        if column.type.assumed_unique or not can_be_too_wide(column) or not len(filled):
            return float(column.type.assumed_unique)
        pages = pages_at(self.table.heaps, filled[:: -(-len(filled) // _PAGES_FOR_WIDTHS)])
        _, [codes] = read_codes(self.reader, "Measuring values", pages, [column], as_analyze=True)
        assert codes.wide is not None
        return int(codes.wide.sum()) / max(1, int((~codes.null).sum()))


def survey(
    reader: Reader,
    subjects: Sequence[JudgedColumn],
    truth: defaults.Truth,
    pages: int,
    seed: int,
    good_enough: GoodEnough,
    *,
    with_constraints: bool = True,
    fewest_pages: int = 0,
) -> Iterator[ColumnSample]:
    """In no set order. A table without rows, or a type without equality, yields nothing."""
    countable = {s.column: s for s in subjects if s.column.type.has_equality}
    if not countable or not reader.table.pages:
        return
    columns = list(countable)
    known = {} if truth == "estimate" else real_counts(reader, columns, truth, pages, seed)
    for outcome, count in page_estimates(
        reader,
        columns,
        pages,
        seed,
        good_enough,
        with_constraints=with_constraints,
        fewest_pages=fewest_pages,
    ):
        column, sample = outcome.column, outcome.sample
        rows = outcome.rows / sample.share
        if not rows and sample.share == 1:
            return
        yield ColumnSample(reader, countable[column], sample, known.get(column, count), rows, seed)
