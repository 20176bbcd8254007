"""The base of samplers that keep the items with the smallest keys, which makes merging exact."""

import math
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np

from pgsample.sampling._input.buffered import BufferedSampler
from pgsample.sampling._input.checks import Floats


class KeyedSampler(BufferedSampler):
    """A sampler that keeps the items with the smallest keys."""

    # Estimators also need the smallest key that is not in the sample.
    _SPARE_KEYS: ClassVar[int] = 0

    @property
    def sample(self) -> list[Any]:
        """The sample, in order of key, so that its first j items are a sample of j."""
        self._settle()
        return self._items[: self.k]

    def reset(self) -> None:
        super().reset()
        self._keys: Floats = np.empty(0)
        self._items: list[Any] = []
        self._threshold = math.inf  # no key from here up can enter

    def merge(self, other: Self) -> Self:
        """Become a sample of both streams. `other` is unchanged."""
        self._check_fits(other)
        self._absorb_origins(other)
        self._flush()
        other._flush()
        self._enter(self._comparable_keys(other), other._items)
        self._seen += other.seen
        return self

    @property
    def _capacity(self) -> int:
        return self.k + self._SPARE_KEYS

    def _comparable_keys(self, other: Self) -> Floats:
        return other._keys

    def _enter(self, keys: Floats, items: list[Any]) -> None:
        self._keys = np.concatenate([self._keys, keys])
        self._items += items
        # Pruning costs O(k), so it waits for enough newcomers to share that.
        capacity = self._capacity
        if len(self._keys) > 2 * capacity:
            stays = np.zeros(len(self._keys), bool)
            stays[self._keys.argpartition(capacity)[:capacity]] = True
            self._keep(self._keys[stays], list(compress(self._items, stays.tobytes())))
        elif len(self._keys) > capacity and len(keys) > capacity / 64:
            self._threshold = float(np.partition(self._keys, capacity - 1)[capacity - 1])

    def _settle(self) -> None:
        self._flush()
        order, items = self._keys.argsort()[: self._capacity], self._items
        self._keep(self._keys[order], [items[index] for index in order.tolist()])

    def _keep(self, keys: Floats, items: list[Any]) -> None:
        self._keys, self._items = keys, items
        if len(keys) == self._capacity:
            self._threshold = float(keys.max(initial=-math.inf))
