"""A picture of how a column's values lie across pages."""

import numpy as np

from pgsample.estimation.distinct.page_model.sample import PageSample

_MAP_PAGES = 24
_MAP_ROWS = 60


def page_map(sample: PageSample) -> tuple[tuple[int, ...], ...]:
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
