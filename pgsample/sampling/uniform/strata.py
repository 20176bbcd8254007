"""A uniform reservoir for each group of items."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch
from pgsample.sampling._input.buffered import BufferedSampler, Field
from pgsample.sampling._input.checks import (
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
from pgsample.sampling.uniform.labels import (
    check_hashable,
    factorize,
    identity,
    many_labels,
    without_nan,
)
from pgsample.sampling.uniform.subsets import merge_samples


class _Grouped(BufferedSampler):
    """The base of samplers that keep a uniform reservoir for each group."""

    _MOST_AT_ONCE = 2**18

    @property
    def sample(self) -> list[Any]:
        return [item for items in self.samples.values() for item in items]

    @property
    def samples(self) -> dict[Any, list[Any]]:
        """Each group's own sample."""
        self._flush()
        return {name: items.copy() for name, items in self._reservoirs.items()}

    @property
    def counts(self) -> dict[Any, int]:
        """How many items each group has had."""
        self._flush()
        return self._counts.copy()

    def reset(self) -> None:
        super().reset()
        self._counts: dict[Any, int] = {}
        self._reservoirs: dict[Any, list[Any]] = {}

    def __copy__(self) -> Self:
        restore, arguments = self.__reduce__()
        twin: Self = restore(*arguments)
        twin._reservoirs = {name: items.copy() for name, items in self._reservoirs.items()}
        return twin

    def merge(self, other: Self) -> Self:
        """Become a sample of both streams, group by group. `other` is unchanged."""
        self._check_fits(other)
        self._absorb_origins(other)
        self._flush()
        theirs = other.samples
        for label, their_count in other.counts.items():
            name = self._name(label)
            samples = [self._reservoirs.get(name, []), theirs[label]]
            sizes = [self._counts.get(name, 0), their_count]
            self._reservoirs[name] = merge_samples(self._rng, samples, sizes, self.k)
            self._counts[name] = sum(sizes)
        self._seen += other.seen
        return self

    def _name(self, label: Any) -> Any:
        return label

    def _distribute(self, batch: Batch, names: list[Any], groups: Integers) -> None:
        """Algorithm R in every group at once."""
        sizes = np.bincount(groups, minlength=len(names))
        before = np.array([self._counts.get(name, 0) for name in names])
        # NumPy sorts narrow integers by radix, several times faster.
        order = groups.astype(np.min_scalar_type(len(names))).argsort(kind="stable")
        ranks = np.arange(len(groups)) + np.repeat(before - (sizes.cumsum() - sizes), sizes)
        slots = np.where(ranks < self.k, ranks, self._rng.integers(ranks + 1))
        kept = np.flatnonzero(slots < self.k)
        items = batch.take(order[kept])
        reservoirs = [self._reservoirs.setdefault(name, []) for name in names]
        places = zip(groups[order[kept]].tolist(), slots[kept].tolist(), items, strict=True)
        for group, slot, item in places:
            reservoirs[group][slot : slot + 1] = [item]
        self._counts.update(zip(names, (before + sizes).tolist(), strict=True))


class Stratified(_Grouped):
    """A uniform sample of k items from each stratum, however rare the stratum."""

    _FIELDS = (Field("strata", many_labels),)

    def reset(self) -> None:
        super().reset()
        self._names: dict[Any, Any] = {}  # by identity, the first label of each stratum

    def add(self, item: Any, stratum: Hashable) -> None:
        check_hashable([stratum])
        self._hold((item, stratum))

    def extend(self, items: Iterable[Any], strata: PerItem) -> None:
        """Add many items. `strata` has a label for each item, or is a function that gives it."""
        self._feed(items, strata)

    def _absorb(self, batch: Batch, *columns: NDArray[Any]) -> None:
        labels, indexes = factorize(columns[0])
        numbering: dict[Any, int] = defaultdict(count().__next__)
        groups = np.array([numbering[self._name(label)] for label in labels])
        self._distribute(batch, list(numbering), groups[indexes])

    def _name(self, label: Any) -> Any:
        label = without_nan(label)
        return self._names.setdefault(identity(label), label)


class TimeBuckets(_Grouped):
    """A uniform sample of k items from each period of `width` seconds. Times may be in any order.

    Periods are named by their start. With `keep`, only so many of the latest with items stay.
    """

    _FIELDS = (Field("times", many_times),)
    _SETTINGS = ("k", "width", "keep")

    def __init__(
        self, k: int, width: Duration, *, keep: int | None = None, rng: Seed = None
    ) -> None:
        self.width = period("width", width)
        self.keep = None if keep is None else whole("keep", keep, least=1)
        super().__init__(k, rng=rng)

    def add(self, item: Any, time: Time) -> None:
        self._hold((item, one_time(time)))

    def extend(self, items: Iterable[Any], times: PerItem) -> None:
        self._feed(items, times)

    def merge(self, other: Self) -> Self:
        super().merge(other)
        self._keep_latest()
        return self

    def _absorb(self, batch: Batch, *columns: Floats) -> None:
        times, width, scale = columns[0], self.width, 1.0
        if not width.is_integer():  # a float holds whole microseconds exactly, but not 0.1
            scale = 1e6
            times, width = np.rint(times * scale), round(width * scale)
        starts, groups = np.unique(times // width * width / scale, return_inverse=True)
        self._distribute(batch, starts.tolist(), groups)
        self._keep_latest()

    def _keep_latest(self) -> None:
        starts = sorted(self._counts)[-(self.keep or 0) :]
        self._counts = {start: self._counts[start] for start in starts}
        self._reservoirs = {start: self._reservoirs[start] for start in starts}
