"""Keys that come from several sequences, far apart. Each range is best counted on its own."""

import numpy as np

from pgsample.estimation.distinct.page_model.sample import PageSample

_NEIGHBOURS = 12
_TIMES_THEIR_SPAN = 200
_TIMES_OTHER_GAPS = 30
_MOST_RANGES = 10
# With fewer pages for each, the ranges may be no more than the pages of a sorted key.
_PAGES_A_RANGE = 6


def split_key_ranges(sample: PageSample, seen: int) -> list[PageSample]:
    """The sample itself, or one for each range, in which the others' rows are as if NULL."""
    most = min(_MOST_RANGES, len(sample.first_rows) // _PAGES_A_RANGE)
    if not sample.ordered or most < 2 or seen <= 2 * _NEIGHBOURS:
        return [sample]
    if float(sample.values.max()) - float(sample.values.min()) < 3 * seen:
        return [sample]
    ascending = np.sort(sample.values)
    keys = ascending[np.append(True, ascending[1:] != ascending[:-1])]
    gaps = np.diff(keys).view(np.uint64)
    spans = (keys[_NEIGHBOURS:] - keys[:-_NEIGHBOURS]).view(np.uint64)
    is_cut = np.zeros(len(gaps), bool)
    is_cut[_NEIGHBOURS:] = gaps[_NEIGHBOURS:] // _TIMES_THEIR_SPAN > spans[:-1]
    is_cut[:-_NEIGHBOURS] |= gaps[:-_NEIGHBOURS] // _TIMES_THEIR_SPAN > spans[1:]
    cuts = np.flatnonzero(is_cut)
    if len(cuts) >= most:  # then most are the gaps between the pages of a sorted key
        cuts = cuts[gaps[cuts] > _TIMES_OTHER_GAPS * np.quantile(gaps[cuts], 0.8)]
    if not 0 < len(cuts) < most:
        return [sample]
    ranges = np.searchsorted(keys[cuts], sample.values)
    return [_cropped(sample.of_rows(ranges == each)) for each in range(len(cuts) + 1)]


def _cropped(sample: PageSample) -> PageSample:
    """A range that is on every page of one part of the table, with that part as its table."""
    filled = np.flatnonzero(sample.counts)
    first, last = filled[0], filled[-1]
    if len(filled) < max(last - first + 1, _PAGES_A_RANGE):
        return sample
    return sample.within(sample.nearest_bounds[first], sample.nearest_bounds[last + 1])
