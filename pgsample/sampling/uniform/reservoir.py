"""Uniform reservoirs, and the one to use by default."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import objects, pick
from pgsample.sampling._input.checks import Seed, whole
from pgsample.sampling.uniform.planned import MOST_ITEMS, NO_PICKS, PlannedSampler
from pgsample.sampling.uniform.subsets import merge_samples

_FEWEST_DRAWN, _MOST_DRAWN = 32, 8192


class UniformReservoir(PlannedSampler):
    """k items, with every subset equally likely. Their order is not random."""

    def __init__(self, k: int, *, rng: Seed = None) -> None:
        self.k = whole("k", k)
        super().__init__(rng)

    def merge(self, other: "UniformReservoir") -> Self:
        """Become a sample of both streams, by a hypergeometric split. `other` is unchanged."""
        self._check_fits(other, UniformReservoir)
        self._check_room(other.seen)
        self._absorb_origins(other)
        samples, sizes = [self._items, other._items], [self.seen, other.seen]
        self._items = merge_samples(self._rng, samples, sizes, self.k)
        self._seen += other.seen
        self._drop_plan()
        return self

    @abstractmethod
    def _draw_replacements(self, start: int, end: int) -> tuple[Integers, Integers, int]:
        """`_draw_picks` for a reservoir that is full at `start`."""

    def _drop_plan(self) -> None:
        super()._drop_plan()
        self._w: float | None = None  # Algorithm L's or Z's state, once it is needed

    def _draw_picks(self, start: int, end: int) -> tuple[Integers, Integers, int]:
        if self.k == 0:
            return NO_PICKS, NO_PICKS, MOST_ITEMS
        filling = np.arange(start, min(self.k, end))
        if end <= self.k:
            return filling, filling, end
        positions, slots, horizon = self._draw_replacements(max(start, self.k), end)
        return np.concatenate([filling, positions]), np.concatenate([filling, slots]), horizon

    def _kth_key(self, seen: int) -> float:
        """The k-th smallest of `seen` uniform keys, which is independent of who holds them."""
        return float(self._rng.beta(self.k, seen - self.k + 1))


class Reservoir(UniformReservoir):
    """A uniform sample of k items from a stream of unknown length.

    It runs Algorithm L on arrays of random numbers, so it needs no compiler and starts at once.

    >>> reservoir = Reservoir(3, rng=0)
    >>> reservoir.extend(range(10**12))
    >>> len(reservoir.sample), reservoir.seen
    (3, 1000000000000)
    """

    def _final_sample(self, iterator: Iterator[Any]) -> list[Any]:
        """A sample of the iterator, in random order.

        Faster than `extend` as it never counts, which leaves the reservoir spent.
        """
        kept = objects(list(islice(iterator, min(self.k, MOST_ITEMS))))
        self._seen = self._horizon = len(kept)
        complete = len(kept) == self.k
        while complete:
            length = self._stretch()
            offsets, slots = self._upcoming(length)
            items, complete = pick(iterator, offsets, length)
            kept[slots[: len(items)]] = objects(items)
            self._pass(length)
        return list(kept[self._rng.permutation(len(kept))].tolist())

    def _draw_replacements(self, start: int, end: int) -> tuple[Integers, Integers, int]:
        count = min(max(self.k, _FEWEST_DRAWN), _MOST_DRAWN)
        threshold = self._kth_key(start) if self._w is None else self._w
        positions, slots = [], []
        while start < end:
            shrinking, waiting = self._rng.standard_exponential((2, count))
            after = threshold * np.exp(shrinking.cumsum() / -self.k)
            with np.errstate(divide="ignore", over="ignore"):
                skips = np.floor(waiting / -np.log1p(-np.append(threshold, after[:-1])))
            ends = np.minimum(start + (skips + 1).cumsum(), 2 * MOST_ITEMS).astype(np.int64)
            positions.append(ends - 1)
            slots.append(self._rng.integers(self.k, size=count))
            start, threshold = int(ends[-1]), float(after[-1])
        self._w = threshold
        return np.concatenate(positions), np.concatenate(slots), start
