"""Bottom-k on hashes: equal values share a key, so repeats change nothing."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from pgsample.errors import UsageError
from pgsample.sampling._input.batches import Batch, Indexed, Part, is_pandas, iterate, read_blocks
from pgsample.sampling._input.checks import Seed, whole, without_zone
from pgsample.sampling.base import Sampler
from pgsample.sampling.distinct.hashing import Hashes, hash_value, hash_values
from pgsample.sampling.estimate import Estimate, poisson_interval

_ARRAY_BLOCK = 2**15
_STREAM_BLOCK = 2048
_PLAIN = frozenset({str, int, float})
_LARGEST_HASH = 2**64 - 1


class DistinctSampler(Sampler):
    """A uniform sample of k of the different values, however often each occurs.

    It also counts them, with a relative error of about 1 / sqrt(k), and compares two streams.
    `rng` picks the hash function: samplers that are merged or compared need the same seed, and
    the default is the same everywhere.
    """

    _SETTINGS = ("k", "hash_seed")

    def __init__(self, k: int, *, rng: Seed = 0) -> None:
        self.k = whole("k", k)
        super().__init__(0 if rng is None else rng)
        self.hash_seed = self._origin

    @property
    def sample(self) -> list[Any]:
        return [self._values[key] for key in self._smallest()[: self.k]]

    def reset(self) -> None:
        super().reset()
        self._values: dict[int, Any] = {}
        self._threshold = _LARGEST_HASH

    def add(self, item: Any) -> None:
        key = hash_value(item, self.hash_seed)
        self._seen += 1
        if key <= self._threshold:
            self._enter([(key, item)])

    def extend(self, items: Iterable[Any]) -> None:
        dtype = getattr(items, "dtype", None)
        if isinstance(dtype, np.dtype) and (is_pandas(items) or isinstance(items, np.ndarray)):
            array = np.atleast_1d(items)  # type: ignore[call-overload]
            for start in range(0, len(array), _ARRAY_BLOCK):
                self._absorb(array[start : start + _ARRAY_BLOCK])
        elif is_pandas(items) and (instants := without_zone(items)) is not items:
            for start in range(0, len(instants), _ARRAY_BLOCK):
                stop = start + _ARRAY_BLOCK
                self._absorb(instants[start:stop], Part(Indexed(items), start, stop))
        else:
            iterator = iterate("items", items)
            if not isinstance(items, list | tuple | range):
                iterator = self._add_unless_plain(iterator)
            read_blocks(iterator, _STREAM_BLOCK, lambda block, _: self._absorb(block))

    def merge(self, other: Self) -> Self:
        """Become a sample of the union; the streams may overlap. `other` is unchanged."""
        self._check_fits(other)
        self._enter(list(other._values.items()))
        self._seen += other.seen
        return self

    def distinct_count(self, confidence: float = 0.95) -> Estimate:
        """How many different values were seen: exact up to k."""
        keys = self._smallest()
        low, high = poisson_interval(self.k, confidence)
        if len(keys) <= self.k:
            return Estimate(len(keys), len(keys), len(keys))
        # Exactly k values hash into this share of the range.
        share, least = (keys[-1] + 1) / 2**64, len(keys)
        figures = (min(max(count / share, least), self.seen) for count in (self.k, low, high))
        return Estimate(*figures)

    def similarity(self, other: Self) -> float:
        """MinHash's estimate of the Jaccard index: values in both streams over values in either."""
        self._check_fits(other)
        if not self.k:
            raise UsageError("Samples of k=0 values cannot be compared; use a larger k.")
        union = sorted(self._values.keys() | other._values.keys())[: self.k]
        shared = sum(key in self._values and key in other._values for key in union)
        return shared / len(union) if union else 1.0

    def _add_unless_plain(self, iterator: Iterator[Any]) -> Iterator[Any]:
        """Only plain values gain by waiting for a block, and others may change meanwhile."""
        for item in iterator:
            if type(item) in _PLAIN:
                yield item
            else:
                self.add(item)

    def _absorb(self, block: Any, originals: Batch | None = None) -> None:
        hashes: Hashes = hash_values(block, self.hash_seed)
        offsets = np.flatnonzero(hashes <= self._threshold)
        keys, firsts = np.unique(hashes[offsets], return_index=True)
        items = (originals or Indexed(block)).take(offsets[firsts[: self.k + 1]])
        self._enter(zip(keys.tolist(), items, strict=False))
        self._seen += len(block)

    def _enter(self, entries: Iterable[tuple[int, Any]]) -> None:
        for key, item in entries:
            self._values.setdefault(key, item)
        if len(self._values) > 2 * self.k + 1:
            keys = self._smallest()
            self._values, self._threshold = {key: self._values[key] for key in keys}, keys[-1]

    def _smallest(self) -> list[int]:
        """The sample's keys and the next, which the count is made from."""
        return sorted(self._values)[: self.k + 1]
