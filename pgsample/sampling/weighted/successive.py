"""Successive sampling: k items drawn one by one in proportion to weight, without replacement."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch, lengths_differ
from pgsample.sampling._input.checks import Floats, many_weights
from pgsample.sampling.weighted.base import WeightedSampler, weight_blocks
from pgsample.sampling.weighted.exponential_keys import draw_keys, draw_keys_by_group
from pgsample.sampling.weighted.keyed import KeyedSampler


class WeightedReservoir(KeyedSampler, WeightedSampler):
    """What NumPy's `choice(replace=False, p=...)` draws, from a stream; in order of drawing.

    An item's chance of being in the sample is not proportional to its weight: see `VarOpt`.
    """

    _MOST_AT_ONCE = 2**24

    def _absorb(self, batch: Batch, *columns: Floats) -> None:
        offsets, keys = draw_keys_by_group(
            self._rng, columns[0], self.k, self._threshold, self._seen
        )
        self._enter(keys, batch.take(offsets))


def successive_offsets(rng: np.random.Generator, length: int, k: int, weights: Any) -> Integers:
    """What a `WeightedReservoir` would keep of `range(length)`, without an object for each."""
    offsets, keys, threshold, seen = np.empty(0, np.int64), np.empty(0), math.inf, 0
    for block in (
        [many_weights(weights)] if isinstance(weights, Collection) else weight_blocks(weights)
    ):
        if seen + len(block) > length:
            raise lengths_differ("weights", "more")
        kept, their_keys = draw_keys_by_group(rng, block, k, threshold, seen)
        offsets, keys = np.append(offsets, seen + kept), np.append(keys, their_keys)
        seen += len(block)
        if len(keys) > 1.2 * k:
            kept = keys.argpartition(k)[:k]
            offsets, keys, threshold = offsets[kept], keys[kept], keys[kept].max()
    if seen < length:
        raise lengths_differ("weights", "fewer")
    return offsets[keys.argsort()[:k]]


class BottomK(KeyedSampler, WeightedSampler):
    """A random key for each item, and the k smallest stay: uniform, or A-Res if given weights.

    Merging draws nothing, so any order of merging gives the same sample.
    """

    def _absorb(self, batch: Batch, *columns: Floats) -> None:
        offsets, keys = draw_keys(self._rng, columns[0], self.k, self._threshold)
        self._enter(keys, batch.take(offsets))


ARes = BottomK
