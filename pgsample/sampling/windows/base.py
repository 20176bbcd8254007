"""What samplers of a sliding window have in common."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling._input.batches import Batch
from pgsample.sampling._input.buffered import BufferedSampler, Field
from pgsample.sampling._input.checks import (
    MICROSECOND,
    Duration,
    Floats,
    Seed,
    Time,
    many_times,
    one_time,
    period,
    whole,
)
from pgsample.sampling._input.per_item import PerItem

_LONGEST_WINDOW = 2**53


class WindowSampler(BufferedSampler):
    """The base of samplers of a sliding window.

    Subclasses reason about positions in the stream; this class keeps the items at them.
    """

    _SETTINGS: ClassVar[tuple[str, ...]] = ("k", "window")

    @property
    def sample(self) -> list[Any]:
        """The sample, in order of arrival."""
        self._flush()
        if not len(self._positions):
            return []
        indexes = self._positions.searchsorted(np.sort(self._chosen()))
        return [self._items[index] for index in indexes.tolist()]

    @property
    def stored(self) -> int:
        """How many items are held: the sample, and those that may enter it later."""
        self._flush()
        return len(self._items)

    def reset(self) -> None:
        super().reset()
        self._positions: Integers = np.empty(0, np.int64)
        self._items: list[Any] = []

    @abstractmethod
    def _chosen(self) -> Integers:
        """The positions of the sample."""

    def _retain(self, positions: Integers, batch: Batch | None = None) -> None:
        """Hold just the items at these positions, which are held already or in the batch."""
        positions = np.sort(positions)
        positions = positions[np.diff(positions, prepend=-1) > 0]
        old = positions.searchsorted(self._seen)
        items = [self._items[i] for i in self._positions.searchsorted(positions[:old]).tolist()]
        if batch is not None:
            items += batch.take(positions[old:] - self._seen)
        self._positions, self._items = positions, items


class CountWindowSampler(WindowSampler):
    """A sampler of the last `window` items."""

    def __init__(self, k: int, window: int, *, rng: Seed = None) -> None:
        self.window = whole("window", window, least=1)
        if self.window > _LONGEST_WINDOW:
            raise UsageError(f"window must be at most {_LONGEST_WINDOW:,} items, not {window:,}.")
        super().__init__(k, rng=rng)

    def add(self, item: Any) -> None:
        self._hold((item,))

    def extend(self, items: Iterable[Any]) -> None:
        self._feed(items)


class TimeWindowSampler(WindowSampler):
    """A sampler of the items with now - window < time. Times must not go back."""

    _FIELDS = (Field("times", many_times),)

    def __init__(self, k: int, window: Duration, *, rng: Seed = None) -> None:
        self.window = period("window", window)
        super().__init__(k, rng=rng)

    def reset(self) -> None:
        super().reset()
        self.now = -math.inf

    def add(self, item: Any, time: Time) -> None:
        self._move_clock(one_time(time))
        self._hold((item, self.now))

    def extend(self, items: Iterable[Any], times: PerItem) -> None:
        self._feed(items, times)

    def advance(self, now: Time) -> None:
        """Let time pass without an item, so that old ones expire."""
        self._move_clock(one_time(now))
        self._flush()
        self._retain(self._expire())

    @abstractmethod
    def _enter(self, times: Floats) -> None:
        """Note the items that follow the first `_seen`."""

    @abstractmethod
    def _expire(self) -> Integers:
        """Forget what has left the window; returns the positions that are still needed."""

    def _is_active(self, times: Any) -> Any:
        # Ages count to the nearest microsecond: in floats, 0.7 - 0.4 is less than 0.3.
        return self.now - times < self.window - MICROSECOND / 2

    def _move_clock(self, time: float) -> None:
        if time < self.now:
            raise _backwards(self.now, time)
        self.now = time

    def _admit(self, *columns: Floats) -> None:
        times = np.append(self.now, columns[0])
        if len(faults := np.flatnonzero(times[1:] < times[:-1])):
            raise _backwards(times[faults[0]], times[faults[0] + 1])

    def _absorb(self, batch: Batch, *columns: Floats) -> None:
        self.now = max(self.now, float(columns[0][-1]))
        if self.k:
            self._enter(columns[0])
            self._retain(self._expire(), batch)


def _backwards(earlier: float, later: float) -> UsageError:
    return UsageError(
        f"Time goes back, from {earlier} to {later}. Sort the items by time, or use "
        "ForwardDecay or TimeBuckets, which take any order."
    )


def without_repeats(draws: Integers, first_spare: int) -> Integers:
    """Floyd's algorithm: a uniform subset from independent draws on ranges that grow by one.

    Draw j is uniform over the window up to position first_spare + j, which stands in for a repeat.
    """
    chosen: set[int] = set()
    for spare, draw in enumerate(draws.tolist(), first_spare):
        chosen.add(spare if draw in chosen else draw)
    return np.fromiter(chosen, np.int64, len(chosen))
