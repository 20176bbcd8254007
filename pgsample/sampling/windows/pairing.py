"""Random pairing (Gemulla, Lehner and Haas, VLDB 2006)."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from pgsample.errors import UsageError
from pgsample.sampling._input.batches import (
    Batch,
    Part,
    as_batch,
    iterate,
    last_writes,
    read_blocks,
)
from pgsample.sampling._input.checks import Seed, whole
from pgsample.sampling.base import Sampler

_BATCH_BLOCK, _STREAM_BLOCK = 2**20, 1024


class RandomPairing(Sampler):
    """A uniform sample of at most k members of a set that gains and loses members.

    Deleting a sampled member shrinks the sample until later insertions make up for it. Members
    must be hashable and all different, as keys are, and only members may be removed.
    """

    def __init__(self, k: int, *, rng: Seed = None) -> None:
        self.k = whole("k", k)
        super().__init__(rng)

    @property
    def sample(self) -> list[Any]:
        return self._items.copy()

    def reset(self) -> None:
        super().reset()
        self.population = 0  # members now: added, less removed
        self._items: list[Any] = []
        self._slots: dict[Any, int] = {}
        # Deletions that no insertion has made up for yet.
        self._sampled_gaps = self._other_gaps = 0

    def add(self, item: Hashable) -> None:
        self._check_new([item])
        if gaps := self._sampled_gaps + self._other_gaps:
            if self._rng.integers(gaps) < self._sampled_gaps:
                self._sampled_gaps -= 1
                self._put(len(self._items), item)
            else:
                self._other_gaps -= 1
        elif self.population < self.k:
            self._put(self.population, item)
        elif (slot := int(self._rng.integers(self.population + 1))) < self.k:
            self._put(slot, item)
        self.population += 1
        self._seen += 1

    def extend(self, items: Iterable[Hashable]) -> None:
        batch = as_batch(items)
        if batch is None:
            read_blocks(iterate("items", items), _STREAM_BLOCK, lambda block, _: self.extend(block))
            return
        paired = Part(batch, 0, self._sampled_gaps + self._other_gaps)
        for item in paired:
            self.add(item)
        for start in range(len(paired), len(batch), _BATCH_BLOCK):
            self._run_reservoir(Part(batch, start, start + _BATCH_BLOCK))

    def remove(self, item: Hashable) -> None:
        sampled = self._is_sampled(item)
        if not sampled and self.population == len(self._items):
            raise UsageError(f"Cannot remove {item!r}: it was never added, or is removed already.")
        self.population -= 1
        if not sampled:
            self._other_gaps += 1
            return
        self._sampled_gaps += 1
        slot, last = self._slots.pop(item), self._items.pop()
        if slot < len(self._items):
            self._items[slot], self._slots[last] = last, slot

    def _run_reservoir(self, batch: Batch) -> None:
        ranks = self.population + np.arange(len(batch))
        slots = np.where(ranks < self.k, ranks, self._rng.integers(ranks + 1))
        offsets = np.flatnonzero(slots < self.k)
        offsets, slots = last_writes(offsets, slots[offsets])
        order = slots.argsort()  # so that new slots are appended in turn
        items = batch.take(offsets[order])
        self._check_new(items)
        for slot, item in zip(slots[order].tolist(), items, strict=True):
            self._put(slot, item)
        self.population += len(batch)
        self._seen += len(batch)

    def _is_sampled(self, item: Hashable) -> bool:
        try:
            return item in self._slots
        except TypeError as error:
            raise UsageError(f"A member must be hashable, as a key is ({error}).") from None

    def _check_new(self, items: list[Any]) -> None:
        if any(map(self._is_sampled, items)) or len(set(items)) < len(items):
            raise UsageError("A member was added twice. Use unique keys, or remove it first.")

    def _put(self, slot: int, item: Hashable) -> None:
        if slot < len(self._items):
            del self._slots[self._items[slot]]
        self._items[slot : slot + 1] = [item]
        self._slots[item] = slot
