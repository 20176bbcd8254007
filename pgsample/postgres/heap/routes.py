"""Slices cut along the draws that hold their pages, and the way back to their own order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from pgsample.arrays import Integers, places_in, runs
from pgsample.postgres.catalog.tables import Heap
from pgsample.postgres.heap.ring import Ring
from pgsample.postgres.heap.slices import OFFSET_BITS, PageSlice, RangeSlice, RowSlice, Slice

AnySlice = TypeVar("AnySlice", bound=Slice)

_SHARE_WORTH_THE_REST = 0.75


@dataclass(frozen=True)
class Route(Generic[AnySlice]):
    """The slices to read and, unless they are those asked for, each item's place among those.

    The last `spare` places are those of pages that are read only because that is cheaper.
    """

    slices: list[AnySlice]
    places: Integers | None = None
    spare: int = 0

    @property
    def is_direct(self) -> bool:
        return self.places is None

    def items_in_order(self, values: Integers) -> Integers:
        """One value for each item, in the order that was asked for."""
        if self.places is None:
            return values
        return _scattered(values, self.places)[: len(values) - self.spare]

    def in_order(self, counts: Integers, cells: list[Integers]) -> tuple[Integers, list[Integers]]:
        """Each item's count of rows, and the rows' cells, which are reordered within their list."""
        if self.places is None:
            return counts, cells
        ordered = _scattered(counts, self.places)
        rows = runs((np.cumsum(ordered) - ordered)[self.places], counts)
        ordered = ordered[: len(counts) - self.spare]
        for at, values in enumerate(cells):
            cells[at] = _scattered(values, rows)[: ordered.sum()]
        return ordered, cells

    def with_whole_draws(self) -> "Route[AnySlice]":
        """This route, but leaving it to the client to drop the few pages that a draw has too many.

        The server would have to look every row's page up.
        """
        if self.places is None:
            return self
        slices, places, spare = [], [], 0
        cuts = np.cumsum([len(part.items) for part in self.slices])
        for part, own in zip(self.slices, np.split(self.places, cuts), strict=False):
            pages = part.draw.pages if part.draw and isinstance(part, PageSlice) else part.items
            if len(own) < _SHARE_WORTH_THE_REST * len(pages):
                pages = part.items
            is_spare = ~places_in(part.items, pages)[1]
            every = len(self.places) + spare + np.cumsum(is_spare) - 1
            every[~is_spare] = own
            slices.append(replace(part, items=pages))
            places.append(every)
            spare += len(pages) - len(own)
        return Route(slices, np.concatenate(places), spare)


def _scattered(values: Integers, places: Integers) -> Integers:
    result = np.empty_like(values)
    result[places] = values
    return result


def route_through(ring_of: Callable[[Heap], Ring], slices: Sequence[AnySlice]) -> Route[AnySlice]:
    """Cut each slice into a part for every draw that is worth reading, and a rest by position."""
    drawn = {
        part: part.pages
        for part in slices
        if ring_of(part.heap).draws.get(part.heap) and not isinstance(part, RangeSlice)
    }
    pages_drawn = sum(map(len, drawn.values()))
    if not drawn:
        return Route(list(slices))
    parts, places, before = [], [], 0
    for whole in slices:
        ring, is_left = ring_of(whole.heap), np.ones(len(whole.items), bool)
        if whole in drawn:
            pages = drawn[whole]
            on_page = whole.items >> OFFSET_BITS if isinstance(whole, RowSlice) else whole.items
            page_of_item = np.searchsorted(pages, on_page)
            for draw, is_own in ring.cover(whole.heap, pages):
                own = np.flatnonzero(is_own[page_of_item])
                if len(own) > len(draw.pages) / 2 or not ring.are_harmless(pages_drawn):
                    is_left[own] = False
                    parts.append(replace(whole, items=whole.items[own], draw=draw))
                    places.append(before + own)
        if is_left.any():
            parts.append(replace(whole, items=whole.items[is_left]))
            places.append(before + np.flatnonzero(is_left))
        before += len(whole.items)
    if not any(part.draw for part in parts):
        return Route(list(slices))
    return Route(parts, np.concatenate(places))
