"""What samplers of a sliding window have in common."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling._input.batches import Batch
from pgsample.sampling._input.buffered import BufferedSampler
from pgsample.sampling._input.checks import Seed, whole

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

    @property
    def _next_position(self) -> int:
        """The position of the first item of the batch that is being taken in."""
        return self._seen

    @abstractmethod
    def _chosen(self) -> Integers:
        """The positions of the sample."""

    def _retain(self, positions: Integers, batch: Batch | None = None) -> None:
        """Hold just the items at these positions, which are held already or in the batch."""
        positions = np.sort(positions)
        positions = positions[np.diff(positions, prepend=-1) > 0]
        old = positions.searchsorted(self._next_position)
        items = [self._items[i] for i in self._positions.searchsorted(positions[:old]).tolist()]
        if batch is not None:
            items += batch.take(positions[old:] - self._next_position)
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


def without_repeats(draws: Integers, first_spare: int) -> Integers:
    """Floyd's algorithm: a uniform subset from independent draws on ranges that grow by one.

    Draw j is uniform over the window up to position first_spare + j, which stands in for a repeat.
    """
    chosen: set[int] = set()
    for spare, draw in enumerate(draws.tolist(), first_spare):
        chosen.add(spare if draw in chosen else draw)
    return np.fromiter(chosen, np.int64, len(chosen))
