"""What samplers of a window of time have in common: the clock, and items that come late."""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling._input.batches import Batch, Indexed, Joined, Selection
from pgsample.sampling._input.buffered import Field
from pgsample.sampling._input.checks import (
    MICROSECOND,
    Duration,
    Floats,
    Seed,
    Time,
    duration,
    many_times,
    one_time,
    period,
)
from pgsample.sampling._input.per_item import PerItem
from pgsample.sampling.windows.base import WindowSampler


class TimeWindowSampler(WindowSampler):
    """A sampler of the items with now - window < time.

    An item may be up to `lateness` behind the newest time. A later one is left out and counted in
    `late`; without a `lateness` it is an error. Subclasses need items in order of time, so each
    is pending until no other can come before it.
    """

    _FIELDS = (Field("times", many_times),)
    _SETTINGS = ("k", "window", "lateness")

    def __init__(
        self, k: int, window: Duration, *, lateness: Duration | None = None, rng: Seed = None
    ) -> None:
        self.window = period("window", window)
        self.lateness = (
            None if lateness is None else duration("lateness", lateness, may_be_zero=True)
        )
        super().__init__(k, rng=rng)

    @property
    def sample(self) -> list[Any]:
        """The sample, in order of time."""
        self._flush()
        if not self._pending:
            return super().sample
        twin = copy.copy(self)
        order = self._pending_times.argsort(kind="stable")
        twin._place(Selection(Indexed(self._pending), order), self._pending_times[order])
        twin._pending = []
        return twin.sample

    @property
    def stored(self) -> int:
        return super().stored + len(self._pending)

    def reset(self) -> None:
        super().reset()
        self.now = -math.inf
        self._reset_order()

    def add(self, item: Any, time: Time) -> None:
        time = one_time(time)
        if self._move_clock(time):
            self._hold((item, time))
        else:
            self.late += 1

    def extend(self, items: Iterable[Any], times: PerItem) -> None:
        self._feed(items, times)

    def advance(self, now: Time) -> None:
        """Let time pass without an item, so that old ones expire."""
        self._move_clock(one_time(now))
        self._flush()
        if self._pending:
            self._reorder(Indexed([]), np.empty(0))
        self._retain(self._expire())

    @abstractmethod
    def _enter(self, times: Floats) -> None:
        """Note the items that follow the first `_placed`."""

    @abstractmethod
    def _expire(self) -> Integers:
        """Forget what has left the window; returns the positions that are still needed."""

    def _reset_order(self) -> None:
        self.late = self._placed = 0
        self._pending: list[Any] = []
        self._pending_times: Floats = np.empty(0)

    def _upgrade(self, version: int) -> None:
        super()._upgrade(version)
        if version < 3:
            self._reset_order()
            self.lateness, self._placed = None, self._seen

    @property
    def _next_position(self) -> int:
        return self._placed

    def _is_active(self, times: Any) -> Any:
        # Ages count to the nearest microsecond: in floats, 0.7 - 0.4 is less than 0.3.
        return self.now - times < self.window - MICROSECOND / 2

    def _is_too_late(self, times: Any, now: Any) -> Any:
        return now - times > self.lateness + MICROSECOND / 2 if self.lateness else times < now

    def _move_clock(self, time: float) -> bool:
        """Returns whether an item of this time may still enter."""
        if time < self.now and self.lateness is None:
            raise _backwards(self.now, time)
        self.now = max(self.now, time)
        return not self._is_too_late(time, self.now)

    def _feed_batch(self, batch: Batch, columns: list[Floats]) -> None:
        self._feed_timely(batch, columns[0], can_be_repeated=True)

    def _feed_block(self, batch: Batch, columns: list[Floats]) -> None:
        self._feed_timely(batch, columns[0], can_be_repeated=False)

    def _feed_timely(self, batch: Batch, times: Floats, can_be_repeated: bool) -> None:
        self._check_lengths(len(batch), [times])
        clock = np.append(self.now, times)[:-1]
        if (times < clock).any():
            clock = np.maximum.accumulate(clock)
        is_late = self._is_too_late(times, clock)
        if not is_late.any():
            super()._feed_batch(batch, [times])
            return
        first, timely = is_late.argmax(), np.flatnonzero(~is_late)
        if self.lateness is None and can_be_repeated:
            raise _backwards(clock[first], times[first], " None of these items was taken.")
        super()._feed_batch(Selection(batch, timely), [times[timely]])
        self.late += len(times) - len(timely)
        if self.lateness is None:
            raise _backwards(clock[first], times[first], " The other items read so far were taken.")

    def _absorb(self, batch: Batch, *columns: Floats) -> None:
        self.now = max(self.now, float(columns[0].max()))
        if self.k:
            (self._reorder if self.lateness else self._place)(batch, columns[0])

    def _reorder(self, batch: Batch, times: Floats) -> None:
        """Place the items that no other can come before, and keep the rest pending."""
        times = np.concatenate([self._pending_times, times])
        is_final = self._is_too_late(times, self.now)
        # Sorting waits until it frees half of them, which keeps the cost for each item constant.
        if 2 * np.count_nonzero(is_final) < len(times):
            self._pending += batch
            self._pending_times = times
            return
        items = Joined(Indexed(self._pending), batch)
        final, rest = np.flatnonzero(is_final), np.flatnonzero(~is_final)
        final = final[times[final].argsort(kind="stable")]
        self._place(Selection(items, final), times[final])
        self._pending, self._pending_times = items.take(rest), times[rest]

    def _place(self, batch: Batch, times: Floats) -> None:
        self._enter(times)
        self._retain(self._expire(), batch)
        self._placed += len(times)


def _backwards(earlier: float, later: float, outcome: str = "") -> UsageError:
    return UsageError(
        f"Time goes back, from {earlier} to {later}.{outcome} Give the window a `lateness`, sort "
        "the items by time, or use ForwardDecay or TimeBuckets, which take any order."
    )
