"""Chain-sample (Babcock, Datar and Motwani, SODA 2002), corrected.

A chosen item names a successor to take over when it expires. The paper draws it from the next w
items. But the last of those also has its own chance of 1/w on arrival, so it ends up over-picked.
Drawing from the next w - 1 gives each item exactly 1/w.
"""

from typing import Any

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch
from pgsample.sampling._input.checks import Seed
from pgsample.sampling.windows.base import CountWindowSampler, without_repeats


class ChainSample(CountWindowSampler):
    """A uniform sample of k of the last `window` items, from k chains of under e links on average.

    With `replace`, the chains are the paper's independent draws. Without, each runs one item
    behind the next, so that the last k items can stand in for repeats.
    """

    _SETTINGS = ("k", "window", "replace")

    def __init__(self, k: int, window: int, *, replace: bool = False, rng: Seed = None) -> None:
        self.replace = bool(replace)
        super().__init__(k, window, rng=rng)

    def reset(self) -> None:
        super().reset()
        self._links: Integers = np.empty((2, 0), np.int64)  # chains, over positions
        self._awaited: Integers = np.empty(0, np.int64)  # each chain's next link

    @property
    def _chains(self) -> int:
        return self.k if self.replace else min(self.k, self.window)

    def _absorb(self, batch: Batch, *columns: Any) -> None:
        end = self._seen + len(batch)
        recent = np.arange(end if self.replace else max(end - self._chains, 0), end)
        if self.replace or end > self._chains:
            self._run_chains(end)
        self._retain(np.concatenate([self._links[1], recent]), batch)

    def _run_chains(self, end: int) -> None:
        delays = np.arange(self._chains)[::-1] * (not self.replace)
        ends, windows = end - delays, self.window - delays
        # Item i restarts a chain with chance 1 / min(i + 1, w), and only the last restart counts.
        restarts = ends - self._rng.geometric(1 / windows)
        early = self._rng.integers(np.minimum(ends, windows))
        restarts = np.where(restarts >= windows, restarts, early)
        if len(self._awaited):
            restarted = restarts >= self._seen - delays
            self._links = self._links[:, ~restarted[self._links[0]]]
            self._awaited = np.where(restarted, restarts, self._awaited)
        else:
            self._awaited = restarts
        links = [self._links]
        while len(due := np.flatnonzero(self._awaited < ends)):
            links.append(np.stack([due, self._awaited[due]]))
            self._awaited[due] += self._rng.integers(1, np.maximum(windows[due], 2))
        joined = np.concatenate(links, axis=1)
        self._links = joined[:, joined[1] >= end - self.window]

    def _chosen(self) -> Integers:
        if not len(self._awaited):
            return self._positions
        heads = np.full(self._chains, self._seen)
        np.minimum.at(heads, self._links[0], self._links[1])
        return heads if self.replace else without_repeats(heads, self._seen - self._chains)
