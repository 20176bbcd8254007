"""The share of a column's values that ANALYZE takes to be unique without comparing them."""

from collections.abc import Sequence

import numpy as np

from pgsample.diagnosis.samples.batches import MOST_COLUMNS
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.reader import Cell, Reader
from pgsample.postgres.heap.slices import RangeSlice, Slice, pages_at
from pgsample.postgres.heap.storage import can_be_too_wide, too_wide
from pgsample.postgres.quoting import is_null

_MOST_PAGES = 64
_NULL, _COMPARED, _WIDE = range(3)


class WideValues:
    """Measures some columns of one table, when asked."""

    def __init__(self, reader: Reader, columns: Sequence[Column]) -> None:
        self._reader = reader
        self._columns = [c for c in columns if c.number and can_be_too_wide(c)]
        self._shares: dict[Column, float] = {}

    def uncompared_share(self, column: Column, sample: PageSample) -> float:
        filled = sample.pages[sample.counts > 0]
        if column.type.assumed_unique or not can_be_too_wide(column) or not len(filled):
            return float(column.type.assumed_unique)
        if column in self._shares:
            return self._shares[column]
        heaps = self._reader.table.heaps
        if len(sample.pages) == sample.total_pages <= _MOST_PAGES and column.number:
            # These pages serve every column, so one statement does for many.
            others = (c for c in self._columns if c not in self._shares and c is not column)
            whole = [RangeSlice(heap, np.arange(heap.pages)) for heap in heaps]
            self._measure([column, *others][:MOST_COLUMNS], whole)
        else:
            self._measure([column], pages_at(heaps, filled[:: -(-len(filled) // _MOST_PAGES)]))
        return self._shares[column]

    def _measure(self, columns: Sequence[Column], slices: Sequence[Slice]) -> None:
        reading = self._reader.read("Measuring values", slices, list(map(self._cell, columns)))
        for column, kinds in zip(columns, reading.cells, strict=True):
            rows = np.bincount(kinds, minlength=_WIDE + 1).tolist()
            self._shares[column] = rows[_WIDE] / max(1, rows[_COMPARED] + rows[_WIDE])

    def _cell(self, column: Column) -> Cell:
        wide = too_wide(column, self._reader.table, self._reader.snapshot.server.major_version)
        kind = f"WHEN {is_null(column.sql)} THEN {_NULL} WHEN {wide} THEN {_WIDE} ELSE {_COMPARED}"
        return Cell(f"int2send((CASE {kind} END)::int2)", 2, search_path=column.search_path)
