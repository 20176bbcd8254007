"""Both samplers, many times over, for each column of a report."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np

from pgsample import defaults
from pgsample.diagnosis.columns.pool_runs import PooledColumn, Repeats, read_pool, repeat_estimates
from pgsample.diagnosis.samples.batches import in_batches
from pgsample.diagnosis.samples.pools import POOL_SAMPLES, Pool, two_stage_pool, uniform_pool
from pgsample.estimation.spread import Spread
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.reader import Reader

_MOST_POOL_ROWS = 8_000_000
_THREADS = 2
_MOST_CELLS = 12_000_000
_NO_ESTIMATE = Repeats(Spread(0, 0, 0), 0.0)

_Start = Callable[[Pool, Sequence[PooledColumn]], list[Callable[[], Repeats]]]


@dataclass(frozen=True)
class ColumnRuns:
    """The defaults are those of a type with no equality, for which ANALYZE counts nothing."""

    null_share: float = 0.0
    wide_share: float = 0.0
    seen: int = 0  # different values in the pools
    counted: int | None = None  # the exact count, if the runs' pool was the whole table
    two_stage: Callable[[], Repeats] = lambda: _NO_ESTIMATE
    uniform: Callable[[], Repeats] = lambda: _NO_ESTIMATE


@contextmanager
def run_samplers(
    reader: Reader, columns: Sequence[Column], runs: int, most_pages: int, seed: int
) -> Iterator[tuple[dict[Column, ColumnRuns], float]]:
    """Yields what was found, and the table's rows.

    The runs go on in threads, while the server does other work; asking for them waits.
    """
    left = threading.Event()

    def check_in() -> None:
        if left.is_set():
            raise CancelledError
        reader.snapshot.server.session.seconds_left()

    with ThreadPoolExecutor(_THREADS) as background:

        def start(pool: Pool, pooled: Sequence[PooledColumn]) -> list[Callable[[], Repeats]]:
            shares = [
                background.submit(repeat_estimates, pool, pooled[first::_THREADS], runs, check_in)
                for first in range(min(_THREADS, len(pooled)))
            ]
            return [_entry(shares[i % _THREADS], i // _THREADS) for i in range(len(pooled))]

        try:
            yield _sample(reader, columns, most_pages, np.random.default_rng(seed), start)
        finally:
            left.set()


def _sample(
    reader: Reader,
    columns: Sequence[Column],
    most_pages: int,
    rng: np.random.Generator,
    start: _Start,
) -> tuple[dict[Column, ColumnRuns], float]:
    size = reader.table.sample_size()
    pages = two_stage_pool(
        reader, size, rng, pages=min(most_pages, defaults.PAGES), most_rows=_MOST_POOL_ROWS
    )
    # Drawn late: it may be one long scan, during which the first runs can be made.
    uniform = cache(lambda: uniform_pool(reader, size, rng, pages))
    sampled = {}
    uniform_runs: list[Callable[[], Repeats]] = []
    for batch in in_batches(columns, max(pages.rows, POOL_SAMPLES * size), _MOST_CELLS):
        on_pages = read_pool(reader, pages, batch)
        for wait in uniform_runs:
            wait()  # or unfinished batches would pile up in memory
        two_stage_runs = start(pages, on_pages)
        by_row = on_pages if pages.complete else read_pool(reader, uniform(), batch)
        uniform_runs = two_stage_runs if pages.plain else start(uniform(), by_row)
        for index, pooled in enumerate(by_row):
            wide = pooled.wide_share
            sampled[pooled.column] = ColumnRuns(
                null_share=pooled.null_share,
                wide_share=wide,
                seen=max(pooled.different, on_pages[index].different),
                counted=pooled.different if uniform().complete and not wide else None,
                two_stage=two_stage_runs[index],
                uniform=uniform_runs[index],
            )
    return sampled, uniform().table_rows if columns else pages.table_rows


def _entry(runs: Future[list[Repeats]], index: int) -> Callable[[], Repeats]:
    return lambda: runs.result()[index]
