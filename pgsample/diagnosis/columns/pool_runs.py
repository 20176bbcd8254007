"""ANALYZE's distinct count over many samples from a pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.diagnosis.samples.pools import Pool
from pgsample.estimation.analyze import frequencies
from pgsample.estimation.analyze.column_stats import TOO_WIDE, CodedRows
from pgsample.estimation.analyze.n_distinct import as_count, haas_stokes, sample_n_distinct
from pgsample.estimation.runs import Runs
from pgsample.estimation.spread import spread_of, widened
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.failures import table_changed
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.reader import Reader


@dataclass(frozen=True)
class PooledColumn:
    """A column's values on the rows of a pool, numbered as `frequencies` wants."""

    column: Column
    codes: NDArray[np.int32]
    wide: NDArray[np.bool_] | None
    different: int  # values among the rows that are neither NULL nor too wide

    @property
    def wide_share(self) -> float:
        return float(self.wide.mean()) if self.wide is not None and len(self.wide) else 0.0

    @property
    def null_share(self) -> float:
        return float(np.mean(self.codes == frequencies.NULL)) if len(self.codes) else 0.0


def read_pool(reader: Reader, pool: Pool, columns: Sequence[Column]) -> list[PooledColumn]:
    counts, read = read_codes(reader, "Reading samples", pool.slices, columns, as_analyze=True)
    if counts.sum() != pool.rows:
        raise table_changed()
    pooled = []
    for column, found in zip(columns, read, strict=True):
        codes = np.where(found.null, np.int32(frequencies.NULL), np.int32(frequencies.FIRST_VALUE))
        if found.wide is not None:
            codes[found.wide] = frequencies.ALONE
        pooled.append(
            PooledColumn(column, codes, found.wide, frequencies.densify(found.values, codes))
        )
    return pooled


def repeat_estimates(
    pool: Pool, columns: Sequence[PooledColumn], runs: int, check_in: Callable[[], None]
) -> list[Runs]:
    """Each column's runs. `check_in` is called before each run, and may raise to stop them."""
    runs = pool.runs_needed(runs)
    counts = np.zeros((len(columns), runs))
    all_null = np.ones((len(columns), runs), bool)
    counters = np.zeros(pool.rows // 2 + frequencies.FIRST_VALUE, np.uint8)
    for run, (rows, total_rows) in enumerate(pool.runs(runs)):
        check_in()
        for i, pooled in enumerate(columns if len(rows) else ()):
            nulls, repeated, single = frequencies.count_frequencies(pooled.codes, rows, counters)
            if pooled.column.members:
                n_distinct: float = haas_stokes(len(rows), repeated + single, single, total_rows)
            elif pooled.column.type.routine == "equality":
                n_distinct = _tracked_n_distinct(pooled, rows, total_rows)
            else:
                repeated = 0 if pooled.column.type.assumed_unique else repeated
                n_distinct = sample_n_distinct(len(rows), nulls, repeated, single, total_rows)
            counts[i, run] = round(as_count(n_distinct, total_rows))
            all_null[i, run] = nulls == len(rows)
    # Draws from one pool overlap, and so differ less than fresh samples would.
    stretch = (1 - pool.row_overlap) ** -0.5
    spreads = (widened(spread_of(figures), stretch, 0, pool.table_rows) for figures in counts)
    return [
        Runs(tuple(each), s.rounded(), float(empty.mean()))
        for s, empty, each in zip(spreads, all_null, counts.astype(int).tolist(), strict=True)
    ]


def _tracked_n_distinct(pooled: PooledColumn, rows: NDArray[np.int32], total_rows: float) -> float:
    """Without an order, ANALYZE's count depends on what its short list happens to keep."""
    codes = pooled.codes[rows].astype(np.int64)
    codes = np.where(codes == frequencies.ALONE, len(pooled.codes) + 2 + rows, codes)
    if pooled.wide is not None:
        codes[pooled.wide[rows]] = TOO_WIDE
    return CodedRows("equality", codes, codes, 1, pooled.column.target).stats(total_rows).n_distinct
