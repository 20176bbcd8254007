"""Read slices of one table in bounded statements, and count the pages that this touches."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pgsample.arrays import Integers
from pgsample.postgres.catalog.locks import locks_per_batch
from pgsample.postgres.catalog.tables import Column, Heap, Table
from pgsample.postgres.connection.failures import table_changed
from pgsample.postgres.connection.session import Query, Row
from pgsample.postgres.connection.snapshot import Snapshot
from pgsample.postgres.heap.slices import OFFSET_BITS, PageSlice, RowSlice, Slice

Result = TypeVar("Result")
AnySlice = TypeVar("AnySlice", bound=Slice)

# A statement holds its locks while it runs and its result in memory, so both are bounded.
_MOST_ITEMS = 8192
_FEWEST_ITEMS_TO_SHARE = 64
_MOST_PAGE_CELLS = 32_768


@dataclass(frozen=True)
class Cell:
    """SQL that gives `width` bytes for every row, never NULL: a big-endian integer."""

    sql: str
    width: int = 8
    detoasts: bool = False
    search_path: str | None = None
    prints_dates: bool = False


POSITION = Cell("tidsend(ctid)", 6)


@dataclass(frozen=True)
class Reading:
    """What a read gave: each cell's value for each row and, if read by page, each page's rows."""

    counts: Integers
    cells: list[Integers]


def integers(data: bytes | None, width: int) -> Integers:
    if width == POSITION.width:
        parts = np.frombuffer(data or b"", np.dtype([("page", ">u4"), ("offset", ">u2")]))
        positions: Integers = parts["page"].astype(np.int64) << OFFSET_BITS | parts["offset"]
        return positions
    return np.frombuffer(data or b"", f">i{width}").astype(np.int64)


def joined(arrays: Sequence[Integers]) -> Integers:
    return np.concatenate([np.empty(0, np.int64), *arrays])


def settings_for(things: Sequence[Cell] | Sequence[Column]) -> dict[str, str]:
    """The settings that a query needs: an expression may name functions on the user's path."""
    paths = [thing.search_path for thing in things if thing.search_path]
    settings = {"search_path": paths[0]} if paths else {}
    # An identity must be the same in every statement, whatever style the session has.
    if any(isinstance(thing, Cell) and thing.prints_dates for thing in things):
        settings["DateStyle"] = "ISO"
    return settings


class Reader:
    """All reads of one table in one snapshot."""

    def __init__(self, snapshot: Snapshot, table: Table) -> None:
        self.snapshot = snapshot
        self.table = table
        self._touched: dict[Heap, list[Integers]] = defaultdict(list)
        self.pages_of_other_tables = 0

    @property
    def pages_read(self) -> int:
        """The pages read so far; one that was read twice counts once."""
        return self.pages_of_other_tables + sum(
            int(np.count_nonzero(np.diff(np.sort(joined(visits)), prepend=-1)))
            for visits in self._touched.values()
        )

    def touch(self, part: Slice) -> int:
        """Record that a statement reads `part`; returns its pages."""
        pages = part.pages
        heaps = self.table.heaps if part.heap.reads_siblings else [part.heap]
        return sum(self._visit(heap, pages[: np.searchsorted(pages, heap.pages)]) for heap in heaps)

    def _visit(self, heap: Heap, pages: Integers) -> int:
        visits = self._touched[heap]
        if len(pages) == heap.pages:
            visits[:] = [pages]
        elif not visits or len(visits[0]) < heap.pages:
            visits.append(pages)
        return len(pages)

    def read(self, label: str, slices: Sequence[Slice], cells: Sequence[Cell]) -> Reading:
        """The cells of every row in the slices, in order."""
        parts = [reading for _, reading in self.read_parts(label, slices, cells, lambda r: r)]
        return Reading(
            joined([part.counts for part in parts]),
            [joined([part.cells[i] for part in parts]) for i in range(len(cells))],
        )

    def read_parts(
        self,
        label: str,
        slices: Sequence[AnySlice],
        cells: Sequence[Cell],
        reduce: Callable[[Reading], Result],
    ) -> list[tuple[AnySlice, Result]]:
        """Read in pieces, and keep only what `reduce` makes of each; it may run in any thread."""

        def decode(row: Row) -> Result:
            values = [integers(data, cell.width) for data, cell in zip(row[1:], cells, strict=True)]
            return reduce(Reading(integers(row[0], 4), values))

        sql = [cell.sql for cell in cells]
        return self.fetch_parts(
            label, slices, lambda part, query: part.packed_sql(query, sql), decode, cells
        )

    def read_rows(
        self, label: str, slices: Sequence[RowSlice], cells: Sequence[Cell]
    ) -> list[Integers]:
        """The cells of rows that this snapshot has already seen."""
        reading = self.read(label, slices, cells)
        if reading.counts.sum() != sum(len(part.items) for part in slices):
            raise table_changed()
        return reading.cells

    def find_rows(self, label: str, slices: Sequence[Slice]) -> list[RowSlice]:
        """The rows that the slices hold, as one slice for each heap that has any."""
        found: dict[Heap, list[Integers]] = defaultdict(list)
        for part, positions in self.read_parts(label, slices, [POSITION], lambda r: r.cells[0]):
            found[part.heap].append(positions)
        rows = (RowSlice(heap, joined(positions)) for heap, positions in found.items())
        return [part for part in rows if len(part.items)]

    def fetch_parts(
        self,
        label: str,
        slices: Sequence[AnySlice],
        select: Callable[[AnySlice, Query], str],
        decode: Callable[[Row], Result],
        cells: Sequence[Cell] = (),
    ) -> list[tuple[AnySlice, Result]]:
        """Cut the slices into parts, and run `select`, which gives one row, on each."""
        groups = list(self._statements(slices, cells))
        queries = []
        for group in groups:
            query = Query(settings=settings_for(cells), pages=sum(map(self.touch, group)))
            query.sql = " UNION ALL ".join(f"({select(part, query)})" for part in group)
            queries.append(query)
        results = self.snapshot.fetch_all(label, queries, lambda rows: list(map(decode, rows)))
        return [
            pair
            for group, decoded in zip(groups, results, strict=True)
            for pair in zip(group, decoded, strict=True)
        ]

    def _statements(
        self, slices: Sequence[AnySlice], cells: Sequence[Cell]
    ) -> Iterator[list[AnySlice]]:
        """Split large slices and gather small ones, in order."""
        most = self._items_per_statement(slices, cells)
        most_locks = locks_per_batch(self.table, self.snapshot.jobs)
        group: list[AnySlice] = []
        items = locks = 0
        for whole in slices:
            for part in whole.split(most):
                if group and (
                    items + len(part.items) > most or locks + part.heap.locks > most_locks
                ):
                    yield group
                    group, items, locks = [], 0, 0
                group.append(part)
                items += len(part.items)
                locks += part.heap.locks
        if group:
            yield group

    def _items_per_statement(self, slices: Sequence[Slice], cells: Sequence[Cell]) -> int:
        total = sum(len(part.items) for part in slices)
        shares = 2 * self.snapshot.jobs if self.snapshot.jobs > 1 else 1
        most: float = min(_MOST_ITEMS, max(_FEWEST_ITEMS_TO_SHARE, -(-total // shares)))
        if slices and isinstance(slices[0], PageSlice):
            most = min(most, _MOST_PAGE_CELLS / max(1, len(cells)))
        if any(cell.detoasts for cell in cells):
            most = min(most, _MOST_ITEMS / (1 + self.table.toast_pages / max(1, self.table.pages)))
        if rate := self.snapshot.server.limits.page_rate:
            most = min(most, rate / 4)
        return max(1, int(most))
