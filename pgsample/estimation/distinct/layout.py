"""How a column's values lie along the table."""

from dataclasses import dataclass

import numpy as np

from pgsample.estimation.distinct.page_estimate import estimate_distinct
from pgsample.estimation.distinct.page_model.sample import PageSample

_MAP_PAGES = 24
_MAP_ROWS = 60


@dataclass(frozen=True)
class Layout:
    """What is kept of a sample's order."""

    first_half_share: float
    page_map: tuple[tuple[int, ...], ...]


def layout_of(sample: PageSample) -> Layout:
    return Layout(_first_half_share(sample), _page_map(sample))


def _first_half_share(sample: PageSample) -> float:
    """The share of the values that the first half of the pages already holds.

    It is a half for keys that arrive with the rows, and 1 for a fixed set of keys.
    """
    half = (sample.total_pages + 1) // 2
    pages = int(np.searchsorted(sample.pages, half))
    if not pages or not len(sample.values):
        return 1.0
    counts = sample.counts[:pages]
    early = PageSample(
        half, sample.pages[:pages], counts, sample.values[: counts.sum()], sample.ordered
    )
    return min(1.0, estimate_distinct(early).estimate / estimate_distinct(sample).estimate)


def _page_map(sample: PageSample) -> tuple[tuple[int, ...], ...]:
    """The first rows of some evenly spaced pages, with no trace of the values themselves.

    A value that occurs once in the map is 0. The others count up from 1, in order of appearance.
    """
    starts, counts = sample.first_rows, sample.counts[sample.counts > 0]
    shown = np.linspace(0, len(starts) - 1, min(_MAP_PAGES, len(starts))).astype(np.int64)
    pages = [sample.values[starts[i] :][: min(counts[i], _MAP_ROWS)].tolist() for i in shown]
    cells = [value for page in pages for value in page]
    values, times = np.unique(cells, return_counts=True)
    recurring = set(values[times > 1].tolist())
    labels = {value: n for n, value in enumerate(dict.fromkeys(c for c in cells if c in recurring))}
    return tuple(tuple(labels.get(value, -1) + 1 for value in page) for page in pages)
