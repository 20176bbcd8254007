"""Rows in the form that the column statistics take: ranks and stored widths."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.diagnosis.samples.batches import in_batches
from pgsample.estimation.analyze.column_stats import NULL, TOO_WIDE, ColumnStats, column_stats
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.identity import identity_cell, keeps_order, null_identity
from pgsample.postgres.heap.ranks import UNRANKED, rank_values
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.slices import RowSlice
from pgsample.postgres.heap.storage import storage_cell

_MOST_CELLS = 6_000_000


@dataclass(frozen=True)
class RankedColumn:
    """A column's rank and stored width in each row, and the ranks of any extra values."""

    column: Column
    codes: Integers
    widths: Integers
    extra_ranks: Integers

    def stats(
        self, total_rows: float, rows: NDArray[np.int32] | slice = slice(None)
    ) -> ColumnStats:
        kind, target = self.column.type, self.column.target
        codes, widths = self.codes[rows], self.widths[rows]
        return column_stats(kind.routine, codes, widths, kind.length, target, total_rows)


def read_ranked(
    reader: Reader,
    slices: Sequence[RowSlice],
    columns: Sequence[Column],
    extra_values: Mapping[Column, Sequence[str]] | None = None,
) -> Iterator[RankedColumn]:
    rows = sum(len(part.items) for part in slices)
    version = reader.snapshot.server.major_version
    for batch in in_batches(columns, rows, _MOST_CELLS):
        # Integers, dates and times need no server to sort them, unless other values must join in.
        plain = [c for c in batch if keeps_order(c) and not (extra_values or {}).get(c)]
        compared = [c for c in batch if c.type.routine in ("scalar", "equality") and c not in plain]
        # For a type of fixed length the ranks tell all: only NULL is unranked.
        measured = [c for c in batch if c not in plain and (c.type.length < 0 or c not in compared)]
        cells = {column: cell for column in plain if (cell := identity_cell(column))}
        cells |= {column: storage_cell(column, reader.table, version) for column in measured}
        read = reader.read_rows("Measuring values", slices, [*cells.values()]) if cells else []
        storage = dict(zip(cells, read, strict=True))
        # Second, as each connection sorts all the rows, and now finds their pages in the cache.
        ranked = rank_values(
            reader, slices, rows, compared, skip_wide=True, extra_values=extra_values
        )
        ranks = dict(zip(compared, ranked, strict=True))
        for column in plain:
            values = storage.pop(column)
            order = np.unique(values, return_inverse=True)[1]
            ranks[column] = np.where(values == null_identity(cells[column]), UNRANKED, order + 1)
        for column in batch:
            rank = ranks.get(column, np.ones(rows, np.int64))
            stored = storage.get(column, np.sign(rank[:rows]))
            codes = np.where(stored > 0, rank[:rows], np.where(stored < 0, TOO_WIDE, NULL))
            yield RankedColumn(column, codes, np.abs(stored), rank[rows:])
