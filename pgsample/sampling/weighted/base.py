"""What weighted samplers have in common."""

from collections.abc import Iterable, Iterator, Sized
from copy import copy
from typing import Any, ClassVar

import numpy as np

from pgsample.sampling._input.batches import (
    Batch,
    Part,
    Upcoming,
    as_batch,
    iterate,
    length_of,
    read_blocks,
)
from pgsample.sampling._input.buffered import BufferedSampler, Field
from pgsample.sampling._input.checks import Floats, many_weights, one_weight
from pgsample.sampling._input.per_item import PerItem

WEIGHTS = Field("weights", many_weights)
_READ_AHEAD = 2**18


def or_ones(weights: PerItem | None, items: Iterable[Any]) -> PerItem:
    if weights is not None:
        return weights
    return np.broadcast_to(1.0, length_of(items)) if isinstance(items, Sized) else lambda item: 1.0


class WeightedSampler(BufferedSampler):
    """The base of samplers that take a weight with each item.

    `_absorb` takes its items once and in order, and before that changes only `_UNDONE`.
    """

    _FIELDS = (WEIGHTS,)
    _UNDONE: ClassVar[tuple[str, ...]] = ()

    def add(self, item: Any, weight: float = 1.0) -> None:
        self._hold((item, one_weight(weight)))

    def extend(self, items: Iterable[Any], weights: PerItem | None = None) -> None:
        """Add many items. `weights` has a number for each item, or is a function that gives it."""
        if weights is None and not isinstance(items, Sized):  # spares a call for each item
            size = 2 * self._buffer_size
            read_blocks(iterate("items", items), size, lambda block, _: self.extend(block))
        else:
            self._feed(items, or_ones(weights, items))

    def _feed_stream(self, items: Iterable[Any], values: tuple[PerItem, ...]) -> None:
        """Read the weights ahead, so that items that lose are passed over and never held."""
        if callable(values[0]):
            super()._feed_stream(items, values)
            return
        whole, iterator = as_batch(items), iterate("items", items)
        for number, weights in enumerate(weight_blocks(values[0])):
            start, is_last = number * _READ_AHEAD, len(weights) < _READ_AHEAD
            batch: Batch = Upcoming(iterator, len(weights), is_last)
            if whole is not None:
                batch = Part(whole, start, start + _READ_AHEAD)
                self._check_lengths(len(batch), [weights])
            if not len(weights):
                batch.take(np.empty(0, np.int64))
                continue
            self._admit(weights)
            saved = {name: copy(getattr(self, name)) for name in self._UNDONE}
            try:
                self._absorb(batch, weights)
            except BaseException:
                vars(self).update(saved)
                raise
            self._seen += len(weights)


def weight_blocks(weights: Iterable[Any]) -> Iterator[Floats]:
    """Checked weights. The last block is short, even if that makes it empty."""
    if isinstance(weights, Sized):
        checked = many_weights(weights)
        for start in range(0, len(checked) + 1, _READ_AHEAD):
            yield checked[start : start + _READ_AHEAD]
        return
    iterator = iterate("weights", weights)
    while len(block := many_weights(iterator, _READ_AHEAD)) == _READ_AHEAD:
        yield block
    yield block


def read_only(weights: Floats) -> Floats:
    """A contiguous view that cannot be written: Numba would compile again for any other array."""
    view = np.ascontiguousarray(weights).view()
    view.flags.writeable = False
    return view
