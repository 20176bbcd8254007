"""VarOpt (Cohen, Duffield, Kaplan, Lund and Thorup, SIAM J. Comput. 40(5), 2011).

Each newcomer makes k + 1 items, and one is dropped. Only one way of dropping gives every item the
chance min(1, weight / threshold), so this is also Chao's plan (Biometrika 69(3), 1982) with its
overweight items handled: they wait in a heap until the threshold passes them.
"""

from typing import Any, Self

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch, Indexed, last_writes, place
from pgsample.sampling._input.checks import Floats
from pgsample.sampling.estimate import binomial_interval
from pgsample.sampling.jit import compiled
from pgsample.sampling.min_heap import push, replace_least, with_room
from pgsample.sampling.postgres.generators import GeneratorState, below, source_from, uniform
from pgsample.sampling.weighted.base import read_only
from pgsample.sampling.weighted.proportional import Kept, ProportionalSampler

# Heavy items, light items, the one slot of k + 1 that is free, the light items' total, and slack.
_Tally = tuple[int, int, int, float, float]


@compiled
def _drop_one(
    source: GeneratorState, heap: Floats, heavy: Integers, light: Integers, tally: _Tally
) -> _Tally:
    """Raise the threshold until k + 1 items have chances that sum to k, and drop one of them."""
    heavies, lights, _, total, slack = tally
    old_lights, old_heavies = lights, heavies
    while heavies and heap[0] * (lights - 1) <= total:
        weight, light[lights] = heap[0], heavy[0]
        heavies -= 1
        replace_least(heap, heavy, heavies, heap[heavies], heavy[heavies])
        heap[heavies] = weight  # the freed end of the heap remembers it
        total += weight
        lights += 1
    threshold = total / (lights - 1)
    # Those that were light already share what chance of being dropped the others leave.
    dropped = below(source, old_lights) if old_lights else 0
    chance = uniform(source)
    for moved in range(lights - old_lights):
        chance -= 1 - heap[old_heavies - 1 - moved] / threshold
        if chance < 0:
            dropped = old_lights + moved
            break
    free, light[dropped] = light[dropped], light[lights - 1]
    return heavies, lights - 1, free, total, slack


@compiled
def _stream(
    source: GeneratorState,
    weights: Floats,
    k: int,
    heap: Floats,
    heavy: Integers,
    light: Integers,
    tally: _Tally,
) -> tuple[Integers, Integers, _Tally]:
    heavies, lights, free, total, slack = tally
    taken, places = np.empty(len(weights), np.int64), np.empty(len(weights), np.int64)
    count = 0
    for offset in range(len(weights)):
        weight = weights[offset]
        raised = total + weight
        if lights and weight * lights < raised and (not heavies or heap[0] * lights >= raised):
            # A light newcomer that leaves the heavy items heavy. As in Algorithm X, one random
            # number serves until the product of the chances of passing falls below it.
            total = raised
            slack *= 1 - weight * lights / raised
            if slack >= 1:
                continue
            slack, slot = 1 / uniform(source), light[below(source, lights)]
        elif weight > 0:
            slot = free
            push(heap, heavy, heavies, weight, slot)
            heavies, free = heavies + 1, free + 1
            if heavies + lights > k:
                tally = heavies, lights, free, total, slack
                heavies, lights, free, total, slack = _drop_one(source, heap, heavy, light, tally)
        else:
            continue
        taken[count], places[count] = offset, slot
        count += 1
    return taken[:count], places[:count], (heavies, lights, free, total, slack)


class VarOpt(ProportionalSampler):
    """Exactly k items, each with chance min(1, weight / threshold); also known as A-Chao.

    No sample of k items estimates subset sums with less variance on average, and the adjusted
    weights add up to the true total.
    """

    _UNDONE = ("_heap", "_heavy", "_light", "_tally")

    def reset(self) -> None:
        super().reset()
        self._source = source_from(self._rng)
        self._heap, self._weights = np.zeros(0), np.zeros(0)
        self._heavy, self._light = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._items: list[Any] = []
        self._tally: _Tally = 0, 0, 0, 0.0, 1 / uniform(self._source)
        self._merged_threshold = 0.0

    def merge(self, other: Self) -> Self:
        """Become a sample of both streams. `other` is unchanged."""
        self._check_fits(other, VarOpt)
        self._check_total(other.total_weight)
        self._absorb_origins(other)
        items, weights, threshold = other._reservoir()
        self._insert(Indexed(items), np.maximum(weights, threshold), weights)
        self._merged_threshold = max(self._merged_threshold, threshold)
        self._total += other._total
        self._seen += other.seen
        return self

    def _absorb(self, batch: Batch, *columns: Floats) -> None:
        self._insert(batch, columns[0], columns[0])
        self._total += float(columns[0].sum())

    def _insert(self, batch: Batch, adjusted: Floats, weights: Floats) -> None:
        needed = self._tally[0] + self._tally[1] + len(batch) + 1
        for name in ("_heap", "_heavy", "_light", "_weights"):
            setattr(self, name, with_room(getattr(self, name), needed, self.k + 1))
        arrays = self._heap, self._heavy, self._light
        entering = read_only(adjusted if self.k else adjusted[:0])
        taken, places, self._tally = _stream(
            self._source, entering, min(self.k, needed), *arrays, self._tally
        )
        offsets, slots = last_writes(taken, places)
        place(self._items, slots, batch.take(offsets))
        self._weights[slots] = weights[offsets]

    def _reservoir(self) -> Kept:
        self._flush()
        heavies, lights, _, light_total, _ = self._tally
        slots = np.concatenate([self._heavy[:heavies], self._light[:lights]])
        threshold = light_total / lights if lights else self._merged_threshold
        return Kept([self._items[slot] for slot in slots.tolist()], self._weights[slots], threshold)

    def _kept(self) -> Kept:
        return self._reservoir()

    def _count_interval(self, hits: int, trials: int, confidence: float) -> tuple[float, float]:
        return binomial_interval(hits, trials, confidence)


AChao = VarOpt
