"""The best figure for each column's real number of distinct values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pgsample.diagnosis.distinct.indexes_and_keys import can_hop, sharpen
from pgsample.diagnosis.distinct.rounds import FinalRound, GoodEnough, Stopping, read_in_rounds
from pgsample.diagnosis.distinct.spending import PageSpending
from pgsample.diagnosis.samples.batches import in_batches
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.distinct.counts import DistinctCount, bounded_count, known_count
from pgsample.estimation.distinct.page_estimate import PageEstimate, is_tight
from pgsample.estimation.distinct.page_plan import page_rounds
from pgsample.estimation.distinct.sketch import sketch_count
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
        found = page_estimates(reader, columns, settings, Stopping(good_enough))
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
    stopping: Stopping,
    *,
    with_constraints: bool = True,
) -> Iterator[tuple[FinalRound, DistinctCount]]:
    """Each column's count, with the sample that it rests on, as soon as it is known."""
    for budget, group in _by_budget(reader, columns, settings.pages, settings.seed).items():
        known = dict.fromkeys(group, Constraints())
        if with_constraints:
            known = read_constraints(reader.snapshot, reader.table, group)
        yield from _estimates(reader, known, budget, np.random.default_rng(settings.seed), stopping)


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
    stopping: Stopping,
) -> Iterator[tuple[FinalRound, DistinctCount]]:
    table, columns = reader.table, list(constraints)
    unique = {column for column, known in constraints.items() if known.unique}
    undecided = {c for c, known in constraints.items() if known.btree or known.parent} - unique
    allowance = 0
    if undecided and _SMALLEST_BUDGET_FOR_INDEXES <= budget < table.pages:
        allowance = int(_SHARE_FOR_INDEXES * budget)
    for_each_index = allowance // max(len(undecided), 1)
    # A column without identities reads all its pages again in each round, so they must stay cached.
    by_position = not all(map(has_identity, columns))
    spending = PageSpending(
        reader, budget - allowance, stopping.fewest_pages, rng, by_position=by_position
    )

    def good_enough(column: Column, found: PageEstimate) -> bool:
        """Where hops along a B-tree can count the values, they prove more than further pages."""
        if stopping.seems_too_high(column, found):
            return bool(constraints[column].btree) and can_hop(found.high, for_each_index)
        return stopping.good_enough(column, found)

    by_pages = replace(stopping, good_enough=good_enough)
    for batch in in_batches(columns, table.expected_rows(budget), _MOST_CELLS):
        for outcome in read_in_rounds(
            reader, batch, spending.rounds(), spending.chosen, unique, by_pages
        ):
            column, found = outcome.column, outcome.estimate
            unread = table.pages - len(outcome.sample.pages)
            method = "unique" if column in unique else "pages"
            at_most = found.seen + unread * table.max_rows_per_page
            at_most = min(at_most, _VALUES_OF_TYPE.get(column.type.name, at_most))
            count = bounded_count(found, method if unread else "exact", at_most)
            is_settled = outcome.good_enough or stopping.needs_no_index(column, found)
            if (
                allowance
                and column in undecided
                and (not is_settled or stopping.seems_too_high(column, found))
            ):
                share = allowance // len(undecided)
                count = sharpen(
                    reader, outcome, count, constraints[column], share, rng, stopping.good_enough
                )
                allowance -= share
            undecided.discard(column)
            yield outcome, count
