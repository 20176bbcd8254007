"""One scan that keeps each column's smallest hashes (Gibbons, 2001; Bar-Yossef et al., 2002)."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.postgres.catalog.tables import Column, Heap
from pgsample.postgres.connection.session import Query, Row, wire_array
from pgsample.postgres.heap.cursor_scan import CursorScan, Selection
from pgsample.postgres.heap.identity import hash_sql
from pgsample.postgres.heap.reader import Cell, Reader, integers, joined, settings_for
from pgsample.postgres.heap.slices import PageSlice, RangeSlice, Slice, split_among

# The count's standard error is 1 / sqrt(size): 1% at 95%.
SKETCH_SIZE = 40_000
_FIRST_RANGE_PAGES = 256
_LARGEST_RANGE_PAGES = 65_536
_MOST_COLUMNS = 32
# Past this share of rows, naming the known hashes is cheaper than receiving them again.
_SHARE_WORTH_FILTERING = 0.1
_SHARE_WORTH_FILTERING_ROWS = 0.005  # a cursor sends a row for each, which costs far more
_ROWS_PER_PAGE_GUESS = 50
_SHARES_SAMPLED = (0.025, 0.1)
_SHARE_OF_FIRST_SCAN = 0.54
_STEPS_ADDED_AT_ONCE = 200


def smallest_hashes(reader: Reader, columns: Sequence[Column], seed: int) -> list[Integers]:
    """Each column's SKETCH_SIZE smallest hashes, ascending and signed. Each must have a hash.

    Sketches of different tables merge if they share the seed and the column's type.
    """
    mask = int(np.random.default_rng(seed).integers(2**63))
    sketches: list[Integers] = []
    for start in range(0, len(columns), _MOST_COLUMNS):
        batch = columns[start : start + _MOST_COLUMNS]
        hashes = [f"({hash_sql(column)})" for column in batch]
        cells = [Cell("", 8, column.type.toastable, column.search_path) for column in batch]
        sketch = _Sketch(hashes, mask, cells)
        sketch.scan(reader)
        sketches += sketch.kept
    return sketches


class _Sketch:
    """The smallest hashes so far. Each stretch of pages is filtered by what those before found."""

    def __init__(self, hashes: Sequence[str], mask: int, cells: Sequence[Cell]) -> None:
        self.kept = [joined([])] * len(hashes)
        self._columns = ", ".join(f"{sql} AS h{i}" for i, sql in enumerate(hashes))
        # Applied late, as a known hash can be looked up without it.
        self._mask, self._masked = mask, [f"(h{i} # {mask})" for i in range(len(hashes))]
        self._cells = cells
        self._adding = threading.Lock()

    def scan(self, reader: Reader) -> None:
        table = reader.table
        # Out-of-line values have no ring, and would make a cursor's steps long.
        detoasts = table.toast_pages > table.pages and any(c.detoasts for c in self._cells)
        large = [heap for heap in table.heaps if not detoasts and reader.ring_of(heap).serves(heap)]
        by_position = {heap: heap.pages for heap in table.heaps} | dict.fromkeys(large, 0)
        if large:
            by_position[large[0]] = reader.ring_of(large[0]).few_pages // 2
        self._read_ranges(reader, {heap: range(pages) for heap, pages in by_position.items()})
        done = sum(by_position.values())
        for heap in large:
            with reader.reader_of(heap) as owner:
                self._read_draws(owner, heap, done)
                self._read_through_ring(owner, heap, range(by_position[heap], heap.pages))
            done += heap.pages - by_position[heap]

    def _read_draws(self, reader: Reader, heap: Heap, pages_before: int) -> None:
        """A cursor's filter is fixed, so a sample of the pages first makes it a tight one."""
        ring, rng = reader.ring_of(heap), np.random.default_rng(0)
        for share in _SHARES_SAMPLED:
            if share * heap.pages > pages_before and ring.can_draw(heap, share):
                pages = PageSlice(heap, ring.choose(heap, round(share * heap.pages), rng))
                route = reader.route([pages]).with_whole_draws()
                self._read(reader, f"Sampling {heap.name}", route.slices)

    def _read(self, reader: Reader, label: str, slices: Sequence[Slice]) -> None:
        parts = reader.fetch_parts(label, slices, self._select, _decode, self._cells)
        self._add([joined([found[i] for _, found in parts]) for i in self._numbers])

    def _read_ranges(self, reader: Reader, ranges: Mapping[Heap, range]) -> None:
        sizes = list(map(len, ranges.values()))
        start, size, pages = 0, _FIRST_RANGE_PAGES, sum(sizes)
        while start < pages:
            shares = split_among(sizes, np.arange(start, min(start + size, pages)))
            slices = [
                RangeSlice(heap, own.start + share)
                for (heap, own), share in zip(ranges.items(), shares, strict=True)
            ]
            self._read(reader, f"Scanning from page {start:,} of {pages:,}", slices)
            start, size = start + size, min(4 * size, _LARGEST_RANGE_PAGES)

    def _read_through_ring(self, reader: Reader, heap: Heap, pages: range) -> None:
        query = Query(settings=settings_for(self._cells) | reader.settings)
        tests = [
            self._test(i, len(pages), query, _SHARE_WORTH_FILTERING_ROWS) for i in self._numbers
        ]
        selection = Selection(query, self._columns, " OR ".join(tests), self._items(tests))
        waiting: list[NDArray[np.void]] = []

        def receive(found: NDArray[np.void]) -> None:
            with self._adding:
                waiting.append(found)
                if len(waiting) >= _STEPS_ADDED_AT_ONCE:
                    self._add_items(waiting)

        # A second scan must first pass over the pages of the first, which costs less than hashing.
        is_shared = reader.snapshot.jobs > 1 and not reader.snapshot.server.limits.page_rate
        cut = round(_SHARE_OF_FIRST_SCAN * len(pages)) if is_shared else 0
        scans = [
            CursorScan(heap, own, selection, receive) for own in (pages[cut:], pages[:cut]) if own
        ]
        label = f"Scanning {heap.name}"
        reader.snapshot.share_out(label, scans, lambda session, scan: scan.run(session))
        self._add_items(waiting)
        for scan in scans:
            reader.pages_through_ring += scan.pages_read
            self._read_ranges(reader, {heap: scan.pages_left})

    def _items(self, tests: Sequence[str]) -> str:
        """SQL that packs each of a row's hashes that passes its test, after the column's number."""

        def packed(numbers: Sequence[int]) -> list[str]:
            return [
                f"CASE WHEN {tests[i]} THEN '\\x{i:02x}'::bytea || int8send({self._masked[i]}) "
                "ELSE '' END"
                for i in numbers
            ]

        # Columns with few values seldom have a new one, so one test spares joining their blanks.
        few = [i for i in self._numbers if len(self.kept[i]) < SKETCH_SIZE]
        items = packed([i for i in self._numbers if i not in few])
        if few:
            any_new = " OR ".join(tests[i] for i in few)
            items.append(f"CASE WHEN {any_new} THEN {' || '.join(packed(few))} ELSE '' END")
        return " || ".join(items)

    @property
    def _numbers(self) -> range:
        return range(len(self.kept))

    def _add(self, found: Sequence[Integers]) -> None:
        self.kept = [_smallest(joined(pair)) for pair in zip(self.kept, found, strict=True)]

    def _add_items(self, waiting: list[NDArray[np.void]]) -> None:
        if waiting:
            items = np.concatenate(waiting)
            self._add([items["value"][items["number"] == i] for i in self._numbers])
            waiting.clear()

    def _test(self, i: int, pages: int, query: Query, share_worth_filtering: float) -> str:
        """SQL for whether a row's hash may be new to the sketch."""
        known = self.kept[i]
        is_full = len(known) == SKETCH_SIZE
        test = f"{self._masked[i]} < {known[-1]}" if is_full else f"h{i} IS NOT NULL"
        passing = float(known[-1]) / 2**64 + 0.5 if is_full else 1.0
        rows = pages * _ROWS_PER_PAGE_GUESS
        if passing > share_worth_filtering and 0 < 2 * len(known) < rows * passing:
            # Version 14 looks a list up by hash only in this form, not as <> ALL.
            hashes = query.bind(wire_array("int8", (">i8", known ^ self._mask)))
            listed = f"(h{i} = ANY ({hashes})) IS FALSE"
            return f"{test} AND {listed}" if is_full else listed
        return test

    def _select(self, part: Slice, query: Query) -> str:
        aggregates = ", ".join(
            f"string_agg(int8send({self._masked[i]}), '') "
            f"FILTER (WHERE {self._test(i, len(part.items), query, _SHARE_WORTH_FILTERING)})"
            for i in self._numbers
        )
        return (
            f"SELECT {aggregates} FROM ({part.rows_sql(query, self._columns)} OFFSET 0) AS hashed"
        )


def _decode(row: Row) -> list[Integers]:
    return [_smallest(integers(data, 8)) for data in row]


def _smallest(hashes: Integers) -> Integers:
    hashes.sort()
    is_new = np.ones(len(hashes), bool)
    is_new[1:] = hashes[1:] != hashes[:-1]
    return hashes[is_new][:SKETCH_SIZE].copy()
