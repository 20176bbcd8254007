"""The bounded list by which ANALYZE counts values that have equality but no order."""

import numpy as np
from numpy.typing import NDArray

from pgsample.sampling.jit import compiled


@compiled
def track_values(
    codes: NDArray[np.int64], target: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each tracked value's first row and count, most common first.

    Codes below 1 are passed over. Mirrors compute_distinct_stats.
    """
    capacity = max(2 * target, 10)
    rows = np.zeros(capacity, np.int64)
    counts = np.zeros(capacity, np.int64)
    size = 0
    for row in range(len(codes)):
        if codes[row] < 1:
            continue
        at, first_single = 0, size
        while at < size and codes[rows[at]] != codes[row]:
            if counts[at] == 1:
                first_single = min(first_single, at)
            at += 1
        if at < size:
            counts[at] += 1
            while at > 0 and counts[at] > counts[at - 1]:
                rows[at], rows[at - 1] = rows[at - 1], rows[at]
                counts[at], counts[at - 1] = counts[at - 1], counts[at]
                at -= 1
            continue
        size = min(size + 1, capacity)
        for at in range(size - 1, first_single, -1):
            rows[at], counts[at] = rows[at - 1], counts[at - 1]
        if first_single < size:
            rows[first_single], counts[first_single] = row, 1
    return rows[:size], counts[:size]
