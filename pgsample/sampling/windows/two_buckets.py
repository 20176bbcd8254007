"""The sequence-window sampler of Braverman, Ostrovsky and Zaniolo (JCSS 78(1), 2012)."""

from typing import Any

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch
from pgsample.sampling.uniform.subsets import subset
from pgsample.sampling.windows.base import CountWindowSampler


class SequenceWindow(CountWindowSampler):
    """A uniform sample of k of the last `window` items that never stores more than 2k.

    The stream is cut into buckets as long as the window, each with its own sample. As many of the
    last full bucket's items have expired as the next bucket has gained, so its sample has lost
    just as many as a uniform sample of the window would take from the next.
    """

    _MOST_AT_ONCE = 2**62

    def reset(self) -> None:
        super().reset()
        self._full: Integers = np.empty(0, np.int64)
        self._filling: Integers = np.empty(0, np.int64)  # in random order

    def _absorb(self, batch: Batch, *columns: Any) -> None:
        end = self._seen + len(batch)
        boundary = end - end % self.window
        if boundary > self._seen:
            self._full = self._grown(boundary - self.window, boundary)
        self._filling = self._grown(boundary, end)
        self._full = self._full[self._full >= end - self.window]
        self._retain(np.concatenate([self._full, self._filling]), batch)

    def _grown(self, start: int, end: int) -> Integers:
        """A bucket's sample. Draws that fall on items already passed take the earlier sample's."""
        positions = start + subset(self._rng, end - start, self.k)
        passed = positions < self._seen
        positions[passed] = self._filling[: passed.sum()]
        return positions

    def _chosen(self) -> Integers:
        return np.concatenate([self._full, self._filling[: self.k - len(self._full)]])
