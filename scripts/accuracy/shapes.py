"""Layouts and skews that users report, and others that are easy to get wrong.

These share no code with the generators that the network was trained on.
"""

from collections.abc import Callable

import numpy as np

from pgsample.arrays import Integers

Rng = np.random.Generator

ROWS = 3_000_000
NULL = -1


def _interleaved(rng: Rng, row: Integers) -> Integers:
    batch = row // 80 * 4 + row % 4
    return np.where(rng.random(batch.max() + 1)[batch] < 0.81, NULL, batch)


def _hot_and_unique(rng: Rng, row: Integers) -> Integers:
    hot = (2000 ** rng.random(len(row))).astype(np.int64)
    return np.where(rng.random(len(row)) < 0.87, hot, 2000 + row)


def _uneven_runs(rng: Rng, row: Integers) -> Integers:
    lengths = np.ceil(rng.lognormal(2, 1.5, len(row) // 10))
    return np.searchsorted(np.cumsum(lengths), row, side="right")


SHAPES: dict[str, Callable[[Rng, Integers], Integers]] = {
    "scattered": lambda rng, row: rng.integers(len(row) // 10, size=len(row)),
    "sorted_10": lambda rng, row: row // 10,
    "grouped_10": lambda rng, row: rng.permutation(len(row) // 10 + 1)[row // 10],
    "sorted_50": lambda rng, row: row // 50,
    "sorted_1000": lambda rng, row: row // 1000,
    "uneven_runs": _uneven_runs,
    "interleaved": _interleaved,
    "five_loads": lambda rng, row: row % (len(row) // 5) // 4,
    "cycle": lambda rng, row: row % 50_000,
    "sliding_window": lambda rng, row: row // 20 + rng.integers(2000, size=len(row)),
    "hot_and_unique": _hot_and_unique,
    "giant_runs": lambda rng, row: np.where(row % 1000 == 0, 100 + row, row * 100 // len(row)),
    "zipf": lambda rng, row: rng.zipf(1.3, len(row)),
    "log_normal": lambda rng, row: rng.lognormal(9, 1.5, len(row)).astype(np.int64),
    "mostly_null": lambda rng, row: np.where(rng.random(len(row)) < 0.9, NULL, row),
    "rare_values": lambda rng, row: np.where(rng.random(len(row)) < 1 / 25_000, row, NULL),
    "unique_key": lambda rng, row: row,
    "seven_values": lambda rng, row: rng.integers(7, size=len(row)),
}


def generate(name: str, rows: int = ROWS) -> Integers:
    return SHAPES[name](np.random.default_rng(0), np.arange(rows))
