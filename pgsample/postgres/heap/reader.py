"""Read slices of one table in bounded statements, and count the pages that this touches."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers, places_in
from pgsample.postgres.catalog.locks import locks_per_batch
from pgsample.postgres.catalog.tables import Column, Heap, Table
from pgsample.postgres.connection.failures import table_changed
from pgsample.postgres.connection.session import Query, Row, Session
from pgsample.postgres.connection.snapshot import Snapshot
from pgsample.postgres.heap.kept import KeptRows, narrowed
from pgsample.postgres.heap.ring import Ring
from pgsample.postgres.heap.routes import Route, route_through
from pgsample.postgres.heap.slices import MOST_PAGES, PageSlice, RowSlice, Slice, positions_from

Result = TypeVar("Result")
AnySlice = TypeVar("AnySlice", bound=Slice)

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
        return positions_from(data)
    return np.frombuffer(data or b"", f">i{width}").astype(np.int64)


def joined(arrays: Sequence[Integers]) -> Integers:
    return np.concatenate([np.empty(0, np.int64), *arrays])


def _joined(parts: Sequence[Reading], cells: int) -> Reading:
    """The parts' first cells, end to end. Each is taken out of its part, to free its memory."""
    if len(parts) == 1:
        return Reading(parts[0].counts, [parts[0].cells.pop(0) for _ in range(cells)])
    return Reading(
        joined([part.counts for part in parts]),
        [joined([part.cells.pop(0) for part in parts]) for _ in range(cells)],
    )


def _first_cell(reading: Reading) -> Integers:
    return reading.cells[0]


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
        self._ring = Ring(snapshot)
        self._kept: dict[Heap, list[KeptRows]] = defaultdict(list)
        self.settings: dict[str, str] = {}  # for every statement that reads the table
        self.pages_through_ring = 0
        self.pages_of_other_tables = 0

    def ring_of(self, heap: Heap) -> Ring:
        return self._ring

    @contextmanager
    def reader_of(self, heap: Heap) -> Iterator["Reader"]:
        """The reader whose snapshot has the heap."""
        yield self

    @property
    def pages_read(self) -> int:
        """The pages read so far, as a server that had none of them cached would count them.

        A page counts each time that it passes through the ring, but only once by position, which
        leaves it in the cache.
        """
        return (
            self.pages_of_other_tables
            + self.pages_through_ring
            + sum(
                int(np.count_nonzero(np.diff(np.sort(joined(visits)), prepend=-1)))
                for visits in self._touched.values()
            )
        )

    def touch(self, part: Slice) -> int:
        """Record that a statement reads `part`; returns its pages."""
        if part.draw:
            self.pages_through_ring += len(part.draw.pages)
            return len(part.draw.pages)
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

    def route(self, slices: Sequence[AnySlice], cells: Sequence[Cell] = ()) -> Route[AnySlice]:
        """The way to read the slices: through the ring where draws hold many of their pages."""
        # Out-of-line values have no ring, and statements that fetch many must be cut smaller.
        if self.table.toast_pages > self.table.pages and any(cell.detoasts for cell in cells):
            return Route(list(slices))
        return route_through(self.ring_of, slices)

    def read(self, label: str, slices: Sequence[Slice], cells: Sequence[Cell]) -> Reading:
        """The cells of every row in the slices, in order."""
        if self.has_kept(slices, cells):
            return self._read_kept(label, slices, cells)
        route = self.route(slices, cells)
        if route.is_direct:
            parts = self.read_parts(label, slices, cells, lambda r: r)
            return _joined([reading for _, reading in parts], len(cells))
        return self._read_items(label, route, cells)

    def keep(self, label: str, slices: Sequence[Slice], cells: Sequence[Cell]) -> None:
        """Read the cells, and serve later reads of them on these pages or rows from memory."""
        cells = list(dict.fromkeys([POSITION, *cells]))
        _, rest, _ = self._held(slices, cells)

        sql = [cell.sql for cell in cells]

        def select(part: Slice, query: Query) -> str:
            # The positions make a draw's count for each page needless.
            packed = (Slice if part.draw else type(part)).packed_sql(part, query, sql)
            # A row for each cell: libpq's buffer grows to the longest row, and stays so.
            names = [f"c{at}" for at in range(1 + len(sql))]
            return (
                f"SELECT cell FROM ({packed}) AS packed ({', '.join(names)}), "
                f"LATERAL (VALUES ({'), ('.join(names)})) AS cells (cell)"
            )

        def decode(row: Row) -> tuple[Integers, dict[str, NDArray[Any]]]:
            positions = positions_from(row[1])
            others = (narrowed(d, c.width) for d, c in zip(row[2:], cells[1:], strict=True))
            return positions, dict(zip(sql, [positions, *others], strict=True))

        parts = self.route(rest, cells).with_whole_draws().slices
        for part, found in self.fetch_parts(label, parts, select, decode, cells):
            self._kept[part.heap].append(KeptRows(part, *found))

    def keep_as(self, cell: Cell, kept: Cell, unless: int) -> None:
        """Let a kept cell stand for another, wherever it never has the value `unless`."""
        for layers in self._kept.values():
            for rows in layers:
                if kept.sql in rows.values and not (rows.values[kept.sql] == unless).any():
                    rows.values[cell.sql] = rows.values[kept.sql]

    def forget(self, cells: Sequence[Cell]) -> None:
        """Free the memory of kept cells."""
        for layers in self._kept.values():
            for rows in layers:
                for cell in cells:
                    rows.values.pop(cell.sql, None)

    def kept_pages(self, heap: Heap) -> Integers:
        """The whole pages of the heap that were kept, ascending."""
        sources = (rows.source for rows in self._kept.get(heap, ()))
        return np.unique(joined([each.items for each in sources if isinstance(each, PageSlice)]))

    def has_kept(self, slices: Sequence[Slice], cells: Sequence[Cell]) -> bool:
        """Whether memory may serve some of such a read."""
        return bool(self._kept) and any(self._kept_for(part, cells) for part in slices)

    def _kept_for(self, part: Slice, cells: Sequence[Cell]) -> list[KeptRows]:
        layers = self._kept.get(part.heap, ()) if isinstance(part, PageSlice | RowSlice) else ()
        return [rows for rows in layers if all(cell.sql in rows.values for cell in cells)]

    def _held(
        self, slices: Sequence[Slice], cells: Sequence[Cell]
    ) -> tuple[list[tuple[KeptRows, Slice]], list[Slice], Integers]:
        """The parts that memory holds, the rest, and the places of the items of both in turn."""
        held, places, rest, rest_places, before = [], [], [], [], 0
        for part in slices:
            left = np.arange(len(part.items))
            for rows in self._kept_for(part, cells):
                is_held = rows.holds(replace(part, items=part.items[left]))
                if is_held.any():
                    own, left = left[is_held], left[~is_held]
                    held.append((rows, replace(part, items=part.items[own])))
                    places.append(before + own)
            rest.append(replace(part, items=part.items[left]))
            rest_places.append(before + left)
            before += len(part.items)
        return held, rest, joined([*places, *rest_places])

    def _read_kept(self, label: str, slices: Sequence[Slice], cells: Sequence[Cell]) -> Reading:
        """A count for every item, and the cells: from memory if they are there."""
        held, rest, places = self._held(slices, cells)
        found = [Reading(*rows.read(part, [cell.sql for cell in cells])) for rows, part in held]
        if any(len(part.items) for part in rest):
            found.append(self._read_items(label, self.route(rest, cells), cells))
        whole = _joined(found, len(cells))
        return Reading(*Route([], places).in_order(whole.counts, whole.cells))

    def _read_items(self, label: str, route: Route[Any], cells: Sequence[Cell]) -> Reading:
        """A reading with a count for every item, be it a page or a position."""
        route = route.with_whole_draws()
        by_row = any(isinstance(part, RowSlice) for part in route.slices)
        asked = [*cells, POSITION] if by_row and POSITION not in cells else cells
        parts = self.read_parts(label, route.slices, asked, lambda r: r)
        if by_row:
            at = asked.index(POSITION)
            parts = [
                (part, Reading(places_in(r.cells[at], part.items)[1].astype(np.int64), r.cells))
                for part, r in parts
            ]
        found = _joined([reading for _, reading in parts], len(cells))
        if any(len(values) != found.counts.sum() for values in found.cells):
            raise table_changed()  # rows came from pages that a draw should not hold
        return Reading(*route.in_order(found.counts, found.cells))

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
        if self.has_kept(slices, [POSITION]):
            for part in slices:
                found[part.heap] += self.read(label, [part], [POSITION]).cells
        else:
            route = self.route(slices)
            for part, positions in self.read_parts(label, route.slices, [POSITION], _first_cell):
                found[part.heap].append(positions)
        rows = (RowSlice(heap, np.sort(joined(positions))) for heap, positions in found.items())
        return [part for part in rows if len(part.items)]

    def fetch_parts(
        self,
        label: str,
        slices: Sequence[AnySlice],
        select: Callable[[AnySlice, Query], str],
        decode: Callable[[Row], Result],
        cells: Sequence[Cell] = (),
    ) -> list[tuple[AnySlice, Result]]:
        """Cut the slices into parts, and run `select` on each.

        It gives one row, or as many for one part as for another, which are then joined end to end.
        """
        groups = list(self._statements(slices, cells))
        queries = []
        for group in groups:
            settings = settings_for(cells) | self.settings
            query = Query(settings=settings, pages=sum(map(self.touch, group)))
            query.sql = " UNION ALL ".join(f"({select(part, query)})" for part in group)
            queries.append(query)

        def fetch(session: Session, at: int) -> list[Result]:
            rows = session.fetch(queries[at])
            size = len(rows) // len(groups[at])
            return [decode(sum(rows[i : i + size], ())) for i in range(0, len(rows), size)]

        results = self.snapshot.share_out(label, range(len(groups)), fetch)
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
                size = most if part.draw else len(part.items)
                if group and (items + size > most or locks + part.heap.locks > most_locks):
                    yield group
                    group, items, locks = [], 0, 0
                group.append(part)
                items += size
                locks += part.heap.locks
        if group:
            yield group

    def _items_per_statement(self, slices: Sequence[Slice], cells: Sequence[Cell]) -> int:
        total = sum(len(part.items) for part in slices if not part.draw)
        shares = 2 * self.snapshot.jobs if self.snapshot.jobs > 1 else 1
        most: float = min(MOST_PAGES, max(_FEWEST_ITEMS_TO_SHARE, -(-total // shares)))
        if slices and isinstance(slices[0], PageSlice):
            most = min(most, _MOST_PAGE_CELLS / max(1, len(cells)))
        if any(cell.detoasts for cell in cells):
            most = min(most, MOST_PAGES / (1 + self.table.toast_pages / max(1, self.table.pages)))
        if rate := self.snapshot.server.limits.page_rate:
            most = min(most, rate / 4)
        return max(1, int(most))
