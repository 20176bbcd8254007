"""Priority sampling (Duffield, Lund and Thorup, JACM 54(6), 2007)."""

from typing import Any, Self

import numpy as np

from pgsample.sampling._input.batches import Batch
from pgsample.sampling._input.checks import Floats
from pgsample.sampling.weighted.exponential_keys import smallest_ratios
from pgsample.sampling.weighted.keyed import KeyedSampler
from pgsample.sampling.weighted.proportional import Kept, ProportionalSampler


class PrioritySampler(ProportionalSampler, KeyedSampler):
    """The k items of highest priority, weight / uniform; the next priority is the threshold.

    Estimates for different items are uncorrelated, and `probabilities` hold given the threshold.
    """

    _SPARE_KEYS = 1

    def merge(self, other: Self) -> Self:
        """Become a sample of both streams. `other` is unchanged."""
        self._check_fits(other)
        self._check_total(other.total_weight)
        super().merge(other)
        self._total += other._total
        return self

    def _absorb(self, batch: Batch, *columns: Floats) -> None:
        weights = columns[0]
        uniforms = 1 - self._rng.random(len(batch))
        offsets, keys = smallest_ratios(uniforms, weights, self._capacity, self._threshold)
        entries: list[Any] = list(zip(batch.take(offsets), weights[offsets].tolist(), strict=True))
        self._enter(keys, entries)
        self._total += float(weights.sum())

    def _kept(self) -> Kept:
        self._settle()
        entries = self._items[: self.k]
        threshold = float(np.exp(-self._keys[-1])) if len(self._keys) > self.k else 0.0
        return Kept([item for item, _ in entries], np.array([w for _, w in entries]), threshold)
