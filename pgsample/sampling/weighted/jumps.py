"""A-ExpJ (Efraimidis and Spirakis, IPL 97(5), 2006), on the logarithmic `exponential_keys`."""

import math
from typing import Any, Self

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch, last_writes, place
from pgsample.sampling._input.checks import Floats
from pgsample.sampling.jit import compiled
from pgsample.sampling.min_heap import push, replace_least, with_room
from pgsample.sampling.postgres.generators import GeneratorState, draws, source_from, uniform
from pgsample.sampling.weighted.base import WeightedSampler, read_only


@compiled
def _jump(
    source: GeneratorState,
    weights: Floats,
    k: int,
    heap: Floats,
    slots: Integers,
    size: int,
    left: float,
) -> tuple[Integers, Integers, int, float]:
    """Run A-ExpJ over a batch of weights.

    The heap holds negated keys. `left` is what remains of the jump, or 0 if none is drawn.
    """
    taken, places = np.empty(len(weights), np.int64), np.empty(len(weights), np.int64)
    count = 0
    # The square root of the time to beat, which unlike the time itself cannot overflow.
    root = math.exp(-heap[0] / 2)
    for offset in range(len(weights)):
        weight = weights[offset]
        if size < k:
            if weight == 0:
                continue
            places[count] = size
            push(heap, slots, size, math.log(weight) - math.log(-math.log(uniform(source))), size)
            size += 1
        else:
            rate = weight * root * root
            if rate < left:
                left -= rate
                continue
            time = -math.log1p(uniform(source) * math.expm1(-rate))  # given that it is below rate
            places[count] = slots[0]
            replace_least(heap, slots, size, math.log(weight) - math.log(time), slots[0])
        taken[count] = offset
        count += 1
        if size == k:
            root, left = math.exp(-heap[0] / 2), -math.log(uniform(source))
    return taken[:count], places[:count], size, left


class AExpJ(WeightedSampler):
    """Successive sampling that jumps over weight: two random numbers for each insertion."""

    _UNDONE = ("_heap", "_slots", "_size", "_left")

    @property
    def sample(self) -> list[Any]:
        """The sample, in order of drawing."""
        self._flush()
        order = np.argsort(-self._heap[: self._size])
        return [self._items[slot] for slot in self._slots[order].tolist()]

    @property
    def draws(self) -> int:
        """Random numbers used."""
        self._flush()
        return draws(self._source)

    @property
    def insertions(self) -> int:
        """Items that entered after the reservoir was full."""
        self._flush()
        return self._insertions

    def reset(self) -> None:
        super().reset()
        self._source = source_from(self._rng)
        self._heap, self._slots = np.zeros(1), np.zeros(1, np.int64)
        self._items: list[Any] = []
        self._size = self._insertions = 0
        self._left = 0.0

    def merge(self, other: Self) -> Self:
        """Become a sample of both streams. `other` is unchanged."""
        self._check_fits(other)
        self._absorb_origins(other)
        items = self.sample + other.sample
        keys = np.concatenate([np.sort(-part._heap[: part._size]) for part in (self, other)])
        kept = keys.argsort()[: self.k][::-1]  # a sorted array is a heap
        if len(kept):
            self._heap, self._slots, self._size = -keys[kept], np.arange(len(kept)), len(kept)
            self._items = [items[index] for index in kept.tolist()]
            self._left = -math.log(uniform(self._source))
        self._seen += other.seen
        return self

    def _absorb(self, batch: Batch, *columns: Floats) -> None:
        needed = self._size + len(batch)
        self._heap = with_room(self._heap, needed, self.k)
        self._slots = with_room(self._slots, needed, self.k)
        weights = columns[0] if self.k else columns[0][:0]
        before, k = self._size, min(self.k, needed + 1)
        taken, places, self._size, self._left = _jump(
            self._source, read_only(weights), k, self._heap, self._slots, before, self._left
        )
        offsets, slots = last_writes(taken, places)
        place(self._items, slots, batch.take(offsets))
        self._insertions += len(taken) - (self._size - before)
