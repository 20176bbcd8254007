"""Cells that were read once, and that serve later reads of the same pages or rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers, places_in, runs
from pgsample.postgres.heap.slices import OFFSET_BITS, PageSlice, RowSlice, Slice


@dataclass(frozen=True)
class KeptRows:
    """All rows of a slice: their positions, and their values by each cell's SQL."""

    source: Slice
    positions: Integers
    values: dict[str, NDArray[Any]]

    def holds(self, part: Slice) -> NDArray[np.bool_]:
        """For each item, whether it was read."""
        if isinstance(self.source, PageSlice):
            pages = part.items >> OFFSET_BITS if isinstance(part, RowSlice) else part.items
            return places_in(self.source.items, pages)[1]
        return places_in(self.source.items, part.items)[1] & isinstance(part, RowSlice)

    def read(self, part: Slice, cells: Sequence[str]) -> tuple[Integers, list[Integers]]:
        """Each item's count of rows, and each cell's values."""
        shift = 0 if isinstance(part, RowSlice) else OFFSET_BITS
        starts = np.searchsorted(self.positions, part.items << shift)
        counts = np.searchsorted(self.positions, part.items + 1 << shift) - starts
        rows = runs(starts, counts)
        return counts, [self.values[sql][rows].astype(np.int64, copy=False) for sql in cells]


def narrowed(data: bytes | None, width: int) -> NDArray[Any]:
    """Big-endian integers, in the smallest type that holds them all."""
    values = np.frombuffer(data or b"", f">i{width}")
    smallest = np.min_scalar_type(min(int(values.min(initial=-1)), ~int(values.max(initial=0))))
    return values.astype(smallest) if smallest.itemsize < width else values
