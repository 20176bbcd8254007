"""Read pages in rounds, and drop each column once its estimate is good enough."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_estimate import PageEstimate
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.codes import Codes, read_codes
from pgsample.postgres.heap.identity import has_identity, keeps_order
from pgsample.postgres.heap.reader import Reader, joined
from pgsample.postgres.heap.slices import pages_at

Estimator = Callable[[Column, PageSample], PageEstimate]
GoodEnough = Callable[[Column, PageEstimate], bool]
# Whether a sample leaves something in doubt besides the count.
InDoubt = Callable[[Column, PageSample], bool]

_VALUES_WORTH_A_THREAD = 200_000


@dataclass(frozen=True)
class FinalRound:
    """A column's sample and estimate when its reading stopped."""

    column: Column
    sample: PageSample
    estimate: PageEstimate
    good_enough: bool
    rows: int  # on the sample's pages, NULLs included


def read_in_rounds(
    reader: Reader,
    columns: Sequence[Column],
    rounds: Sequence[Integers],
    estimator: Estimator,
    good_enough: GoodEnough,
    in_doubt: InDoubt = lambda column, sample: False,
) -> Iterator[FinalRound]:
    """Each column's last sample and estimate, as soon as it is done."""
    total_pages, nothing = reader.table.pages, joined([])
    samples = {
        c: PageSample(total_pages, nothing, nothing, nothing, keeps_order(c)) for c in columns
    }
    read, rows = nothing, dict.fromkeys(columns, 0)
    for number, pages in enumerate(rounds, 1):
        read = np.sort(joined([read, pages]))
        label = f"Counting distinct values, round {number}"
        # Ranks hold only within one statement, so a column without identities starts afresh.
        hashed = [column for column in samples if has_identity(column)]
        ranked = [column for column in samples if not has_identity(column)]
        for column, all_rows, counts, values in _read(reader, label, pages, hashed):
            rows[column] += all_rows
            samples[column] = _merged(samples[column], pages, counts, values)
        for column, all_rows, counts, values in _read(reader, label, read, ranked):
            rows[column] = all_rows
            samples[column] = PageSample(total_pages, read, counts, values, False)
        waiting = list(samples)
        for column, estimate in zip(waiting, _estimate_all(estimator, samples), strict=True):
            sample = samples[column]
            done = good_enough(column, estimate)
            if number == len(rounds) or (done and not in_doubt(column, sample)):
                del samples[column]
                yield FinalRound(column, sample, estimate, done, rows[column])
        if not samples:
            return


def _estimate_all(estimator: Estimator, samples: dict[Column, PageSample]) -> list[PageEstimate]:
    """The time goes into sorting, during which NumPy lets another thread run."""
    if sum(len(sample.values) > _VALUES_WORTH_A_THREAD for sample in samples.values()) < 2:
        return list(map(estimator, samples, samples.values()))
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(estimator, samples, samples.values()))


def _read(
    reader: Reader, label: str, pages: Integers, columns: Sequence[Column]
) -> Iterator[tuple[Column, int, Integers, Integers]]:
    if not columns:
        return
    counts, read = read_codes(reader, label, pages_at(reader.table.heaps, pages), columns)
    for column in columns:
        yield column, int(counts.sum()), *_without_nulls(counts, read.pop(0))


def _without_nulls(counts: Integers, codes: Codes) -> tuple[Integers, Integers]:
    nulls = np.flatnonzero(codes.null)
    if not len(nulls):
        return counts, codes.values
    nulls_on_page = np.diff(np.searchsorted(nulls, np.cumsum(counts)), prepend=0)
    return counts - nulls_on_page, codes.values[~codes.null]


def _merged(sample: PageSample, pages: Integers, counts: Integers, values: Integers) -> PageSample:
    if len(sample.pages):
        order = np.argsort(joined([sample.pages, pages]), kind="stable")
        pages, counts = joined([sample.pages, pages])[order], joined([sample.counts, counts])[order]
        is_new = np.repeat(order >= len(sample.pages), counts)
        new_values, values = values, np.empty(len(is_new), np.int64)
        values[is_new], values[~is_new] = new_values, sample.values
    return PageSample(sample.total_pages, pages, counts, values, sample.ordered)
