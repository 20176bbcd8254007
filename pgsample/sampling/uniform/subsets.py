"""Uniform subsets of streams whose lengths are known."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pgsample.arrays import Integers


def subset(rng: np.random.Generator, total: int, k: int) -> Integers:
    """min(k, total) of 0..total-1, in random order."""
    return rng.choice(total, min(k, total), replace=False)


def shares(rng: np.random.Generator, sizes: Sequence[int], k: int) -> Integers:
    """How many of a uniform sample of k fall in each part: the hypergeometric distribution.

    NumPy's own stops at a thousand million items, so draw the positions and count them.
    """
    parts = np.cumsum(sizes).searchsorted(subset(rng, sum(sizes), k), side="right")
    return np.bincount(parts, minlength=len(sizes))


def merge_samples(
    rng: np.random.Generator, samples: Sequence[list[Any]], sizes: Sequence[int], k: int
) -> list[Any]:
    """A uniform sample of the whole, from independent uniform samples of its parts."""
    return [
        sample[index]
        for sample, share in zip(samples, shares(rng, sizes, k), strict=True)
        for index in subset(rng, len(sample), share).tolist()
    ]
