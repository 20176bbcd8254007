"""Read a table's columns, and keep of each what its diagnosis needs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from pgsample.diagnosis.columns.column_model import LookUps, ModelledColumn
from pgsample.diagnosis.columns.column_sample import CountedColumn, sample_columns
from pgsample.diagnosis.columns.dependence import is_cleared, measure_dependence
from pgsample.diagnosis.columns.judged_columns import JudgedColumn
from pgsample.diagnosis.columns.value_watch import ValueWatch
from pgsample.diagnosis.distinct.rounds import GoodEnough
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.distinct.counts import DistinctCount
from pgsample.estimation.distinct.page_estimate import PageEstimate
from pgsample.estimation.distinct.page_map import page_map
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.forecast.mixture import fit_mixture
from pgsample.estimation.forecast.population import fit_population
from pgsample.estimation.planner.value_classes import value_classes
from pgsample.estimation.verdict import judge_group
from pgsample.postgres.catalog.autovacuum import read_autoanalyze
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.slices import pages_at
from pgsample.postgres.heap.storage import can_be_too_wide

_PAGES_FOR_WIDTHS = 64


def examine_columns(
    reader: Reader,
    columns: Sequence[JudgedColumn],
    settings: Settings,
    good_enough: GoodEnough = lambda column, estimate: False,
    *,
    model_all: bool = False,
    with_page_map: bool = False,
    with_constraints: bool = True,
    fewest_pages: int = 0,
    revise: Callable[[Column, DistinctCount], DistinctCount] = lambda column, count: count,
) -> Iterator[CountedColumn]:
    """Count each column, and model it unless it is plainly right.

    `revise` may sharpen a count by what other reads have shown.
    """
    watch = ValueWatch(reader, columns)
    autoanalyze = cache(partial(read_autoanalyze, reader.snapshot, reader.table))
    judged = {each.column: each for each in columns}

    def is_settled(column: Column, estimate: PageEstimate) -> bool:
        is_clear = not model_all and is_cleared(judged[column], estimate.low)
        return is_clear or good_enough(column, estimate)

    for counted, sample in sample_columns(
        reader,
        columns,
        settings,
        is_settled,
        with_constraints=with_constraints,
        fewest_pages=fewest_pages,
        in_doubt=watch.in_doubt,
    ):
        column = counted.column
        count, single = revise(column, counted.count), watch.faulty_values(column, sample)
        counted = replace(counted, count=count, values_in_doubt=watch.in_doubt(column, sample))
        dependence = measure_dependence(reader, counted, sample, settings)
        status = judge_group(dependence.figures).status if dependence else "healthy"
        if status == "uncertain":
            counted = replace(counted, values_in_doubt=True)
        figures = [counted.n_distinct, *([counted.override] if counted.override else [])]
        is_right = all(map(counted.is_plainly_right, figures)) and not len(single)
        if is_right and status == "healthy" and not model_all:
            yield counted
            continue
        mixture, look_ups = fit_mixture(sample, count.estimate), None
        if counted.has_look_ups:
            classes = value_classes(mixture).with_single(
                single.identities, single.rows, single.pages
            )
            look_ups = LookUps(classes, watch.listed(counted), len(single))
        yield ModelledColumn(
            **vars(counted),
            population=fit_population(sample, mixture, counted.rows),
            look_ups=look_ups,
            uncompared=_uncompared_share(reader, column, sample),
            autoanalyze=None if is_right else autoanalyze(),
            seed=settings.seed,
            page_map=page_map(sample) if with_page_map else (),
            dependence=dependence,
        )


def _uncompared_share(reader: Reader, column: Column, sample: PageSample) -> float:
    filled = sample.pages[sample.counts > 0]
    if column.type.assumed_unique or not can_be_too_wide(column) or not len(filled):
        return float(column.type.assumed_unique)
    pages = pages_at(reader.table.heaps, filled[:: -(-len(filled) // _PAGES_FOR_WIDTHS)])
    _, [codes] = read_codes(reader, "Measuring values", pages, [column], as_analyze=True)
    assert codes.wide is not None
    return int(codes.wide.sum()) / max(1, int((~codes.null).sum()))
