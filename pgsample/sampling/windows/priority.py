"""Priority-sample (Babcock, Datar and Motwani, SODA 2002)."""

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.checks import Floats
from pgsample.sampling.jit import compiled
from pgsample.sampling.min_heap import push, replace_least
from pgsample.sampling.windows.by_time import TimeWindowSampler


@compiled
def _candidates(priorities: Floats, k: int) -> Integers:
    """The items that fewer than k later items outrank; no other can ever be sampled."""
    heap, slots = np.empty(k), np.empty(k, np.int64)
    kept = np.empty(len(priorities), np.int64)
    count = 0
    for index in range(len(priorities) - 1, -1, -1):
        if count < k:
            push(heap, slots, count, priorities[index], index)
        elif priorities[index] > heap[0]:
            replace_least(heap, slots, k, priorities[index], index)
        else:
            continue
        kept[count] = index
        count += 1
    return kept[:count][::-1]


class PriorityWindow(TimeWindowSampler):
    """A uniform sample of k items from the last `window` seconds.

    With n items in the window it stores k (1 + H_n - H_k) of them on average.
    """

    def reset(self) -> None:
        super().reset()
        self._candidates: Integers = np.empty(0, np.int64)
        self._times: Floats = np.empty(0)
        self._priorities: Floats = np.empty(0)

    def _enter(self, times: Floats) -> None:
        active = np.flatnonzero(self._is_active(times))
        self._candidates = np.concatenate([self._candidates, self._placed + active])
        self._times = np.concatenate([self._times, times[active]])
        self._priorities = np.concatenate([self._priorities, self._rng.random(len(active))])
        self._keep(_candidates(self._priorities, min(self.k, len(self._priorities))))

    def _expire(self) -> Integers:
        self._keep(np.flatnonzero(self._is_active(self._times)))
        return self._candidates

    def _keep(self, indexes: Integers) -> None:
        self._candidates = self._candidates[indexes]
        self._times, self._priorities = self._times[indexes], self._priorities[indexes]

    def _chosen(self) -> Integers:
        return self._candidates[self._priorities.argsort()[-self.k :]]
