"""The best figure for each column's real number of distinct values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pgsample.diagnosis.distinct.indexes_and_keys import sharpen
from pgsample.diagnosis.distinct.rounds import FinalRound, GoodEnough, InDoubt, read_in_rounds
from pgsample.diagnosis.samples.batches import in_batches
from pgsample.diagnosis.samples.page_draws import draw_rounds
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.distinct.counts import DistinctCount, bounded_count, known_count
from pgsample.estimation.distinct.page_estimate import PageEstimate, estimate_distinct, is_tight
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_plan import page_rounds
from pgsample.estimation.distinct.sketch import sketch_count
from pgsample.estimation.distinct.totals import estimate_total
from pgsample.postgres.catalog.constraints import Constraints, read_constraints
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.counts import count_distinct
from pgsample.postgres.heap.identity import has_identity
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.sketch import SKETCH_SIZE, smallest_hashes
from pgsample.postgres.heap.slices import pages_at
from pgsample.postgres.heap.storage import toast_pages_per_page

_MOST_CELLS = 24_000_000
_VALUES_OF_TYPE = {"bool": 2, "char": 2**8, "int2": 2**16}
_PAGES_MEASURED = 50
_SHARE_FOR_INDEXES = 0.25
_SMALLEST_BUDGET_FOR_INDEXES = 100


def real_counts(
    reader: Reader,
    columns: Sequence[Column],
    settings: Settings,
    good_enough: GoodEnough = lambda column, estimate: is_tight(estimate),
) -> dict[Column, DistinctCount]:
    """Each column's real count. A type with no equality has none, and is left out."""
    columns = [column for column in columns if column.type.has_equality]
    if not columns or not reader.table.pages:
        return dict.fromkeys(columns, known_count(0))
    if settings.truth == "estimate":
        found = page_estimates(reader, columns, settings, good_enough)
        return {outcome.column: count for outcome, count in found}
    hashed = [column for column in columns if settings.truth == "sketch" and has_identity(column)]
    counted = [column for column in columns if column not in hashed]
    at_most = reader.table.pages * reader.table.max_rows_per_page
    sketched = (
        sketch_count(hashes, SKETCH_SIZE, at_most)
        for hashes in smallest_hashes(reader, hashed, settings.seed)
    )
    counts = dict(zip(hashed, sketched, strict=True))
    if counted:
        counts |= zip(counted, map(known_count, count_distinct(reader, counted)), strict=True)
    return counts


def page_estimates(
    reader: Reader,
    columns: Sequence[Column],
    settings: Settings,
    good_enough: GoodEnough,
    *,
    with_constraints: bool = True,
    fewest_pages: int = 0,
    in_doubt: InDoubt = lambda column, sample: False,
    needs_no_index: GoodEnough = lambda column, estimate: False,
) -> Iterator[tuple[FinalRound, DistinctCount]]:
    """Each column's count, with the sample that it rests on, as soon as it is known.

    A count that is not good enough when the pages run out is sharpened, unless it `needs_no_index`.
    """
    for budget, group in _by_budget(reader, columns, settings.pages, settings.seed).items():
        known = dict.fromkeys(group, Constraints())
        if with_constraints:
            known = read_constraints(reader.snapshot, reader.table, group)
        rng = np.random.default_rng(settings.seed)
        yield from _estimates(
            reader, known, budget, rng, good_enough, in_doubt, needs_no_index, fewest_pages
        )


def _by_budget(
    reader: Reader, columns: Sequence[Column], budget: int, seed: int
) -> dict[int, list[Column]]:
    """The columns, by the pages to read for them.

    Out-of-line values count as the pages they fill: one page can point to 100 MB of them.
    """
    table = reader.table
    if budget < table.pages:
        budget = max(1, budget // table.fan_out)
    budgets = dict.fromkeys(columns, budget)
    if table.toast_pages > table.pages and table.pages + table.toast_pages > budget:
        first_round = next(page_rounds(table.pages, budget, np.random.default_rng(seed)))
        slices = pages_at(table.heaps, first_round[:: 1 + len(first_round) // _PAGES_MEASURED])
        stored = [c for c in columns if c.type.toastable and (c.number or c.members)]
        for batch in in_batches(stored, 1, _MOST_CELLS):
            for column, extra in zip(
                batch, toast_pages_per_page(reader, slices, batch), strict=True
            ):
                if extra > 1:
                    budgets[column] = max(1, int(budget / (1 + extra)))
    groups = defaultdict(list)
    for column, pages in budgets.items():
        groups[pages].append(column)
    return groups


def _estimates(
    reader: Reader,
    constraints: dict[Column, Constraints],
    budget: int,
    rng: np.random.Generator,
    good_enough: GoodEnough,
    in_doubt: InDoubt,
    needs_no_index: GoodEnough,
    fewest_pages: int,
) -> Iterator[tuple[FinalRound, DistinctCount]]:
    table, columns = reader.table, list(constraints)
    sharpenable = [
        c for c, known in constraints.items() if not known.unique and (known.btree or known.parent)
    ]
    allowance = 0
    if sharpenable and _SMALLEST_BUDGET_FOR_INDEXES <= budget < table.pages:
        allowance = int(_SHARE_FOR_INDEXES * budget)
    rounds = draw_rounds(reader, budget - allowance, rng, fewest_pages=fewest_pages)

    def estimator(column: Column, sample: PageSample) -> PageEstimate:
        if constraints[column].unique:
            return estimate_total(sample.total_pages, sample.pages, sample.counts)
        return estimate_distinct(sample)

    undecided = set(sharpenable)
    for batch in in_batches(columns, table.expected_rows(budget), _MOST_CELLS):
        for outcome in read_in_rounds(reader, batch, rounds, estimator, good_enough, in_doubt):
            column, found = outcome.column, outcome.estimate
            unread = table.pages - len(outcome.sample.pages)
            method = "unique" if constraints[column].unique else "pages"
            at_most = found.seen + unread * table.max_rows_per_page
            at_most = min(at_most, _VALUES_OF_TYPE.get(column.type.name, at_most))
            count = bounded_count(found, method if unread else "exact", at_most)
            is_settled = outcome.good_enough or needs_no_index(column, found)
            if allowance and column in undecided and not is_settled:
                share = allowance // len(undecided)
                count = sharpen(
                    reader, outcome, count, constraints[column], share, rng, good_enough
                )
                allowance -= share
            undecided.discard(column)
            yield outcome, count
