"""Choose pages that the server can read through a small ring of buffers, as ANALYZE does.

Pages that are read by position stay in the shared cache. Those of TABLESAMPLE SYSTEM do not, if it
takes 1% or more of a heap that is larger than a quarter of the cache.
"""

import logging
import math
from collections import defaultdict
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers, places_in
from pgsample.postgres.catalog.tables import Heap
from pgsample.postgres.connection.session import Query, packaged_query
from pgsample.postgres.connection.snapshot import Snapshot
from pgsample.postgres.heap.slices import MOST_PAGES, OFFSET_BITS, positions_from
from pgsample.postgres.heap.system_sample import Draw, cutoff, percent_above, sampled_pages

_LEAST_PERCENT = 1.0
# So few pages do the cache no harm, and by position they can be spread and shared out at will.
_FEW_PAGES = 2048
_FEW_PAGES_SHARE_OF_CACHE = 0.1
_ALWAYS_FEW_PAGES = 200
# Every statement takes a new ring of 32 buffers.
_SMALLEST_DRAW = 1024
_AMPLE_DRAWS = 8
# Draws overlap, so the last pages of a heap would cost many passes over it.
_MOST_PASSES = 4
_LEAST_SHARE_WANTED = 1 / 8
_CATALOG_ROWS_CHECKED = 2000

logger = logging.getLogger(__name__)


class Ring:
    """The draws that were made of some heaps of one server."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.draws: dict[Heap, list[Draw]] = defaultdict(list)

    @cached_property
    def _cache_pages(self) -> int:
        return int(self._snapshot.fetch(packaged_query("heap/cache_pages"))[0].pages)

    @cached_property
    def _is_predictable(self) -> bool:
        """Whether the server's sample of a catalog falls on the pages that we expect."""
        half = Draw(1, 50.0, np.empty(0, np.int64))
        rows = f"SELECT ctid FROM pg_attribute{half.sql} LIMIT {_CATALOG_ROWS_CHECKED}"
        [(data,)] = self._snapshot.fetch(
            Query(f"SELECT string_agg(tidsend(ctid), '') FROM ({rows}) AS sampled")
        )
        found = positions_from(data) >> OFFSET_BITS
        expected, _ = sampled_pages(int(found.max(initial=0)) + 1, half.seed, half.percent)
        if len(found) and np.isin(found, expected).all():
            return True
        logger.info("Reading by position, as the server's TABLESAMPLE takes unexpected pages.")
        return False

    def are_few(self, pages: int) -> bool:
        """Whether so many pages are best read by position."""
        return pages <= _ALWAYS_FEW_PAGES or pages <= self.few_pages

    def are_harmless(self, pages: int) -> bool:
        """Whether so many pages would take only a small part of the cache."""
        return pages <= _ALWAYS_FEW_PAGES or pages <= _FEW_PAGES_SHARE_OF_CACHE * self._cache_pages

    @property
    def few_pages(self) -> int:
        return min(_FEW_PAGES, int(_FEW_PAGES_SHARE_OF_CACHE * self._cache_pages))

    def serves(self, heap: Heap) -> bool:
        """Whether the server has a ring for the heap, and we can tell what it reads."""
        if heap.reads_siblings or heap.pages <= _ALWAYS_FEW_PAGES:
            return False
        return heap.pages > self._cache_pages // 4 and self._is_predictable

    def smallest_draw(self, heap: Heap) -> int:
        """A number of pages that hardly ever needs a percentage too low for the ring."""
        least = _ring_minimum(heap)
        return max(math.ceil(least + 3 * math.sqrt(least)), min(_SMALLEST_DRAW, self.few_pages))

    def can_draw(self, heap: Heap, share: float) -> bool:
        """Whether that share of the heap's pages is worth reading through the ring."""
        return (
            _LEAST_PERCENT / 100 <= share < -math.expm1(-_MOST_PASSES)
            and self.serves(heap)
            and reads_to_find(share) * heap.pages >= self.smallest_draw(heap)
        )

    def choose(
        self, heap: Heap, count: int, rng: np.random.Generator, known: Integers | None = None
    ) -> Integers:
        """A uniform choice of `count` ascending pages, by draws where those are worthwhile.

        It has as many as possible of the `known` pages, which must be a uniform choice themselves.
        """
        if known is None or not len(known):
            if not self.can_draw(heap, count / heap.pages):
                return np.sort(rng.choice(heap.pages, count, replace=False, shuffle=False))
            known = np.empty(0, np.int64)
        if count <= len(known):
            return np.sort(rng.choice(known, count, replace=False, shuffle=False))
        count -= len(known)
        if self.can_draw(heap, count / (heap.pages - len(known))):
            return np.union1d(known, self.draw(heap, count, rng, known)[0])
        others = np.delete(np.arange(heap.pages), known)
        return np.union1d(known, rng.choice(others, count, replace=False, shuffle=False))

    def draw(
        self,
        heap: Heap,
        count: int,
        rng: np.random.Generator,
        taken: Integers,
        most_reads: float = math.inf,
    ) -> tuple[Integers, int]:
        """A uniform choice of `count` pages that are not `taken`, and the reads that it costs.

        There are fewer only if `most_reads` runs out. The choice does not depend on the number of
        connections. With a page rate, the draws are the smallest that the ring allows.
        """
        is_taken = np.zeros(heap.pages, bool)
        is_taken[taken] = True
        free, smallest = heap.pages - len(taken), self.smallest_draw(heap)
        usual = smallest
        if count and not self._snapshot.server.limits.page_rate:
            ample = reads_to_find(count / free) * heap.pages / _AMPLE_DRAWS
            usual = max(smallest, int(min(ample, MOST_PAGES / 2)))
        chosen, reads = [np.empty(0, np.int64)], 0
        while count:
            needed = min(reads_to_find(count / free), _MOST_PASSES) * heap.pages
            if min(needed, most_reads - reads) < max(smallest / 2, _ring_minimum(heap)):
                break
            size = _draw_size(needed, usual)
            wanted = count if size >= needed else round(-free * math.expm1(-size / heap.pages))
            most_pages = min(most_reads - reads, max(MOST_PAGES, smallest))
            draw, new = _draw(heap, max(1, wanted), free, is_taken, int(most_pages), rng)
            if draw.percent >= _LEAST_PERCENT:
                self.draws[heap].append(draw)
                is_taken[new] = True
                chosen.append(new)
                count, free, reads = count - len(new), free - len(new), reads + len(draw.pages)
        if rest := int(max(0, min(count, most_reads - reads))):
            chosen.append(rng.choice(np.flatnonzero(~is_taken), rest, replace=False))
        return np.sort(np.concatenate(chosen)), reads + rest

    def cover(self, heap: Heap, pages: Integers) -> list[tuple[Draw, NDArray[np.bool_]]]:
        """The draws to read for the ascending `pages`, each with the pages that it is to give."""

        def places(draw: Draw) -> Integers:
            at, is_wanted = places_in(pages, draw.pages)
            return at[is_wanted]

        found = [(draw, places(draw)) for draw in self.draws.get(heap, ())]
        found.sort(key=lambda pair: -len(pair[1]) / len(pair[0].pages))
        is_left, covering = np.ones(len(pages), bool), []
        for draw, at in found:
            is_worthwhile = len(at) >= _LEAST_SHARE_WANTED * len(draw.pages)
            if is_worthwhile and len(own := at[is_left[at]]) > len(draw.pages) / 100:
                is_own = np.zeros(len(pages), bool)
                is_own[own], is_left[own] = True, False
                covering.append((draw, is_own))
        return covering


def _ring_minimum(heap: Heap) -> float:
    return heap.pages * _LEAST_PERCENT / 100 + 2


def reads_to_find(share: float) -> float:
    """The passes over a heap in which small, independent draws find that share of its pages."""
    return -math.log1p(-share) if share < 1 else math.inf


def _draw_size(reads: float, smallest: int) -> float:
    """The size of equal draws, of which there is an even number for two connections to share."""
    draws = max(1, int(reads / smallest))
    if draws % 2 and draws > 1 and reads / (draws - 1) <= MOST_PAGES:
        draws -= 1
    return reads / draws


def _draw(
    heap: Heap,
    wanted: int,
    free: int,
    is_taken: NDArray[np.bool_],
    most_pages: int,
    rng: np.random.Generator,
) -> tuple[Draw, Integers]:
    """A draw that just takes in `wanted` new pages, unless it would pass `most_pages`, and those.

    Pages enter in the order of their hashes, which is a random one.
    """
    seed = int(rng.integers(1, 2**52))
    ample = min(100.0, 100 * (wanted + 6 * math.sqrt(wanted) + 10) / free)
    pages, hashes = sampled_pages(heap.pages, seed, ample)
    order = np.argsort(hashes, kind="stable")
    # One short, for a page whose hash the percentage is too coarse to keep out.
    entering = order[: most_pages - 1]
    new = entering[~is_taken[pages[entering]]][:wanted]
    percent = percent_above(int(hashes[new[-1] if len(new) == wanted else entering[-1]]))
    return Draw(seed, percent, pages[hashes < cutoff(percent)]), pages[new]
