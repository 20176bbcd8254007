"""Where the live rows of chosen pages are, without reading any value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.postgres.connection.failures import table_changed
from pgsample.postgres.connection.session import Query, Row
from pgsample.postgres.heap.reader import POSITION, Reader, integers, joined
from pgsample.postgres.heap.slices import OFFSET_BITS, PageSlice, RowSlice, split_among

_PAGES_LISTED_AT_ONCE = 50_000


@dataclass(frozen=True)
class CountedPages:
    """Pages, with the number of live rows on each and the offset of the last.

    The offsets of a page's rows begin at its place in `listed_from`, unless that is -1.
    """

    pages: PageSlice
    counts: Integers
    last_offsets: Integers
    listed_from: Integers
    listed_offsets: NDArray[np.uint16]

    @property
    def rows(self) -> int:
        return int(self.counts.sum())


def count_rows(
    reader: Reader, slices: Sequence[PageSlice], *, to_locate: bool = False
) -> list[CountedPages]:
    """The live rows of each slice's pages. `to_locate` spares `locate_rows` a pass of the ring."""

    def decode(row: Row) -> tuple[Integers, Integers, NDArray[np.uint16]]:
        # Each ctid takes five 16-bit words, of which the last is its offset.
        listed = np.frombuffer(b"".join(filter(None, row[2:])), ">u2")[4::5].astype(np.uint16)
        return integers(row[0], 4), integers(row[1], POSITION.width) & 0xFFFF, listed

    def select(part: PageSlice, query: Query) -> str:
        return part.counting_sql(query, lists_gapped=to_locate)

    offsets = np.empty(0, np.uint16)
    if reader.has_kept(slices, [POSITION]):
        listing = reader.read("Counting rows", slices, [POSITION])
        lasts = np.append(0, listing.cells[0] & 0xFFFF)[np.cumsum(listing.counts)]
        found = [listing.counts, np.where(listing.counts > 0, lasts, 0), np.full(len(lasts), -1)]
    else:
        route = reader.route(slices).with_whole_draws()
        parts = reader.fetch_parts("Counting rows", route.slices, select, decode)
        counts, lasts = joined([each[0] for _, each in parts]), joined([e[1] for _, e in parts])
        offsets = np.concatenate([offsets, *(each[2] for _, each in parts)])
        is_drawn = joined([np.full(len(part.items), bool(part.draw)) for part, _ in parts])
        listed = counts * (counts != lasts) * is_drawn * to_locate
        starts = np.where(listed > 0, np.cumsum(listed) - listed, -1)
        found = [route.items_in_order(each) for each in (counts, lasts, starts)]
    cuts = np.cumsum([len(part.items) for part in slices])
    shares = zip(slices, *(np.split(each, cuts) for each in found), strict=False)
    return [CountedPages(part, n, last, first, offsets) for part, n, last, first in shares]


def locate_rows(reader: Reader, chosen: Sequence[tuple[CountedPages, Integers]]) -> list[RowSlice]:
    """Turn ascending row numbers, counted through the live rows of some pages, into positions.

    The k-th row of a page without gaps is at offset k. Other pages are read again, unless listed.
    """
    located, gapped = [], []
    for counted, rows in chosen:
        ends = np.cumsum(counted.counts)
        page = np.searchsorted(ends, rows, side="right")
        nth = rows - (ends[page] - counted.counts[page]) + 1
        is_listed = counted.listed_from[page] >= 0
        nth[is_listed] = counted.listed_offsets[(counted.listed_from[page] + nth - 1)[is_listed]]
        located.append(RowSlice(counted.pages.heap, counted.pages.items[page] << OFFSET_BITS | nth))
        has_gaps = np.flatnonzero((counted.counts != counted.last_offsets)[page] & ~is_listed)
        for start in range(0, len(has_gaps), _PAGES_LISTED_AT_ONCE):
            gapped.append((located[-1], has_gaps[start : start + _PAGES_LISTED_AT_ONCE]))
    batch: list[tuple[RowSlice, Integers]] = []
    waiting = 0
    for entry in gapped:
        batch.append(entry)
        waiting += len(entry[1])
        if waiting >= _PAGES_LISTED_AT_ONCE or entry is gapped[-1]:
            _step_over_gaps(reader, batch)
            batch, waiting = [], 0
    return [part for part in located if len(part.items)]


def locate_through(
    reader: Reader, members: Sequence[CountedPages], rows: Integers
) -> list[RowSlice]:
    """The positions of ascending row numbers that count through all the members."""
    shares = split_among([member.rows for member in members], rows)
    return locate_rows(reader, list(zip(members, shares, strict=True)))


def _step_over_gaps(reader: Reader, batch: Sequence[tuple[RowSlice, Integers]]) -> None:
    """Replace, in place, each `page << 16 | k` with the position of that page's k-th live row."""
    slices = [PageSlice(part.heap, RowSlice(part.heap, part.items[at]).pages) for part, at in batch]
    listing = reader.read("Finding rows", slices, [POSITION])
    firsts = np.cumsum(listing.counts) - listing.counts
    pages_before = 0
    for (part, at), listed in zip(batch, slices, strict=True):
        page = pages_before + np.searchsorted(listed.items, part.items[at] >> OFFSET_BITS)
        nth = part.items[at] & 0xFFFF
        if np.any(nth > listing.counts[page]):
            raise table_changed()
        part.items[at] = listing.cells[0][firsts[page] + nth - 1]
        pages_before += len(listed.items)
