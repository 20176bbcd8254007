"""A true uniform sample: every subset of the rows is equally likely, however pages are filled."""

import math

import numpy as np

from pgsample.arrays import Integers
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.slices import OFFSET_BITS, BernoulliSlice, RowSlice, locate, pick_rows

# A page costs about twice as much to probe as to scan, and this many probes a page touch half.
_PROBES_PER_PAGE_WORTH_A_SCAN = 0.7
_MOST_PAGES_IN_ONE_PASS = 2**19


def uniform_rows(
    reader: Reader,
    size: int,
    rng: np.random.Generator,
    expected_rows: float,
    slots_per_page: int | None = None,
) -> list[RowSlice]:
    """`size` rows, or all if there are no more. `expected_rows` affects only the cost.

    `slots_per_page` trades exactness for cost: a row at a later offset may never be drawn.

    Both methods treat all rows alike, and whether to go on depends only on how many were found.
    So the rows found are a uniform subset of that size, and so is a uniform subset of them.
    """
    per_page = slots_per_page or reader.table.max_rows_per_page
    # Five standard deviations to spare: a second attempt is rare.
    aim = 1.02 * size + 5 * math.sqrt(size) + 10
    fraction = aim / max(expected_rows, 1)
    while True:
        fraction = min(fraction, 1.0)
        if fraction * per_page > _PROBES_PER_PAGE_WORTH_A_SCAN:
            slices = _scan(reader, fraction, rng)
        else:
            slices = _probe(reader, fraction, per_page, rng)
        found = sum(len(part.items) for part in slices)
        if found >= size:
            return pick_rows(slices, np.sort(rng.choice(found, size, replace=False, shuffle=False)))
        if fraction == 1:
            return slices
        fraction *= min(1.1 * aim / max(found, 1), 100)


def _probe(
    reader: Reader, fraction: float, per_page: int, rng: np.random.Generator
) -> list[RowSlice]:
    """Draw from every slot that a page could have, and keep the slots that hold a row."""
    table = reader.table
    slots = table.pages * per_page
    drawn = np.sort(rng.choice(slots, math.ceil(fraction * slots), replace=False, shuffle=False))

    def positions(numbers: Integers) -> Integers:
        return numbers // per_page << OFFSET_BITS | numbers % per_page + 1

    shares = zip(table.heaps, locate(table.heaps, drawn, per_page), strict=True)
    probes = [RowSlice(heap, positions(numbers)) for heap, numbers in shares]
    return reader.find_rows("Drawing uniform rows", probes)


def _scan(reader: Reader, fraction: float, rng: np.random.Generator) -> list[RowSlice]:
    # A seed for each heap: the server's coin depends only on the seed and the position.
    paced = reader.snapshot.server.limits.page_rate is not None
    scans = [
        BernoulliSlice(
            heap,
            np.arange(heap.pages),
            fraction,
            seed=int(rng.integers(2**52)),
            in_one_pass=heap.pages <= _MOST_PAGES_IN_ONE_PASS and not paced,
        )
        for heap in reader.table.heaps
    ]
    return reader.find_rows("Drawing uniform rows", scans)
