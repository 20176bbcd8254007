"""Parts of a heap, and the SQL that reads each and nothing more.

A row's position is one integer, page << 16 | offset, which sorts as its ctid does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from pgsample.arrays import Integers
from pgsample.postgres.catalog.tables import Heap
from pgsample.postgres.connection.session import Query, wire_array
from pgsample.postgres.heap.system_sample import Draw

OFFSET_BITS = 16
# A statement holds its locks while it runs and its result in memory, so both are bounded.
MOST_PAGES = 8192
ON_PAGE = "ctid >= pgsample_page.low AND ctid <= pgsample_page.high"
_DRAWN_COUNT = "int4send(upto - before)"
_GAPPED = (
    "CASE WHEN upto > before AND substr(tidsend(at[upto]), 5) <> int2send((upto - before)::int2) "
    "THEN substr(array_send(at[before + 1:upto]), 21) END"
)
_NO_INDEXES = {f"enable_{kind}scan": "off" for kind in ("index", "indexonly", "bitmap")}


def tid_array(positions: Integers) -> object:
    return wire_array("tid", (">u4", positions >> OFFSET_BITS), (">u2", positions & 0xFFFF))


def positions_from(data: bytes | None) -> Integers:
    """The positions in a run of ctids, as tidsend writes them."""
    parts = np.frombuffer(data or b"", np.dtype([("page", ">u4"), ("offset", ">u2")]))
    positions: Integers = parts["page"].astype(np.int64) << OFFSET_BITS | parts["offset"]
    return positions


def page_bounds(query: Query, pages: Integers) -> str:
    """Two bound arrays: each page's lowest and highest ctid, to be unnested for ON_PAGE."""
    firsts = pages << OFFSET_BITS
    return f"{query.bind(tid_array(firsts))}, {query.bind(tid_array(firsts | 0xFFFF))}"


@dataclass(frozen=True, eq=False)
class Slice:
    """Whole pages or single rows of one heap; `items` ascend.

    With a `draw` that holds all their pages, they are read through it, and so in one statement.
    """

    heap: Heap
    items: Integers
    draw: Draw | None = field(default=None, kw_only=True)

    @property
    def pages(self) -> Integers:
        return self.items

    def split(self, most: int) -> Iterator[Self]:
        most = len(self.items) if self.draw else most
        for start in range(0, len(self.items), most):
            yield replace(self, items=self.items[start : start + most])

    def _source(self, query: Query) -> str:
        """FROM and WHERE, for further conditions to follow."""
        if self.heap.bounds:
            # An index on the partition key could serve the bounds, and give rows in its own order.
            query.settings |= _NO_INDEXES
        method = self.draw.sql if self.draw else ""
        return f"FROM {self.heap.relation_sql}{method} WHERE {self.heap.condition}"

    def rows_sql(self, query: Query, select: str) -> str:
        """Select from each row, in physical order."""
        raise NotImplementedError

    def packed_sql(self, query: Query, cells: Sequence[str]) -> str:
        """One row: the count of rows (for each page, if read by page), then each cell's bytes."""
        packed = "".join(f", string_agg({cell}, '')" for cell in cells)
        return self.rows_sql(query, f"int4send(count(*)::int4){packed}")


class RowSlice(Slice):
    """Single rows: `items` are positions. Those that hold no visible row yield none."""

    @property
    def pages(self) -> Integers:
        pages = self.items >> OFFSET_BITS
        return pages[np.diff(pages, prepend=-1) > 0]

    def rows_sql(self, query: Query, select: str) -> str:
        return (
            f"SELECT {select} {self._source(query)} "
            f"AND ctid = ANY ({query.bind(tid_array(self.items))})"
        )


class PageSlice(Slice):
    """Whole pages: `items` are page numbers."""

    def _each_page_sql(self, query: Query, select: str) -> str:
        """A FROM clause that runs `select` on each page in turn.

        OFFSET 0 keeps this one range scan a page; as a plain join it would read the whole heap.
        """
        return (
            f"FROM unnest({page_bounds(query, self.items)}) AS pgsample_page (low, high), "
            f"LATERAL (SELECT {select} {self._source(query)} AND {ON_PAGE} OFFSET 0) AS found"
        )

    def _drawn_pages_sql(self, query: Query, per_page: Sequence[str], cells: Sequence[str]) -> str:
        """One row: each of `per_page` packed for the pages, then each cell for the rows.

        `per_page` sees the ctids in the array `at`, and a page's as those after `before` up to
        `upto`. Bisecting that array costs far less than sending a ctid for every row.
        """
        inner = "".join(f", string_agg({cell}, '') AS c{i}" for i, cell in enumerate(cells))
        found = self.rows_sql(query, f"coalesce(array_agg(ctid), '{{}}') AS at{inner}")
        packed = ", ".join(f"string_agg({sql}, '')" for sql in per_page)
        return (
            f"SELECT pages.*{''.join(f', c{i}' for i in range(len(cells)))} "
            f"FROM ({found}) AS found, LATERAL (SELECT {packed} FROM ("
            "SELECT width_bucket(low, at) AS before, width_bucket(high, at) AS upto "
            f"FROM unnest({page_bounds(query, self.items)}) AS pgsample_page (low, high) OFFSET 0"
            ") AS page) AS pages"
        )

    def rows_sql(self, query: Query, select: str) -> str:
        if not self.draw:
            return f"SELECT found.* {self._each_page_sql(query, select)}"
        sql = f"SELECT {select} {self._source(query)}"
        if len(self.items) == len(self.draw.pages):
            return sql
        is_wanted = np.isin(self.draw.pages, self.items, assume_unique=True)
        changes = self.draw.pages[np.diff(is_wanted, prepend=False)]
        edges = query.bind(tid_array(changes << OFFSET_BITS))
        return f"{sql} AND width_bucket(ctid, {edges}) & 1 = 1"

    def counting_sql(self, query: Query, *, lists_gapped: bool = False) -> str:
        """One row: each page's count of rows, then the ctid of each page's last.

        With `lists_gapped` a draw adds the ctids of its pages with gaps, each after a length word.
        """
        if self.draw:
            last = "tidsend(CASE WHEN upto > before THEN at[upto] ELSE '(0,0)' END)"
            per_page = [_DRAWN_COUNT, last, _GAPPED] if lists_gapped else [_DRAWN_COUNT, last]
            return self._drawn_pages_sql(query, per_page, [])
        return (
            "SELECT string_agg(int4send(n), ''), string_agg(tidsend(coalesce(last, '(0,0)')), '') "
            + self._each_page_sql(query, "count(*)::int4 AS n, max(ctid) AS last")
        )

    def packed_sql(self, query: Query, cells: Sequence[str]) -> str:
        if self.draw:
            return self._drawn_pages_sql(query, [_DRAWN_COUNT], cells)
        inner = "".join(f", string_agg({cell}, '') AS c{i}" for i, cell in enumerate(cells))
        outer = "".join(f", string_agg(c{i}, '')" for i in range(len(cells)))
        pages = self._each_page_sql(query, f"count(*)::int4 AS n{inner}")
        return f"SELECT string_agg(int4send(n), ''){outer} {pages}"


class RangeSlice(Slice):
    """A run of pages: `items` are consecutive page numbers."""

    def rows_sql(self, query: Query, select: str) -> str:
        return (
            f"SELECT {select} {self._source(query)} "
            f"AND ctid >= '({self.items[0]},0)' AND ctid <= '({self.items[-1]},65535)'"
        )


@dataclass(frozen=True, eq=False)
class BernoulliSlice(RangeSlice):
    """Each row of a run of pages, independently with chance `fraction`."""

    fraction: float = 1.0
    seed: int = 0

    def rows_sql(self, query: Query, select: str) -> str:
        cutoff = min(round(self.fraction * 2**64), 2**64 - 1) - 2**63
        coin = f"hashtidextended(ctid, {self.seed}) <= {cutoff}"
        return f"{super().rows_sql(query, select)} AND {coin}"


def all_pages_of(heaps: Sequence[Heap]) -> list[PageSlice]:
    return [PageSlice(heap, np.arange(heap.pages)) for heap in heaps]


def split_among(sizes: Sequence[int], numbers: Integers) -> list[Integers]:
    """Each part's share, from its own 0, of ascending `numbers` that count through all parts."""
    starts = np.cumsum([0, *sizes])
    cuts = np.searchsorted(numbers, starts)
    return [numbers[cuts[i] : cuts[i + 1]] - starts[i] for i in range(len(sizes))]


def locate(heaps: Sequence[Heap], numbers: Integers, per_page: int = 1) -> list[Integers]:
    """Share out ascending `numbers`, which count through all the heaps, `per_page` to a page."""
    return split_among([heap.pages * per_page for heap in heaps], numbers)


def pages_at(heaps: Sequence[Heap], pages: Integers) -> list[PageSlice]:
    """Each heap's slice of ascending page numbers, which count through all the heaps."""
    return [PageSlice(*share) for share in zip(heaps, locate(heaps, pages), strict=True)]


def pick_rows(slices: Sequence[RowSlice], indexes: Integers) -> list[RowSlice]:
    """The rows at ascending `indexes`, which count through all the slices."""
    shares = zip(slices, split_among([len(part.items) for part in slices], indexes), strict=True)
    return [RowSlice(part.heap, part.items[own]) for part, own in shares if len(own)]
