"""Both samplers, many times over, for each column of a report."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from pgsample import defaults
from pgsample.diagnosis.columns.pool_runs import PooledColumn, read_pool, repeat_estimates
from pgsample.diagnosis.samples.batches import in_batches
from pgsample.diagnosis.samples.pools import POOL_SAMPLES, Pool, two_stage_pool, uniform_pool
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.runs import Runs, SamplerRuns
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.reader import Reader

_MOST_POOL_ROWS = 8_000_000
_THREADS = 2
_MOST_KEPT_CELLS = 32_000_000
_MOST_CELLS = 12_000_000

_Start = Callable[[Pool, Sequence[PooledColumn]], list[Callable[[], Runs]]]


@dataclass(frozen=True)
class DrawnColumn:
    """What the pools showed of a column, and a way to wait for its runs."""

    seen: int  # different values in the pools
    counted: int | None  # the exact count, if a pool was the whole table
    wait: Callable[[], SamplerRuns]


@contextmanager
def run_samplers(
    reader: Reader, columns: Sequence[Column], runs: int, settings: Settings
) -> Iterator[tuple[dict[Column, DrawnColumn], float]]:
    """Yields what was found, and the table's rows.

    The runs go on in threads, while the server does other work; asking for them waits.
    """
    left = threading.Event()

    def check_in() -> None:
        if left.is_set():
            raise CancelledError
        reader.snapshot.server.session.seconds_left()

    with ThreadPoolExecutor(_THREADS) as background:

        def start(pool: Pool, pooled: Sequence[PooledColumn]) -> list[Callable[[], Runs]]:
            shares = [
                background.submit(repeat_estimates, pool, pooled[first::_THREADS], runs, check_in)
                for first in range(min(_THREADS, len(pooled)))
            ]
            return [_entry(shares[i % _THREADS], i // _THREADS) for i in range(len(pooled))]

        try:
            yield _sample(
                reader, columns, settings.pages, np.random.default_rng(settings.seed), start
            )
        finally:
            left.set()


def _sample(
    reader: Reader,
    columns: Sequence[Column],
    most_pages: int,
    rng: np.random.Generator,
    start: _Start,
) -> tuple[dict[Column, DrawnColumn], float]:
    table, size = reader.table, reader.table.sample_size()
    pool_pages = min(most_pages, defaults.PAGES)
    pool_rows = table.expected_rows(max(pool_pages, size))
    keep = columns if len(in_batches(columns, pool_rows, _MOST_KEPT_CELLS)) == 1 else ()
    pages = two_stage_pool(
        reader, size, rng, pages=pool_pages, most_rows=_MOST_POOL_ROWS, keep=keep
    )
    # Drawn late: it is a long read, during which the first runs can be made.
    uniform = cache(lambda: uniform_pool(reader, size, rng, pages, keep))
    sampled = {}
    uniform_runs: list[Callable[[], Runs]] = []
    for batch in in_batches(columns, max(pages.rows, POOL_SAMPLES * size), _MOST_CELLS):
        on_pages = read_pool(reader, pages, batch)
        for wait in uniform_runs:
            wait()  # or unfinished batches would pile up in memory
        two_stage_runs = start(pages, on_pages)
        by_row = on_pages if pages.complete else read_pool(reader, uniform(), batch)
        uniform_runs = two_stage_runs if pages.plain else start(uniform(), by_row)
        for index, pooled in enumerate(by_row):
            wide = pooled.wide_share
            sampled[pooled.column] = DrawnColumn(
                seen=max(pooled.different, on_pages[index].different),
                counted=pooled.different if uniform().complete and not wide else None,
                wait=partial(
                    _finished, two_stage_runs[index], uniform_runs[index], pooled.null_share, wide
                ),
            )
    return sampled, uniform().table_rows if columns else pages.table_rows


def _entry(runs: Future[list[Runs]], index: int) -> Callable[[], Runs]:
    return lambda: runs.result()[index]


def _finished(
    two_stage: Callable[[], Runs], uniform: Callable[[], Runs], nulls: float, wide: float
) -> SamplerRuns:
    return SamplerRuns(two_stage(), uniform(), nulls, wide)
