"""Small random choices that the generators share."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Rng = np.random.Generator
Floats = NDArray[np.float64]
Option = TypeVar("Option")


def log_uniform(rng: Rng, least: float, most: float) -> float:
    return least * math.exp(rng.random() * math.log(most / least))


def pick(rng: Rng, weights: dict[Option, float]) -> Option:
    bounds = np.cumsum(list(weights.values()))
    return list(weights)[np.searchsorted(bounds, rng.random() * bounds[-1])]


def patches(rng: Rng, places: Floats) -> Floats:
    """A standard normal level for each place from 0 to 1, constant over uneven stretches."""
    count = int(log_uniform(rng, 2, 1000))
    owners = np.cumsum(rng.random(4096) < count / 4096)
    return rng.standard_normal(owners[-1] + 1)[owners][(places * 4095.99).astype(np.int64)]
