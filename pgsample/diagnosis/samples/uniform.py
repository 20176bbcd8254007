"""A true uniform sample: every subset of the rows is equally likely, however pages are filled."""

import math
from collections.abc import Sequence

import numpy as np

from pgsample import defaults
from pgsample.arrays import Integers
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.codes import keep_codes
from pgsample.postgres.heap.positions import CountedPages, count_rows
from pgsample.postgres.heap.reader import Reader, joined
from pgsample.postgres.heap.ring import reads_to_find
from pgsample.postgres.heap.slices import (
    OFFSET_BITS,
    BernoulliSlice,
    PageSlice,
    RowSlice,
    pick_rows,
)

# A page costs about twice as much to probe as to scan, and this many probes a page touch half.
_PROBES_PER_PAGE_WORTH_A_SCAN = 0.7
_PAGES_FOR_A_BOUND = defaults.PAGES
_MOST_EXACT_PAGES = 1_000_000
_COST_OF_EXACTNESS = 1.25  # the most that is paid for it, as a multiple of the pages
_LABEL = "Drawing uniform rows"


def uniform_rows(
    reader: Reader,
    size: int,
    rng: np.random.Generator,
    expected_rows: float,
    slots_per_page: int | None = None,
    keep: Sequence[Column] = (),
    most_passes: float = math.inf,
) -> list[RowSlice]:
    """`size` rows, or all if there are no more. `expected_rows` affects only the cost.

    `slots_per_page` trades exactness for cost: a row at a later offset may never be drawn.
    Where the ring is used, the codes of the columns to `keep` are read in the same pass.
    One scan takes the place of draws that would cost over `most_passes` of the table.

    Both methods treat all rows alike, and whether to go on depends only on how many were found.
    So the rows found are a uniform subset of that size, and so is a uniform subset of them.
    """
    per_page = slots_per_page or reader.table.max_rows_per_page
    # Five standard deviations to spare: a second attempt is rare.
    aim = 1.02 * size + 5 * math.sqrt(size) + 10
    fraction, is_first = aim / max(expected_rows, 1), True
    while True:
        fraction = min(fraction, 1.0)
        uses_ring = has_ring(reader, _chance_of_a_hit(fraction, per_page), most_passes)
        if uses_ring or fraction * per_page <= _PROBES_PER_PAGE_WORTH_A_SCAN:
            probes = _probes(reader, fraction, per_page, rng, on_kept_pages=is_first)
            if uses_ring and keep:
                keep_codes(reader, _LABEL, probes, keep)
            slices = reader.find_rows(_LABEL, probes)
        else:
            slices = _scan(reader, fraction, rng)
        found = sum(len(part.items) for part in slices)
        if found >= size:
            return pick_rows(slices, np.sort(rng.choice(found, size, replace=False, shuffle=False)))
        if fraction == 1:
            return slices
        fraction, is_first = fraction * min(1.1 * aim / max(found, 1), 100), False


def has_ring(reader: Reader, share: float, most_passes: float = math.inf) -> bool:
    """Whether the ring would serve a read of that share of the table's pages."""
    pages = round(share * reader.table.pages)
    return reads_to_find(share) <= most_passes and any(
        not reader.ring_of(heap).are_few(pages) and reader.ring_of(heap).can_draw(heap, share)
        for heap in reader.table.heaps
    )


def uniform_pages(reader: Reader, pages: int, rng: np.random.Generator) -> list[PageSlice]:
    """A uniform choice of each heap's share of `pages`, rounded up."""
    table = reader.table
    return [
        PageSlice(
            heap, reader.ring_of(heap).choose(heap, -(-pages * heap.pages // table.pages), rng)
        )
        for heap in table.heaps
        if heap.pages
    ]


def slots_worth_drawing(
    reader: Reader,
    size: int,
    expected_rows: float,
    rng: np.random.Generator,
    last_offset: int | None = None,
    most_passes: float = math.inf,
) -> int:
    """The offsets to draw from: all that a page can have, unless that costs much more.

    With five rows a page, 98% of such draws miss. The highest offset on 30,000 uniform pages then
    stands in: with 95% confidence, under 0.01% of the pages have a row past it. Pass that as
    `last_offset` if it is known.
    """
    table = reader.table
    probes = size * table.max_rows_per_page * table.pages / max(expected_rows, 1)
    bounded = size + (_PAGES_FOR_A_BOUND if last_offset is None else 0)
    if probes <= _COST_OF_EXACTNESS * bounded or table.pages <= _PAGES_FOR_A_BOUND:
        return table.max_rows_per_page
    # Heaps that fit the cache cost one scan at most, and do it no harm.
    is_served = any(reader.ring_of(heap).serves(heap) for heap in table.heaps)
    if not is_served and min(probes, table.pages) <= _MOST_EXACT_PAGES:
        return table.max_rows_per_page
    if last_offset is None:
        if sum(reads_to_find(n / table.pages) for n in (_PAGES_FOR_A_BOUND, size)) > most_passes:
            return table.max_rows_per_page  # a scan costs less than the bound and the rows
        counted = count_rows(reader, uniform_pages(reader, _PAGES_FOR_A_BOUND, rng))
        last_offset = highest_offset(counted)
    return last_offset or table.max_rows_per_page


def highest_offset(uniform: Sequence[CountedPages]) -> int | None:
    """The highest offset on uniform pages, if they are enough to bound the others'."""
    if sum(len(member.counts) for member in uniform) < _PAGES_FOR_A_BOUND:
        return None
    return max(int(member.last_offsets.max()) for member in uniform)


def _chance_of_a_hit(fraction: float, per_page: int) -> float:
    return -math.expm1(per_page * math.log1p(-fraction)) if fraction < 1 else 1.0


def _probes(
    reader: Reader, fraction: float, per_page: int, rng: np.random.Generator, *, on_kept_pages: bool
) -> list[RowSlice]:
    """Each slot that a page could have, independently with chance `fraction`.

    The pages with a hit are then a uniform choice, which the ring can read.
    """
    chance, probes = _chance_of_a_hit(fraction, per_page), []
    for heap in reader.table.heaps:
        if count := int(rng.binomial(heap.pages, chance)):
            known = reader.kept_pages(heap) if on_kept_pages else None
            pages = reader.ring_of(heap).choose(heap, count, rng, known)
            probes.append(RowSlice(heap, _slots_hit(pages, fraction, per_page, rng)))
    return probes


def _slots_hit(
    pages: Integers, fraction: float, per_page: int, rng: np.random.Generator
) -> Integers:
    """The ascending positions that are hit, given that each page has a hit."""
    # The first hit is geometric, cut off at the page's end; the gaps after it are geometric too.
    misses = math.log1p(-fraction) if fraction < 1 else -math.inf
    first = np.log1p(-_chance_of_a_hit(fraction, per_page) * rng.random(len(pages))) / misses
    offsets, hits = np.minimum(first.astype(np.int64) + 1, per_page), []
    while len(pages):
        hits.append(pages << OFFSET_BITS | offsets)
        offsets = offsets + rng.geometric(fraction, len(pages))
        pages, offsets = pages[offsets <= per_page], offsets[offsets <= per_page]
    return np.sort(joined(hits))


def _scan(reader: Reader, fraction: float, rng: np.random.Generator) -> list[RowSlice]:
    # A seed for each heap: the server's coin depends only on the seed and the position.
    scans = [
        BernoulliSlice(heap, np.arange(heap.pages), fraction, seed=int(rng.integers(2**52)))
        for heap in reader.table.heaps
    ]
    return reader.find_rows(_LABEL, scans)
