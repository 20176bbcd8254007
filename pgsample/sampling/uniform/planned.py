"""The base of samplers whose choices depend on positions alone, and so can be drawn ahead."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import compress, repeat
from operator import length_hint
from typing import Any

import numpy as np

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling._input.batches import Batch, as_batch, iterate, last_writes, pick, place
from pgsample.sampling.base import Sampler

# Skips are computed in floats, which hold every whole number up to here.
MOST_ITEMS = 2**53
NO_PICKS: Integers = np.empty(0, np.int64)
_SHORTEST_STRETCH, _LONGEST_STRETCH = 256, 2**20


class PlannedSampler(Sampler):
    """A sampler whose choices depend on positions alone, and are drawn ahead.

    A seed gives the same sample however the items are shared among `add` and `extend`.
    """

    _positions: Integers  # of the picks that are drawn and not yet reached
    _slots: Integers
    _horizon: int  # every pick before it is drawn
    _quiet_until: int  # `add` has nothing to do before it

    @property
    def sample(self) -> list[Any]:
        return self._items.copy()

    def reset(self) -> None:
        super().reset()
        self._items: list[Any] = []
        self._drop_plan()

    def add(self, item: Any) -> None:
        position = self._seen
        if position >= self._quiet_until:
            if position >= self._horizon:
                self._check_room(1)
                self._plan(position + self._stretch() // 8)
            if len(self._positions) and self._positions[0] == position:
                slot = int(self._slots[0])
                self._items[slot : slot + 1] = [item]
                self._positions, self._slots = self._positions[1:], self._slots[1:]
            self._quiet_until = int(self._positions[0]) if len(self._positions) else self._horizon
        self._seen = position + 1

    def extend(self, items: Iterable[Any]) -> None:
        """Add many items. Of a sequence or array, only those that are kept are read."""
        batch = as_batch(items)
        if batch is not None:
            self._extend_batch(batch)
            return
        iterator = iterate("items", items)
        while self._extend_stretch(iterator):
            pass

    @abstractmethod
    def _draw_picks(self, start: int, end: int) -> tuple[Integers, Integers, int]:
        """The positions and slots of all picks from `start` to a horizon of `end` or more."""

    def _check_room(self, count: int) -> None:
        if self._seen + count > MOST_ITEMS:
            raise UsageError(f"A sampler counts up to {MOST_ITEMS:,} items, and this is more.")

    def _drop_plan(self) -> None:
        self._positions, self._slots = NO_PICKS, NO_PICKS
        self._horizon = self._quiet_until = self._seen

    def _plan(self, end: int) -> None:
        if end > self._horizon:
            positions, slots, self._horizon = self._draw_picks(self._horizon, end)
            self._positions = np.concatenate([self._positions, positions])
            self._slots = np.concatenate([self._slots, slots])

    def _upcoming(self, length: int) -> tuple[Integers, Integers]:
        """The offsets and slots of the picks among the next `length` items."""
        self._plan(self._seen + length)
        count = self._positions.searchsorted(self._seen + length)
        return self._positions[:count] - self._seen, self._slots[:count]

    def _pass(self, length: int) -> None:
        self._seen += length
        count = self._positions.searchsorted(self._seen)
        self._positions, self._slots = self._positions[count:], self._slots[count:]

    def _stretch(self) -> int:
        """How many items to read next: few enough that a reservoir picks fewer than k of them."""
        return min(max(self._seen, _SHORTEST_STRETCH), _LONGEST_STRETCH)

    def _extend_batch(self, batch: Batch) -> None:
        self._check_room(len(batch))
        offsets, slots = last_writes(*self._upcoming(len(batch)))
        place(self._items, slots, batch.take(offsets))
        self._pass(len(batch))

    def _extend_stretch(self, iterator: Iterator[Any]) -> bool:
        length = self._stretch()
        offsets, slots = self._upcoming(length)
        # The tickets that are left over tell how many items came, without counting each.
        tickets = repeat(True, length)
        items: list[Any] = []
        try:
            pick(compress(iterator, tickets), offsets, length, items)
        finally:
            arrived = length - length_hint(tickets)
            self._check_room(arrived)
            place(self._items, slots, items[: offsets.searchsorted(arrived)])
            self._pass(arrived)
        return arrived == length
