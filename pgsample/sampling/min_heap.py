"""A binary min-heap of keys, each with a slot, in arrays that compiled code can keep."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.sampling._input.checks import Floats
from pgsample.sampling.jit import compiled


@compiled
def push(keys: Floats, slots: Integers, size: int, key: float, slot: int) -> None:
    """Add to a heap that has `size` entries."""
    at = size
    while at and keys[(at - 1) >> 1] > key:
        parent = (at - 1) >> 1
        keys[at], slots[at] = keys[parent], slots[parent]
        at = parent
    keys[at], slots[at] = key, slot


@compiled
def replace_least(keys: Floats, slots: Integers, size: int, key: float, slot: int) -> None:
    at, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        keys[at], slots[at] = keys[child], slots[child]
        at, child = child, 2 * child + 1
    keys[at], slots[at] = key, slot


def with_room(array: NDArray[Any], needed: int, most: int) -> NDArray[Any]:
    """The array, enlarged as items come, so that a huge k costs nothing on a short stream."""
    if len(array) >= min(needed, most):
        return array
    return np.concatenate([array, np.zeros(min(2 * needed, most) - len(array), array.dtype)])
