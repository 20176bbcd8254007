"""Which value was seen on which page. A sighting is one value on one page, however many rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model.sample import PageSample

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_PART_BITS = 2
PARTS = 1 << _PART_BITS


@dataclass(frozen=True)
class Sightings:
    """Grouped by value and then by page. Values are in hash order, so any first few are random."""

    starts: Integers  # each value's first sighting
    pages_of_value: Integers
    rows_in_part: Integers
    _row_bounds: Integers
    _keys: NDArray[np.uint64]
    page_mask: np.uint64

    @property
    def total(self) -> int:
        return len(self._row_bounds) - 1

    def rows(self, sightings: Integers) -> Integers:
        return self._row_bounds[1:][sightings] - self._row_bounds[sightings]

    def rows_of_value(self) -> Integers:
        return np.asarray(np.diff(self._row_bounds[np.append(self.starts, self.total)]))

    def value_keys(self) -> NDArray[np.uint64]:
        """Each value as `keys_of` gives it; they ascend."""
        return self._keys[self.starts] & ~self.page_mask

    def page_indexes(self, sightings: Integers) -> Integers:
        return (self._keys[sightings] & self.page_mask).view(np.int64) >> _PART_BITS

    def first_parts(self, sightings: Integers) -> Integers:
        """The part of the page in which the value first appears; see `_part_sizes`."""
        return self._keys[sightings].view(np.int64) & PARTS - 1


def _part_sizes(counts: Integers) -> Integers:
    """For each page: its first row, the rest of its first half, its third quarter, its last."""
    first, half, last = np.minimum(counts, 1), counts // 2, counts // 4
    return np.stack([first, counts - half - first, half - last, last])


def group_bounds(changes: NDArray[np.bool_]) -> Integers:
    """Each group's start and the last one's end, given where an item differs from the next."""
    return np.flatnonzero(np.concatenate([[True], changes, [True]]))


def keys_of(values: Integers, page_mask: np.uint64) -> NDArray[np.uint64]:
    """A hash of each value, with no bits where the page's number goes."""
    keys = values.astype(np.int64, copy=False).view(np.uint64) * _GOLDEN
    keys &= ~page_mask
    return keys


def find_sightings(sample: PageSample) -> Sightings:
    """One plain sort of hash, page and part packed together; several times faster than argsort.

    With 30,000 pages the hash keeps 47 bits: of a million values, two merge in 1 sample of 280.
    """
    sizes = _part_sizes(sample.counts)
    parts = sizes.T.ravel()
    page_mask = np.uint64((1 << len(parts).bit_length()) - 1)
    keys = keys_of(sample.values, page_mask)
    keys |= np.repeat(np.arange(len(parts), dtype=np.uint32), parts)
    keys.sort()
    if not len(keys):
        none = np.empty(0, np.int64)
        return Sightings(none, none, sizes.sum(axis=1), np.zeros(1, np.int64), keys, page_mask)
    differences = keys[1:] ^ keys[:-1]
    row_bounds = group_bounds(differences >= PARTS)
    if len(row_bounds) <= len(keys):
        keys = keys[row_bounds[:-1]]
        differences = keys[1:] ^ keys[:-1]
    bounds = group_bounds(differences > page_mask)
    return Sightings(bounds[:-1], np.diff(bounds), sizes.sum(axis=1), row_bounds, keys, page_mask)
