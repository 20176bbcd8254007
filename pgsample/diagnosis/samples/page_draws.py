"""The pages of each round, drawn so that the server can read them through its ring."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_plan import page_rounds
from pgsample.postgres.catalog.tables import Heap
from pgsample.postgres.heap.reader import Reader, joined
from pgsample.postgres.heap.ring import reads_to_find
from pgsample.postgres.heap.slices import locate

_SHARE_WORTH_ROUNDING_UP = 0.7


def draw_rounds(
    reader: Reader,
    budget: int,
    rng: np.random.Generator,
    *,
    fewest_pages: int = 0,
    by_position: bool = False,
) -> Sequence[Integers]:
    """Disjoint, ascending page numbers through all heaps; every page is equally likely.

    The rounds are those of `page_rounds`, with the first ones joined until there are
    `fewest_pages`. A heap's share of a round is drawn anew where the ring can read it, and only
    once the round is asked for. Reading each round once costs `budget` pages at most.
    If the reader has kept enough pages, the rounds are spread over those and cost nothing.
    """
    table = reader.table
    kept = _kept_pages(reader, budget, rng)
    if len(kept):
        rounds = [kept[ranks] for ranks in page_rounds(len(kept), budget, rng)]
        return _with_first_of(fewest_pages, rounds)
    # Only reads by position reach every page in short statements.
    heaps = table.heaps if budget < table.pages and not by_position else ()
    served = [
        heap
        for heap in heaps
        if not reader.ring_of(heap).are_few(budget)
        and reader.ring_of(heap).can_draw(heap, budget / table.pages)
    ]
    planned = list(page_rounds(table.pages, _pages_within(budget, table.pages, served), rng))
    planned = _with_first_of(fewest_pages, planned)
    if not served:
        return planned
    # A generator of their own, or later rounds would depend on what was drawn meanwhile.
    [rng] = rng.spawn(1)
    _round_up(reader, max(served, key=lambda heap: heap.pages), planned, rng)
    return _LazyRounds(_redrawn(reader, served, planned, budget, rng), len(planned))


def _with_first_of(fewest_pages: int, rounds: list[Integers]) -> list[Integers]:
    while len(rounds) > 1 and len(rounds[0]) < fewest_pages:
        rounds[:2] = [np.union1d(*rounds[:2])]
    return rounds


def _kept_pages(reader: Reader, budget: int, rng: np.random.Generator) -> Integers:
    """The uniform pages that the reader has in memory, if they fill the budget."""
    heaps = [heap for heap in reader.table.heaps if heap.pages]
    kept = [reader.kept_pages(heap) for heap in heaps]
    if not kept or sum(map(len, kept)) < budget:
        return joined([])
    # A small heap's share was rounded up.
    share = min(len(pages) / heap.pages for heap, pages in zip(heaps, kept, strict=True))
    shares, start = [], 0
    for heap, pages in zip(heaps, kept, strict=True):
        count = min(len(pages), int(share * heap.pages + rng.random()))
        shares.append(start + np.sort(rng.choice(pages, count, replace=False, shuffle=False)))
        start += heap.pages
    return joined(shares)


def _pages_within(budget: int, total_pages: int, served: Sequence[Heap]) -> int:
    """The different pages that `budget` reads will find, given that draws overlap."""
    if not served:
        return budget
    drawn = sum(heap.pages for heap in served)

    def reads(pages: int) -> int:
        repeats = max(0.0, drawn * (reads_to_find(pages / total_pages) - pages / total_pages))
        return pages + math.ceil(repeats + 2 * math.sqrt(repeats))

    return max(1, bisect_right(range(budget + 1), budget, key=reads) - 1)


def _round_up(
    reader: Reader, largest: Heap, planned: list[Integers], rng: np.random.Generator
) -> None:
    """Let a round take pages from the last, if that brings it or them into the ring."""
    ring = reader.ring_of(largest)
    one_draw = math.ceil(ring.smallest_draw(largest) / largest.pages * reader.table.pages)
    for at, pages in enumerate(planned[:-1]):
        # Two connections read two draws sooner than one reads a larger one.
        needed = one_draw if len(pages) < one_draw else 2 * one_draw
        missing, last = needed - len(pages), planned[-1]
        is_near = len(pages) >= _SHARE_WORTH_ROUNDING_UP * needed and len(last) - missing >= needed
        is_last_chance = at == len(planned) - 2 and len(last) < one_draw
        if 0 < missing < len(last) and (is_near or is_last_chance) and not ring.are_few(len(pages)):
            moved = rng.choice(len(last), missing, replace=False)
            planned[at], planned[-1] = np.union1d(pages, last[moved]), np.delete(last, moved)


def _redrawn(
    reader: Reader,
    served: Sequence[Heap],
    planned: Sequence[Integers],
    budget: int,
    rng: np.random.Generator,
) -> Iterator[Integers]:
    heaps = reader.table.heaps
    starts = np.cumsum([0, *(heap.pages for heap in heaps)])
    taken = dict.fromkeys(served, joined([]))
    spare = budget - sum(map(len, planned))
    for pages in planned:
        shares = locate(heaps, pages)
        for at, heap in enumerate(heaps):
            if heap not in taken:
                continue
            ring, count = reader.ring_of(heap), len(shares[at])
            is_large = not ring.are_few(len(pages)) and ring.can_draw(heap, count / heap.pages)
            # Once a heap has left the plan, its planned pages may have been read.
            if is_large or np.isin(shares[at], taken[heap]).any():
                shares[at], reads = ring.draw(heap, count, rng, taken[heap], count + spare)
                spare -= reads - count
            taken[heap] = joined([taken[heap], shares[at]])
        yield joined([start + share for start, share in zip(starts, shares, strict=False)])


class _LazyRounds(Sequence[Integers]):
    """Rounds that are drawn when they are first asked for: most columns stop after one."""

    def __init__(self, coming: Iterator[Integers], count: int) -> None:
        self._coming, self._count = coming, count
        self._drawn: list[Integers] = []

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Integers: ...
    @overload
    def __getitem__(self, index: slice) -> list[Integers]: ...
    def __getitem__(self, index: int | slice) -> Integers | list[Integers]:
        if isinstance(index, slice):
            return [self[at] for at in range(self._count)[index]]
        index = range(self._count)[index]
        while len(self._drawn) <= index:
            self._drawn.append(next(self._coming))
        return self._drawn[index]
