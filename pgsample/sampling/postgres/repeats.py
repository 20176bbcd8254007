"""Fresh runs of the two-stage sampler on pages that were read once.

They have the sampler's distribution but not its random stream: Algorithm S and the reservoir both
give uniform subsets, which Floyd's algorithm draws many times faster.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.sampling.jit import compiled
from pgsample.sampling.postgres.generators import GeneratorState, below
from pgsample.sampling.postgres.two_stage import estimate_rows, quota


@compiled
def uniform_subset(source: GeneratorState, wanted: int, total: int) -> NDArray[np.int32]:
    """min(wanted, total) of 0..total-1, ascending, by Floyd's algorithm."""
    if wanted >= total:
        return np.arange(total).astype(np.int32)
    taken = np.zeros(total // 8 + 1, np.uint8)
    for last in range(total - wanted, total):
        item = below(source, last + 1)
        if taken[item >> 3] >> (item & 7) & 1:
            item = last
        taken[item >> 3] |= 1 << (item & 7)
    # One spare slot lets the loop store first and decide after, without a branch.
    subset = np.empty(wanted + 1, np.int32)
    size = 0
    for byte in range(len(taken)):
        if taken[byte]:
            for bit in range(8):
                subset[size] = byte * 8 + bit
                size += taken[byte] >> bit & 1
    return subset[:wanted]


@dataclass(frozen=True)
class PagePool:
    """Pages drawn uniformly from each member of a table, at least as many as one run takes.

    Attributes
    ----------
    live_on_page : the live rows on each page
    kept_on_page : a uniform subset of the live rows, numbered through these pages
    member_starts : each member's first page in the pool, then the end of the last
    member_pages : the pages that each member has in all
    sample_size : the rows that one run samples
    """

    live_on_page: Integers
    kept_on_page: Integers
    member_starts: Integers
    member_pages: Integers
    sample_size: int

    def draw(self, source: GeneratorState) -> tuple[NDArray[np.int32], float]:
        """One run's rows, ascending, and its estimate of the table's row count."""
        return _draw(
            source,
            self.live_on_page,
            self.kept_on_page,
            self.member_starts,
            self.member_pages,
            self.sample_size,
        )


@compiled
def _draw(
    source: GeneratorState,
    live: Integers,
    counts: Integers,
    starts: Integers,
    sizes: Integers,
    sample_size: int,
) -> tuple[NDArray[np.int32], float]:
    first_rows = np.cumsum(counts) - counts
    sample = np.empty(min(sample_size, counts.sum()), np.int32)
    collected, total_rows, all_pages = 0, 0.0, sizes.sum()
    for member in range(len(sizes)):
        wanted = quota(sample_size, sizes[member], all_pages, collected)
        pages = starts[member] + uniform_subset(source, wanted, starts[member + 1] - starts[member])
        total_rows += estimate_rows(live[pages].sum(), len(pages), sizes[member])
        at = rows_before = 0
        for row in uniform_subset(source, wanted, counts[pages].sum()):
            while row >= rows_before + counts[pages[at]]:
                rows_before += counts[pages[at]]
                at += 1
            sample[collected] = first_rows[pages[at]] + row - rows_before
            collected += 1
    return sample[:collected], total_rows
