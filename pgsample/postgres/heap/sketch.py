"""One scan that keeps each column's smallest hashes (Gibbons, 2001; Bar-Yossef et al., 2002)."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pgsample.arrays import Integers
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.session import Query, Row, wire_array
from pgsample.postgres.heap.identity import hash_sql
from pgsample.postgres.heap.reader import Cell, Reader, integers, joined
from pgsample.postgres.heap.slices import RangeSlice, locate

# The count's standard error is 1 / sqrt(size): 1% at 95%.
SKETCH_SIZE = 40_000
_FIRST_RANGE_PAGES = 256
_LARGEST_RANGE_PAGES = 65_536
_MOST_COLUMNS = 32
# Past this share of rows, naming the known hashes is cheaper than receiving them again.
_SHARE_WORTH_FILTERING = 0.1
_ROWS_PER_PAGE_GUESS = 50


def smallest_hashes(reader: Reader, columns: Sequence[Column], seed: int) -> list[Integers]:
    """Each column's SKETCH_SIZE smallest hashes, ascending and signed. Each must have a hash.

    Sketches of different tables merge if they share the seed and the column's type.
    """
    mask = int(np.random.default_rng(seed).integers(2**63))
    sketches: list[Integers] = []
    for start in range(0, len(columns), _MOST_COLUMNS):
        batch = columns[start : start + _MOST_COLUMNS]
        hashes = [f"({hash_sql(column)}) # {mask}" for column in batch]
        cells = [Cell("", 8, column.type.toastable, column.search_path) for column in batch]
        kept = [joined([])] * len(batch)
        for label, ranges in _page_ranges(reader):
            select = partial(_select, hashes, kept)
            parts = reader.fetch_parts(label, ranges, select, _decode, cells)
            kept = [
                _smallest(joined([before, *(found[i] for _, found in parts)]))
                for i, before in enumerate(kept)
            ]
        sketches += kept
    return sketches


def _page_ranges(reader: Reader) -> Iterator[tuple[str, list[RangeSlice]]]:
    """Growing ranges of pages. Each is filtered by what the ones before it found."""
    heaps, pages = reader.table.heaps, reader.table.pages
    start, size = 0, _FIRST_RANGE_PAGES
    while start < pages:
        shares = locate(heaps, np.arange(start, min(start + size, pages)))
        label = f"Scanning from page {start:,} of {pages:,}"
        yield label, [RangeSlice(*share) for share in zip(heaps, shares, strict=True)]
        start, size = start + size, min(4 * size, _LARGEST_RANGE_PAGES)


def _select(hashes: Sequence[str], kept: Sequence[Integers], part: RangeSlice, query: Query) -> str:
    aggregates = []
    for i, known in enumerate(kept):
        is_full = len(known) == SKETCH_SIZE
        tests = [f"h{i} < {known[-1]}"] if is_full else []
        passing = float(known[-1]) / 2**64 + 0.5 if is_full else 1.0
        rows = len(part.items) * _ROWS_PER_PAGE_GUESS
        if passing > _SHARE_WORTH_FILTERING and 0 < 2 * len(known) < rows * passing:
            # Version 14 looks a list up by hash only in this form, not as <> ALL.
            tests.append(
                f"(h{i} = ANY ({query.bind(wire_array('int8', ('>i8', known)))})) IS FALSE"
            )
        condition = f" FILTER (WHERE {' AND '.join(tests)})" if tests else ""
        aggregates.append(f"string_agg(int8send(h{i}), ''){condition}")
    select = ", ".join(f"{sql} AS h{i}" for i, sql in enumerate(hashes))
    return (
        f"SELECT {', '.join(aggregates)} FROM ({part.rows_sql(query, select)} OFFSET 0) AS hashed"
    )


def _decode(row: Row) -> list[Integers]:
    return [_smallest(integers(data, 8)) for data in row]


def _smallest(hashes: Integers) -> Integers:
    hashes.sort()
    is_new = np.ones(len(hashes), bool)
    is_new[1:] = hashes[1:] != hashes[:-1]
    return hashes[is_new][:SKETCH_SIZE].copy()
