"""Compiled counting for many repeated samples of one pool of rows."""

import numpy as np
from numpy.typing import NDArray

from pgsample.sampling.jit import compiled

# Codes of a pool: NULL, a value that cannot repeat, and from FIRST_VALUE up one for each other.
NULL = 0
ALONE = 1
FIRST_VALUE = 2


@compiled
def densify(values: NDArray[np.int64], codes: NDArray[np.int32]) -> int:
    """Number the values of the rows whose code is FIRST_VALUE; returns how many differ.

    A value that occurs once becomes ALONE, which keeps the counters of a run few and in cache.
    """
    bits = 4
    while 1 << bits < 2 * len(values):
        bits += 1
    first_rows = np.full(1 << bits, -1, np.int32)
    next_code, different = FIRST_VALUE, 0
    for row in range(len(values)):
        if codes[row] != FIRST_VALUE:
            continue
        mixed = np.uint64(values[row]) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        slot = np.int64(mixed >> np.uint64(64 - bits))
        while first_rows[slot] >= 0 and values[first_rows[slot]] != values[row]:
            slot = (slot + 1) & ((1 << bits) - 1)
        first = first_rows[slot]
        if first < 0:
            first_rows[slot] = row
            codes[row] = ALONE
            different += 1
            continue
        if codes[first] == ALONE:
            codes[first] = next_code
            next_code += 1
        codes[row] = codes[first]
    return different


@compiled
def count_frequencies(
    codes: NDArray[np.int32], rows: NDArray[np.int32], counters: NDArray[np.uint8]
) -> tuple[int, int, int]:
    """Among `rows`: the NULLs, the values seen repeatedly, and those seen once.

    `counters` has a zero for each code, before and after.
    """
    drawn = codes[rows]
    nulls = alone = seen = repeated = 0
    for code in drawn:
        before = counters[code]
        counters[code] = min(before + 1, 2)
        is_value = code >= FIRST_VALUE
        nulls += code == NULL
        alone += code == ALONE
        seen += is_value & (before == 0)
        repeated += is_value & (before == 1)
    for code in drawn:
        counters[code] = 0
    return nulls, repeated, alone + seen - repeated
