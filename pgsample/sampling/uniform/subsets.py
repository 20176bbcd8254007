"""Uniform subsets of streams whose lengths are known."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pgsample.arrays import Integers

_SPARE_DEVIATIONS = 4


def subset(rng: np.random.Generator, total: int, k: int) -> Integers:
    """min(k, total) of 0..total-1, in random order."""
    return rng.choice(total, min(k, total), replace=False)


def subsets_by_group(
    rng: np.random.Generator, groups: Integers, sizes: Integers, k: int
) -> Integers:
    """The offsets of min(k, size) items of each group, by group and then in order.

    Coins first thin each group to a few more than k, so that only those are sorted. Every step
    treats a group's items alike, so all its subsets are equally likely.
    """
    wanted = np.minimum(sizes, min(k, len(groups)))
    chances = (wanted + _SPARE_DEVIATIONS * (np.sqrt(wanted) + 1)) / np.maximum(sizes, 1)
    cutoffs = np.minimum(256 * chances, 255).astype(np.uint8)
    coins = np.frombuffer(rng.bytes(len(groups)), np.uint8)
    while True:
        offsets = np.flatnonzero(coins <= cutoffs[groups])
        found = np.bincount(groups[offsets], minlength=len(sizes))
        if (found >= wanted).all():
            break
        cutoffs[found < wanted] = 255
    offsets = rng.permutation(offsets)
    offsets = offsets[by_group(groups[offsets], len(sizes))]
    ranks = np.arange(len(offsets)) - np.repeat(found.cumsum() - found, found)
    offsets = np.sort(offsets[ranks < np.repeat(wanted, found)])
    return offsets[by_group(groups[offsets], len(sizes))]


def by_group(groups: Integers, count: int) -> Integers:
    """The stable order of items in `count` groups. NumPy sorts narrow integers by radix."""
    return groups.astype(np.min_scalar_type(count)).argsort(kind="stable")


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
