"""The integers that stand in a column: surrogate keys, times and measurements."""

import numpy as np

from pgsample.arrays import Integers
from scripts.estimator.chance import Floats, Rng, log_uniform, patches, pick


def number_values(rng: Rng, order: Floats, present: float) -> Integers:
    """Keys that ascend with `order`, for values that are the share `present` of all."""
    count = len(order)
    ranks = np.cumsum(rng.geometric(present, count)) if present < 1 else np.arange(count)
    kinds = {"dense": 30, "deleted": 14, "pattern": 11, "patchy": 14, "jumps": 14, "sparse": 10}
    match pick(rng, kinds):
        case "dense":
            keys = ranks
        case "deleted":
            kept = pick(rng, {rng.uniform(0.3, 1): 2, log_uniform(rng, 0.01, 0.5): 1})
            keys = _spaced(rng, ranks, np.full(count, 1 / kept - 1))
        case "pattern":  # such as a time of day written 2359
            period = int(
                rng.choice([3, 4, 5, 7, 10, 16, 24, 32, 100, 168, 1440, rng.integers(3, 999)])
            )
            used = max(2, int(period * rng.uniform(0.1, 0.95)))
            keys = ranks + ranks // used * (period - used)
        case "patchy":
            levels = patches(rng, np.arange(count) / count) * rng.uniform(0.5, 3)
            keys = _spaced(rng, ranks, log_uniform(rng, 0.03, 30) * np.exp(levels))
        case "jumps":
            jumps = rng.random(count) < log_uniform(rng, 1e-4, 0.5)
            lengths = np.minimum(rng.pareto(rng.uniform(0.4, 2), count), 1e6)
            keys = _spaced(rng, ranks, jumps * lengths * log_uniform(rng, 1, 1000))
        case _:
            keys = _spaced(rng, ranks, np.full(count, log_uniform(rng, 10, 1e6)))
    if rng.random() < 0.08:  # a sentinel
        keys[0] -= int(keys[-1] * log_uniform(rng, 0.01, 100))
    numbers = np.empty(count, np.int64)
    numbers[np.argsort(order)] = keys - keys[0]
    return numbers


def _spaced(rng: Rng, ranks: Integers, holes: Floats) -> Integers:
    """Leave about `holes` numbers unused before each rank."""
    means = np.minimum(holes * np.diff(ranks, prepend=-1), 1e9)
    skipped = rng.standard_exponential(len(ranks)) / np.log1p(1 / (means + 1e-9))
    return ranks + np.cumsum(skipped.astype(np.int64))


def measurements(rng: Rng, rows: int) -> Integers:
    """Rounded draws from a smooth distribution, in the order of a table."""
    scale = log_uniform(rng, 10, 30 * rows + 10)
    kind = pick(rng, {"log-normal": 3, "pareto": 2, "bell": 2, "sum": 2, "product": 1, "times": 4})
    match kind:
        case "log-normal":
            draws = np.exp(rng.uniform(0.3, 2.5) * rng.standard_normal(rows)) / 10
        case "pareto":
            draws = np.minimum(rng.pareto(rng.uniform(0.4, 2.5), rows), 1e6) / 100
        case "bell":
            draws = rng.standard_t(log_uniform(rng, 2, 50), rows) / 5
        case "sum":
            draws = rng.random(rows) + rng.random(rows) * log_uniform(rng, 0.001, 1)
        case "product":
            factors = int(log_uniform(rng, 3, 100))
            prices = rng.integers(int(scale / factors) + 1, 2 * int(scale / factors) + 3, rows)
            draws = prices * rng.integers(1, factors + 1, rows) / scale
        case _:  # events, at a rate that follows the day
            clock = np.cumsum(np.exp(rng.uniform(0, 2.5) * np.sin(np.linspace(0, 6.28, 64))))
            days = int(log_uniform(rng, 1, 1000))
            if rng.random() < 0.7:
                ticks = pick(rng, {24: 2, 96: 1, 1440: 3, 86_400: 2})
                days = int(scale / ticks) + 1
                scale = days * ticks
            closing = pick(rng, {1: 1, rng.uniform(0.3, 0.9): 1})
            hours = np.interp(rng.random(rows), clock / clock[-1], np.linspace(0, closing, 64))
            draws = ((rng.random(rows) ** rng.uniform(0.5, 1) * days).astype(int) + hours) / days
    values = np.rint(draws * scale).astype(np.int64)
    if rng.random() < 0.3:  # people round
        unit = rng.choice([5, 10, 60, 100, 1000])
        values -= (rng.random(rows) < rng.uniform(0.05, 0.99)) * (values % unit)
    order = pick(rng, {"none": 1 if kind == "times" else 5, "sorted": 2, "groups": 2, "nearly": 2})
    if order == "none":
        return values
    if order == "groups":
        groups = rng.integers(int(log_uniform(rng, 2, 500)), size=rows)
        return (np.sort((groups << 50) + values - values.min()) & (2**50 - 1)).astype(np.int64)
    values.sort()
    if order == "nearly":
        values = values[
            np.argsort(np.arange(rows) + rng.random(rows) * log_uniform(rng, 3, rows + 3))
        ]
    return values
