"""Which pages a distinct estimate reads, and in which round.

Each round spreads its pages evenly over those not yet read: one at random from each of equal
stretches. Even spacing alone would never show that neighbouring pages share values, so some
stretches are twice as long and give two pages, a short distance apart.
"""

from collections.abc import Iterator

import numpy as np

from pgsample.arrays import Integers

_GROWTH = 4
_SMALLEST_ROUND = 300
# A first round this large seldom misses a tail of rare values, and takes about 15 ms.
_AMPLE_ROUND = 1500
_PAGES_PER_PAIR = 8


def page_rounds(total_pages: int, budget: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Disjoint, ascending page numbers; the union after every round is a valid sample."""
    read = np.empty(0, np.int64)
    for size in _running_totals(total_pages, min(budget, total_pages)):
        pages = further_pages(total_pages, read, size - len(read), rng)
        yield pages
        read = np.sort(np.concatenate([read, pages]))


def further_pages(
    total_pages: int, read: Integers, size: int, rng: np.random.Generator
) -> Integers:
    """`size` pages, spread evenly over those that are not among the ascending `read`."""
    ranks = _spread(total_pages - len(read), size, rng)
    return ranks + np.searchsorted(read - np.arange(len(read)), ranks, side="right")


def _running_totals(total_pages: int, budget: int) -> list[int]:
    if budget <= 0:
        return []
    if budget == total_pages <= _AMPLE_ROUND:
        return [budget]  # the exact count costs too little to forgo
    totals = [budget]
    while totals[0] // _GROWTH >= (_SMALLEST_ROUND if len(totals) < 3 else _AMPLE_ROUND):
        totals.insert(0, totals[0] // _GROWTH)
    return totals


def _spread(total: int, size: int, rng: np.random.Generator) -> Integers:
    """`size` ascending numbers below `total`, each of which is as likely as any other."""
    slots = np.arange(size + 1)
    edges = slots * (total // size) + slots * (total % size) // size
    firsts = np.arange(0, size - 1, _PAGES_PER_PAIR) if size >= _PAGES_PER_PAIR else slots[:0]
    chosen = rng.integers(edges[:-1], edges[1:])

    starts, widths = edges[firsts], edges[firsts + 2] - edges[firsts]
    offsets = rng.integers(widths)
    # A third of the pairs are adjacent; the others' distances are even on a logarithmic scale.
    exponents = np.maximum(rng.uniform(-0.5, 1, len(firsts)), 0)
    distances = ((widths / 2) ** exponents).astype(np.int64)
    chosen[firsts] = starts + offsets
    chosen[firsts + 1] = starts + (offsets + distances) % widths
    # Stretches differ in length by a page; a random rotation evens out the chances.
    return np.sort((chosen + rng.integers(total)) % total)
