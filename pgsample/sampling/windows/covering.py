"""The timestamp-window sampler of Braverman, Ostrovsky and Zaniolo (JCSS 78(1), 2012).

The last k items are kept whole. Those before are covered by buckets, each at most one item longer
than all later buckets together, so their number is logarithmic whatever the random numbers. A
bucket holds two independent draws, R and Q, for each of the k places in the sample.
"""

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.checks import Floats
from pgsample.sampling.windows.base import without_repeats
from pgsample.sampling.windows.by_time import TimeWindowSampler

_R, _Q = range(2)


class TimestampWindow(TimeWindowSampler):
    """A uniform sample of k items from the last `window` seconds.

    With n items in the window it never stores more than k (2 log2 n + 3).
    """

    def reset(self) -> None:
        super().reset()
        self._recent_times: Floats = np.empty(0)
        self._end = 0  # the position after the last recent item
        # By bucket, oldest first: first position and length; first and last time; then the draws.
        self._extents: Integers = np.empty((0, 2), np.int64)
        self._spans: Floats = np.empty((0, 2))
        self._draws: Integers = np.empty((0, 2, self.k), np.int64)
        self._draw_times: Floats = np.empty((0, 2, self.k))

    def _enter(self, times: Floats) -> None:
        self._end += len(times)
        times = np.concatenate([self._recent_times, times])
        self._recent_times = times[-self.k :].copy()
        if len(times) > self.k:
            self._cover(self._end - len(times), times[: -self.k])
            self._merge_buckets()

    def _cover(self, first_position: int, times: Floats) -> None:
        """Append buckets of 1, 2, 4... items, counted from the newest."""
        lengths_from_end = 2 ** np.arange(len(times).bit_length(), -1, -1) - 1
        edges = np.maximum(len(times) - lengths_from_end, 0)
        starts, lengths = edges[:-1], np.diff(edges)
        draws = starts[:, None, None] + self._rng.integers(
            lengths[:, None, None], size=(len(starts), 2, self.k)
        )
        extents = np.column_stack([first_position + starts, lengths])
        spans = np.column_stack([times[starts], times[edges[1:] - 1]])
        self._extents = np.concatenate([self._extents, extents])
        self._spans = np.concatenate([self._spans, spans])
        self._draws = np.concatenate([self._draws, first_position + draws])
        self._draw_times = np.concatenate([self._draw_times, times[draws]])

    def _merge_buckets(self) -> None:
        lengths = self._extents[:, 1]
        kept, later = [len(lengths) - 1], 0
        for older in range(len(lengths) - 2, -1, -1):
            newer = kept[-1]
            joint = lengths[older] + lengths[newer]
            if joint > later + 1:
                later += lengths[newer]
                kept.append(older)
                continue
            from_newer = self._rng.integers(joint, size=(2, self.k)) < lengths[newer]
            for values in (self._draws, self._draw_times):
                np.copyto(values[older], values[newer], where=from_newer)
            lengths[older], self._spans[older, 1] = joint, self._spans[newer, 1]
            kept[-1] = older
        self._keep(np.array(kept[::-1]))

    def _keep(self, buckets: Integers) -> None:
        self._extents, self._spans = self._extents[buckets], self._spans[buckets]
        self._draws, self._draw_times = self._draws[buckets], self._draw_times[buckets]

    def _expire(self) -> Integers:
        self._keep(np.flatnonzero(self._is_active(self._spans[:, 1])))
        self._recent_times = self._recent_times[self._is_active(self._recent_times)]
        return np.concatenate([self._draws[:, _R].ravel(), self._recent()])

    def _recent(self) -> Integers:
        return np.arange(self._end - len(self._recent_times), self._end)

    def _chosen(self) -> Integers:
        if not len(self._extents):
            return self._recent()
        rng, places = self._reading_rng(), np.arange(self.k)
        first_recent = self._end - self.k
        straddles = not self._is_active(self._spans[0, 0])
        start, alpha = self._extents[0].tolist()
        first_sure = start + alpha if straddles else start
        # Place j draws from the items known to be active, up to the j-th recent one.
        beta = first_recent - first_sure + places + 1
        draws = first_sure + rng.integers(beta)
        buckets = self._extents[:, 0].searchsorted(draws, side="right") - 1
        draws = np.where(draws < first_recent, self._draws[buckets, _R, places], draws)
        if straddles:
            # An unknown number g of the oldest bucket's items are active. Q, thinned like this,
            # is kept and active with chance g / (beta + g), so `wins` has alpha / (beta + g).
            reach = (beta + first_sure - self._draws[0, _Q]).astype(np.float64)
            q_kept = rng.random(self.k) < alpha * (beta / reach) / (reach - 1)
            r_active, q_active = self._is_active(self._draw_times[0])
            wins = ~(q_kept & q_active) & (rng.integers(beta) < alpha)
            draws = np.where(wins & r_active, self._draws[0, _R], draws)
        return without_repeats(draws, first_recent)
