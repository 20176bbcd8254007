"""How far some columns of a sample of rows decide the others. Each column is an array of codes."""

from collections.abc import Iterable, Sequence

import numpy as np

from pgsample.arrays import Integers


def combined(columns: Iterable[Integers]) -> Integers:
    """A code from 0 up for each row, equal where all the columns are."""
    codes: Integers = np.zeros(1, np.int64)
    for column in columns:
        values, own = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(values) + own, return_inverse=True)[1]
    return codes


def dependency_degree(implying: Sequence[Integers], implied: Integers) -> float:
    """The share of the rows whose `implying` values go with one value only, as in the server."""
    keys = combined(implying)
    one_of_each = np.empty(len(keys), np.int64)
    one_of_each[keys] = implied
    broken = np.bincount(keys, implied != one_of_each[keys]) > 0
    return float(1 - broken[keys].mean())


def widest_dependencies(columns: Sequence[Integers]) -> dict[tuple[frozenset[int], int], float]:
    """The degrees that matter to a filter on all the columns, by their positions.

    The planner takes the column that the rest imply most strongly, and repeats that without it.
    """
    left, found = frozenset(range(len(columns))), {}
    while len(left) > 1:
        degrees = {
            c: dependency_degree([columns[other] for other in left - {c}], columns[c]) for c in left
        }
        implied = max(degrees, key=degrees.__getitem__)
        left -= {implied}
        found[left, implied] = degrees[implied]
    return found
