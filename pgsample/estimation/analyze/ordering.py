"""Compiled loops that put a sample in order and pick its value lists, for a type with an order.

The rows are sorted once. Any sample of them is then put in order without comparing anything.
"""

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.sampling.jit import compiled

# Unsigned, so that compiled code need not allow for counting from the end.
Indexes = NDArray[np.uint32]

_ONE = np.uint64(1)


def sorted_positions(codes: Integers) -> Indexes:
    """Where each row comes in the order of the codes. Ties keep their physical order."""
    rows = np.arange(len(codes))
    positions = np.empty(len(codes), np.uint32)
    # One sort key spares a slower stable sort.
    positions[np.sort(codes << 32 | rows) & 0xFFFFFFFF] = rows
    return positions


@compiled
def _set_bits(word: np.uint64) -> np.uint64:
    word -= word >> _ONE & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + (word >> np.uint64(2) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return word * np.uint64(0x0101010101010101) >> np.uint64(56)


@compiled
def _rows_of(starts: Indexes, value: int) -> int:
    at = np.uint64(value)
    return int(np.int64(starts[at + _ONE] - starts[at]))


@compiled
def sort_sample(
    codes: NDArray[np.int32], positions: Indexes, rows: Indexes
) -> tuple[Indexes, Indexes, int, float]:
    """Sort ascending `rows`, none of which is NULL or too wide.

    Returns their places in `rows`, in order; where each value starts among those, and then their
    end; how many values repeat; and the sum of each row's place times its place in the order.
    """
    size = len(rows)
    taken = np.zeros(len(positions) // 64 + 1, np.uint64)
    for row in rows:
        at = np.uint64(positions[row])
        taken[at >> np.uint64(6)] |= _ONE << (at & np.uint64(63))
    taken_before = np.zeros(len(taken), np.uint64)
    for word in range(1, len(taken)):
        taken_before[word] = taken_before[word - 1] + _set_bits(taken[word - 1])
    places, ascending = np.empty(size, np.uint32), np.empty(size, np.int32)
    for place in range(size):
        at = np.uint64(positions[rows[place]])
        block, lower = at >> np.uint64(6), (_ONE << (at & np.uint64(63))) - _ONE
        nth = taken_before[block] + _set_bits(taken[block] & lower)
        places[nth], ascending[nth] = place, codes[rows[place]]

    starts = np.empty(size + 1, np.uint32)
    values, last, products = np.uint64(0), 0, 0.0
    for i in range(size):
        starts[values] = i  # stored first and kept after, which takes no branch
        values += np.uint64(ascending[i] != last)
        last = ascending[i]
        products += float(i) * float(places[i])  # in the server's order, to round as it does
    starts[values] = size
    repeated = 0
    for value in range(int(values)):
        repeated += _rows_of(starts, value) > 1
    return places, starts[: values + _ONE], repeated, products


@compiled
def most_common(starts: Indexes, target: int) -> tuple[Integers, Integers]:
    """At most `target` values that repeat, and their counts; of equals, the lowest comes first."""
    values = len(starts) - 1
    repeated = np.empty(values + 1, np.uint32)
    found, largest = np.uint64(0), 0
    for value in range(values):
        count = _rows_of(starts, value)
        repeated[found] = value
        found += np.uint64(count > 1)
        largest = max(largest, count)
    next_slot = np.zeros(largest + 1, np.int64)
    for value in repeated[:found]:
        next_slot[_rows_of(starts, value)] += 1
    more_common = 0
    for count in range(largest, 1, -1):
        next_slot[count], more_common = more_common, more_common + next_slot[count]
    size = min(target, more_common)
    common, counts = np.empty(size, np.int64), np.empty(size, np.int64)
    for value in repeated[:found]:
        times = _rows_of(starts, value)
        slot = next_slot[times]
        if slot < size:
            common[slot], counts[slot] = value, times
            next_slot[times] += 1
    return common, counts


@compiled
def listed_rows(
    rows: Indexes, places: Indexes, starts: Indexes, common: Integers, target: int
) -> tuple[Integers, Integers]:
    """The first row of each common value, and rows that cut the others into equal groups."""
    common_rows = np.empty(len(common), np.int64)
    others = len(places)
    for i, value in enumerate(common):
        common_rows[i] = rows[places[starts[value]]]
        others -= _rows_of(starts, value)
    bounds = min(len(starts) - 1 - len(common), target + 1)
    bound_rows = np.empty(bounds if bounds >= 2 else 0, np.int64)
    ascending, passed, skipped = np.sort(common), 0, 0
    for bound in range(len(bound_rows)):
        nth = bound * (others - 1) // (bounds - 1)
        while passed < len(ascending) and starts[ascending[passed]] <= nth + skipped:
            skipped += _rows_of(starts, ascending[passed])
            passed += 1
        bound_rows[bound] = rows[places[nth + skipped]]
    return common_rows, bound_rows
