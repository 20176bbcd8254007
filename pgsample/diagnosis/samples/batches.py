"""Columns a few at a time, so that memory does not grow with the table's width."""

from collections.abc import Sequence
from itertools import pairwise

from pgsample.postgres.catalog.tables import Column

MOST_COLUMNS = 100


def in_batches(columns: Sequence[Column], rows: int, most_cells: int) -> list[Sequence[Column]]:
    """Batches of even size."""
    size = max(1, min(MOST_COLUMNS, most_cells // max(1, rows)))
    count = -(-len(columns) // size)
    cuts = [len(columns) * i // max(1, count) for i in range(count + 1)]
    return [columns[start:end] for start, end in pairwise(cuts)]
