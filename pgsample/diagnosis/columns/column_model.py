"""A column's model, from which ANALYZE's figures follow without drawing its samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgsample import defaults
from pgsample.diagnosis.columns.column_report import ColumnReport, column_report
from pgsample.diagnosis.columns.column_sample import CountedColumn
from pgsample.estimation.distinct.layout import Layout, layout_of
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.forecast.population import Population, fit_population
from pgsample.estimation.forecast.prediction import predict
from pgsample.estimation.runs import Runs, SamplerRuns
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.slices import pages_at
from pgsample.postgres.heap.storage import can_be_too_wide

_PAGES_FOR_WIDTHS = 64


@dataclass(frozen=True, kw_only=True)
class ModelledColumn(CountedColumn):
    """A column, its real count, and a model of its values. It holds no sample and no connection."""

    population: Population
    uncompared: float  # the share of its values that ANALYZE takes to be unique without looking
    seed: int
    layout: Layout | None  # if it was asked for

    def predict(self, sample_size: int, *, two_stage: bool = True) -> Runs:
        return predict(
            self.population,
            sample_size,
            np.random.default_rng(self.seed),
            defaults.RUNS,
            two_stage=two_stage,
            uncompared=self.uncompared,
            group=bool(self.column.members),
        )

    @cached_property
    def runs(self) -> SamplerRuns:
        size = self.table.sample_size()
        filled = self.population.non_null_rows / self.rows if self.rows else 1.0
        return SamplerRuns(
            two_stage=self.predict(size),
            uniform=self.predict(size, two_stage=False),
            null_share=max(0.0, round(1 - filled, 9)),
            wide_share=self.uncompared * filled,
        )

    def report(self, n_distinct: float | None) -> ColumnReport:
        """The diagnosis if `n_distinct` were stored; for None, that of the next ANALYZE."""
        return column_report(self, self.rows, self.count, self.runs, n_distinct)


def model_column(
    reader: Reader, counted: CountedColumn, sample: PageSample, seed: int, *, with_layout: bool
) -> ModelledColumn:
    return ModelledColumn(
        **vars(counted),
        population=fit_population(sample, counted.count.estimate, counted.rows),
        uncompared=_uncompared_share(reader, counted.column, sample),
        seed=seed,
        layout=layout_of(sample) if with_layout else None,
    )


def judged_count(column: CountedColumn, n_distinct: float | None) -> float:
    """`n_distinct` as a count; for None, the median of ANALYZE's runs, which takes a model."""
    figure = column.as_count(n_distinct, column.rows)
    if figure is not None:
        return figure
    assert isinstance(column, ModelledColumn)
    return column.runs.two_stage.spread.median


def fault_in(column: CountedColumn, n_distinct: float | None) -> ColumnReport | None:
    """The diagnosis of `n_distinct`, unless it is healthy.

    Only a figure that is plainly right can be judged without a model.
    """
    if column.is_plainly_right(n_distinct):
        return None
    assert isinstance(column, ModelledColumn)
    report = column.report(n_distinct)
    return None if report.status == "healthy" else report


def _uncompared_share(reader: Reader, column: Column, sample: PageSample) -> float:
    filled = sample.pages[sample.counts > 0]
    if column.type.assumed_unique or not can_be_too_wide(column) or not len(filled):
        return float(column.type.assumed_unique)
    pages = pages_at(reader.table.heaps, filled[:: -(-len(filled) // _PAGES_FOR_WIDTHS)])
    _, [codes] = read_codes(reader, "Measuring values", pages, [column], as_analyze=True)
    assert codes.wide is not None
    return int(codes.wide.sum()) / max(1, int((~codes.null).sum()))
