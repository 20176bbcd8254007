"""What years in production do to a table: odd pages, late imports, other key ranges, and churn."""

from dataclasses import replace

import numpy as np

from pgsample.arrays import Integers
from scripts.estimator.chance import Rng, log_uniform, pick
from scripts.estimator.tables import GeneratedTable, count_values

_KINDS = {"rare": 2, "import": 3, "key ranges": 3, "partitions": 3, "churn": 6}


def with_oddity(rng: Rng, table: GeneratedTable) -> GeneratedTable:
    """Tables that are not held whole stay as they are."""
    rows = len(table.values)
    if (table.tiles, table.thinned, table.stretch) != (1, 1, 1) or rows < 1000:
        return table
    values, bounds = table.values.copy(), table.bounds
    match pick(rng, _KINDS):
        case "rare":
            for _ in range(int(log_uniform(rng, 1, 30))):
                length = int(log_uniform(rng, 1, 500))
                _overwrite(
                    rng, values, rng.integers(rows - length), length, log_uniform(rng, 1, 100)
                )
        case "import":
            length = int(rows * log_uniform(rng, 1e-3, 0.1))
            start = pick(rng, {rows - length: 2, 0: 1, rng.integers(1, rows - length): 2})
            _overwrite(rng, values, start, length, pick(rng, {1: 1, log_uniform(rng, 1, 30): 1}))
        case "key ranges":  # some rows, anywhere, take their keys from another sequence
            odd = np.flatnonzero(rng.random(rows) < log_uniform(rng, 1e-3, 0.3))
            values[odd] = _new_range(rng, values) + odd // pick(rng, {1: 2, 100: 1})
        case "partitions":
            values = _partitioned(rng, values)
        case _:
            values, bounds = _churned(rng, values, bounds)
    return replace(table, values=values, bounds=bounds, distinct=count_values(values))


def _new_range(rng: Rng, values: Integers) -> int:
    return int(values.max()) + pick(rng, {1: 1, int(log_uniform(rng, 10, 1e10)): 2})


def _overwrite(rng: Rng, values: Integers, start: int, length: int, rows_a_value: float) -> None:
    new = (np.arange(length) / rows_a_value).astype(np.int64) * pick(rng, {1: 2, 97: 1})
    new = rng.permutation(new) if rng.random() < 0.4 else new
    kept = rng.random(length) < pick(rng, {0: 3, rng.random(): 1})
    stretch = values[start : start + length]
    stretch[~kept] = (_new_range(rng, values) + new)[~kept]


def _partitioned(rng: Rng, values: Integers) -> Integers:
    """Rows go to partitions of very different sizes, by chance or by their value."""
    shares = rng.permutation(log_uniform(rng, 0.05, 0.9) ** np.arange(rng.integers(2, 9)))
    draws = rng.random(len(values)) if rng.random() < 0.65 else values % 1009 * 0.6180339887 % 1
    parts = np.searchsorted(np.cumsum(shares) / shares.sum(), draws).astype(np.int8)
    if rng.random() < 0.4:
        odd = np.flatnonzero(parts == shares.argmin())
        values[odd] = _new_range(rng, values) + odd
    return values[np.argsort(parts, kind="stable")]


def _churned(rng: Rng, values: Integers, bounds: Integers) -> tuple[Integers, Integers]:
    """Updated rows move to the end or into others' places, and deleted ones leave holes."""
    moved = np.flatnonzero(rng.random(len(values)) < log_uniform(rng, 0.003, 0.6))
    order = rng.permutation(moved) if rng.random() < 0.6 else np.roll(moved, len(moved) // 3)
    match pick(rng, {"swapped": 2, "to the end": 2, "deleted": 1}):
        case "swapped":
            values[moved] = values[order]
            return values, bounds
        case "to the end":
            per_page = max(1, len(values) // len(bounds))
            ends = np.append(np.arange(per_page, len(moved), per_page), len(moved))
            last = bounds - np.searchsorted(moved, bounds)
            return np.append(np.delete(values, moved), values[order]), np.append(
                last, last[-1] + ends
            )
        case _:
            return np.delete(values, moved), bounds - np.searchsorted(moved, bounds)
