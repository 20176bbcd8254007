"""How nearly a column is sorted, told by a few rows. In a sorted one no value ever returns."""

import math
from dataclasses import replace

import numpy as np

from pgsample.arrays import Integers, Reals
from pgsample.estimation.distinct.page_model.sample import PageSample

FEATURES = 12
RANKED_PAGES = 40


def rows_to_rank(counts: Integers) -> tuple[Integers, Integers]:
    """Two rows at the start, middle and end of some pages, as indexes of page and row."""
    filled = np.flatnonzero(counts)
    size = min(len(filled), RANKED_PAGES)
    pages = filled[np.arange(size) * len(filled) // max(size, 1)]
    last = counts[pages, None] - 1
    rows: Integers = np.sort(np.clip(last * [0, 0, 1, 1, 2, 2] // 2 + [0, 1, 0, 1, -1, 0], 0, last))
    is_new = np.diff(rows, prepend=-1) > 0
    return np.repeat(pages, is_new.sum(axis=1)), rows[is_new]


def ranked_rows(sample: PageSample, keys: Integers | Reals) -> PageSample:
    """What `PageSample.ranked` holds, from `keys` that sort as the sample's values do."""
    pages, rows = rows_to_rank(sample.counts)
    _, ranks = np.unique(
        keys[(np.cumsum(sample.counts) - sample.counts)[pages] + rows], return_inverse=True
    )
    indexes, counts = np.unique(pages, return_counts=True)
    return replace(sample, pages=sample.pages[indexes], counts=counts, values=ranks)


def describe_sort_order(ranked: PageSample | None) -> list[float]:
    if ranked is None or len(ranked.values) < 2:
        return [0.0] * FEATURES
    # By rows below, not values below: a frequent value then takes its share of the range.
    ranks = np.searchsorted(np.sort(ranked.values), ranked.values) / len(ranked.values)
    firsts = ranked.first_rows
    moves = np.sign(np.diff(ranks))
    between = moves[firsts[1:] - 1]
    ups = np.count_nonzero(moves > 0) - np.count_nonzero(between > 0)
    downs = np.count_nonzero(moves < 0) - np.count_nonzero(between < 0)
    least, most = np.minimum.reduceat(ranks, firsts), np.maximum.reduceat(ranks, firsts)
    middles, spans = (least + most) / 2, np.sort(most - least)
    steps = np.diff(middles)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    pages = len(firsts)
    places = np.arange(pages) - (pages - 1) / 2
    spread = math.sqrt(float(places @ places) * float(middles.var()) * pages)
    overlaps = np.count_nonzero((least[:, None] < most) & (most[:, None] > least))
    features = [
        1,
        abs(ups - downs) / (ups + downs + 1),
        math.log((min(ups, downs) + 0.5) / (ups + downs + 1)),
        abs(rises - falls) / (rises + falls + 1),
        math.log(min(rises, falls) + 0.3),
        np.count_nonzero((least[1:] >= most[:-1]) | (most[1:] <= least[:-1])) / pages,
        abs(float(places @ middles)) / (spread + 1e-9),
        float(spans.mean()),
        math.log(float(spans.mean()) * pages + 0.1),
        math.log(float(spans[pages // 2]) * pages + 0.1),
        math.log(overlaps / pages + 0.1),
        float(np.abs(steps).sum()) / pages,
    ]
    return [float(feature) for feature in features]
