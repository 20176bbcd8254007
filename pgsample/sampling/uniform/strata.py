"""A uniform reservoir for each group of items."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, count, islice
from typing import Any, Self

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch, Indexed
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
from pgsample.sampling._input.frames import FrameRows, have_same_columns, is_frame, rows_at
from pgsample.sampling._input.per_item import PerItem, matched
from pgsample.sampling.uniform.labels import (
    Labels,
    check_hashable,
    identity,
    many_labels,
    missing_as_none,
)
from pgsample.sampling.uniform.subsets import by_group, merge_samples, subsets_by_group

# Merging one group's samples costs about as much as Algorithm R does for so many items.
_ITEMS_A_MERGE = 2048
_MOST_FRAMES = 64


class _Grouped(BufferedSampler):
    """The base of samplers that keep a uniform reservoir for each group.

    While all items are rows of like dataframes, `_frames` has those that were kept, and the
    reservoirs hold places in them.
    """

    _MOST_AT_ONCE = 2**18

    @property
    def sample(self) -> Any:
        """All groups' samples: a dataframe if every item came from one, or else a list."""
        self._flush()
        held = list(chain.from_iterable(self._reservoirs.values()))
        return rows_at(self._frames, held) if self._frames else held

    @property
    def samples(self) -> dict[Any, Any]:
        """Each group's own sample, of the same type as `sample`."""
        self._flush()
        if not self._frames:
            return {name: items.copy() for name, items in self._reservoirs.items()}
        self._compact()
        rows = self._frames[0]
        return {name: rows.iloc[places] for name, places in self._reservoirs.items()}

    @property
    def counts(self) -> dict[Any, int]:
        """How many items each group has had."""
        self._flush()
        return self._counts.copy()

    def reset(self) -> None:
        super().reset()
        self._counts: dict[Any, int] = {}
        self._reservoirs: dict[Any, list[Any]] = {}
        self._frames: list[Any] = []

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
        other._flush()
        if not other.seen:
            return self
        if other._frames and self._takes_rows_of(other._frames[0]):
            first = sum(map(len, self._frames))
            self._frames.append(other.sample)
            theirs = other._regrouped(count(first))
        else:
            self._leave_frames()
            theirs = other._as_items()
        for label, their_count in other._counts.items():
            self._merge_group(self._name(label), theirs[label], their_count)
        self._seen += other.seen
        self._tidy()
        return self

    def _upgrade(self, version: int) -> None:
        super()._upgrade(version)
        if version < 3:
            self._frames = []

    def _name(self, label: Any) -> Any:
        return label

    def _hold(self, entry: tuple[Any, ...]) -> None:
        if self._frames:
            self._leave_frames()
        super()._hold(entry)

    def _feed(self, items: Any, *values: PerItem) -> None:
        seen, before = self.seen, (self._frames.copy(), self._reservoirs)
        try:
            if is_frame(items) and self._takes_rows_of(items):
                values = (matched(self._FIELDS[0].name, values[0], items),)
                self._frames = self._frames if seen else [items.iloc[:0].copy()]
                items = FrameRows(items, self._frames)
            else:
                self._leave_frames()
            super()._feed(items, *values)
        finally:
            if seen and self.seen == seen and before[0]:  # refused, or empty
                self._frames, self._reservoirs = before
            self._tidy()

    def _takes_rows_of(self, frame: Any) -> bool:
        return not self.seen or bool(self._frames and have_same_columns(self._frames[0], frame))

    def _regrouped(self, items: Iterator[Any]) -> dict[Any, list[Any]]:
        """Reservoirs of other items, which are in the order of `sample`."""
        return {name: list(islice(items, len(held))) for name, held in self._reservoirs.items()}

    def _as_items(self) -> dict[Any, list[Any]]:
        return self._regrouped(iter(Indexed(self.sample))) if self._frames else self._reservoirs

    def _leave_frames(self) -> None:
        self._reservoirs, self._frames = self._as_items(), []

    def _compact(self) -> None:
        self._frames, self._reservoirs = [self.sample], self._regrouped(count())

    def _tidy(self) -> None:
        """Let go of rows that have left the sample, once they are the greater part."""
        if self._frames:
            held = sum(map(len, self._reservoirs.values()))
            if len(self._frames) > _MOST_FRAMES or sum(map(len, self._frames)) > 2 * held:
                self._compact()

    def _merge_group(self, name: Any, items: list[Any], size: int) -> None:
        before = self._counts.get(name, 0)
        self._reservoirs[name] = (
            merge_samples(self._rng, [self._reservoirs[name], items], [before, size], self.k)
            if before
            else items.copy()
        )
        self._counts[name] = before + size

    def _distribute(self, batch: Batch, names: list[Any], groups: Integers) -> None:
        """Take in items of these groups, none of which is empty."""
        sizes = np.bincount(groups, minlength=len(names))
        before = np.array([self._counts.get(name, 0) for name in names])
        if len(groups) < _ITEMS_A_MERGE * max(int(np.count_nonzero(before)), 1):
            self._run_reservoirs(batch, names, groups, before, sizes)
            return
        items = iter(batch.take(subsets_by_group(self._rng, groups, sizes, self.k)))
        for name, size in zip(names, sizes.tolist(), strict=True):
            self._merge_group(name, list(islice(items, min(size, self.k))), size)

    def _run_reservoirs(
        self, batch: Batch, names: list[Any], groups: Integers, before: Integers, sizes: Integers
    ) -> None:
        """Algorithm R in every group at once."""
        order = by_group(groups, len(names))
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
    _MOST_AT_ONCE = 2**24

    def reset(self) -> None:
        super().reset()
        self._names: dict[Any, Any] = {}  # by identity, the first label of each stratum

    def add(self, item: Any, stratum: Hashable) -> None:
        check_hashable(stratum)
        self._hold((item, stratum))

    def extend(self, items: Iterable[Any], strata: PerItem) -> None:
        """Add many items. `strata` has a label for each item, or is a function that gives it."""
        self._feed(items, strata)

    def _absorb(self, batch: Batch, *columns: Labels) -> None:
        labels, indexes = columns[0].names, columns[0].indexes
        used = np.flatnonzero(np.bincount(indexes)).tolist()
        numbering: dict[Any, int] = defaultdict(count().__next__)
        groups = np.zeros(len(labels), np.int64)
        groups[used] = [numbering[self._name(labels[index])] for index in used]
        self._distribute(
            batch, list(numbering), indexes if len(numbering) == len(labels) else groups[indexes]
        )

    def _upgrade(self, version: int) -> None:
        super()._upgrade(version)
        if version < 3:  # pandas' NA was a stratum of its own
            counts, reservoirs = self._counts, self._reservoirs
            self._counts, self._reservoirs, self._names = {}, {}, {}
            for label, size in counts.items():
                self._merge_group(self._name(label), reservoirs[label], size)

    def _name(self, label: Any) -> Any:
        label = missing_as_none(label)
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
        self._tidy()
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
