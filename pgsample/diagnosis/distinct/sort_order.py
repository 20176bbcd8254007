"""Have the server rank a few rows of columns whose values arrive as hashes."""

from collections.abc import Sequence

import numpy as np

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sort_order import rows_to_rank
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.ranks import UNRANKED, rank_values
from pgsample.postgres.heap.reader import Reader, joined
from pgsample.postgres.heap.slices import OFFSET_BITS, RowSlice, locate


def read_sort_order(
    reader: Reader, columns: Sequence[Column], pages: Integers, rows: Integers
) -> list[PageSample]:
    """Each column's `PageSample.ranked`, given the live rows on each of the ascending pages."""
    heaps = reader.table.heaps
    indexes, nths = rows_to_rank(rows)
    # On a page with gaps these offsets hold other rows or none, which serves as well.
    shares = locate(heaps, pages[indexes] << OFFSET_BITS | nths + 1, 1 << OFFSET_BITS)
    found = reader.find_rows("Finding rows", list(map(RowSlice, heaps, shares)))
    starts = dict(zip(heaps, np.cumsum([0, *(heap.pages for heap in heaps)]), strict=False))
    on_page = joined([starts[part.heap] + (part.items >> OFFSET_BITS) for part in found])
    ranked_pages, counts = np.unique(on_page, return_counts=True)
    return [
        PageSample(reader.table.pages, ranked_pages, counts, ranks, False).of_rows(
            ranks != UNRANKED
        )
        for ranks in rank_values(reader, found, len(on_page), columns, skip_wide=True)
    ]
