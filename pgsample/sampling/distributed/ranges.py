"""Bounds that split keys into ranges of even size, by the method of Spark's RangePartitioner."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgsample.errors import UsageError
from pgsample.sampling._input.batches import iterate
from pgsample.sampling._input.checks import Seed, generator, whole
from pgsample.sampling.distributed.cuts import balanced_cuts
from pgsample.sampling.uniform.fixed_rate import Bernoulli
from pgsample.sampling.uniform.reservoir import Reservoir

POINTS_PER_RANGE = 1000
MOST_POINTS = 1_000_000
_OVERSAMPLING = 3


@dataclass(frozen=True)
class RangeBounds:
    """The bounds that split keys into ranges.

    Range i holds the keys with bounds[i - 1] <= key < bounds[i], as in PostgreSQL.

    Attributes
    ----------
    bounds : the first key of each range but the first, ascending
    shares : each range's share of all keys, as the sample has them
    seen : how many keys there were
    sample_size : how many keys were sampled
    """

    bounds: tuple[Any, ...]
    shares: tuple[float, ...]
    seen: int
    sample_size: int

    def range_of(self, key: Any) -> int:
        return bisect_right(self.bounds, key)


def range_bounds(
    partitions: Iterable[Iterable[Any]],
    ranges: int,
    *,
    points_per_range: int = POINTS_PER_RANGE,
    rng: Seed = None,
) -> RangeBounds:
    """Split the keys of all `partitions` into `ranges`, or fewer if the keys have fewer values.

    Each partition fills a reservoir three times its even share of the sample. One that proves too
    large for that is read again, so partitions must be collections, not iterators.
    """
    ranges = whole("ranges", ranges, least=1)
    wanted = min(whole("points_per_range", points_per_range, least=1) * ranges, MOST_POINTS)
    parts, rng = list(iterate("partitions", partitions)), generator(rng)
    if any(isinstance(part, Iterator) for part in parts):
        raise UsageError("A large partition is read twice: pass lists or arrays, not iterators.")
    size = math.ceil(_OVERSAMPLING * wanted / max(len(parts), 1))
    reservoirs = [Reservoir(size, rng=rng) for _ in parts]
    for reservoir, part in zip(reservoirs, parts, strict=True):
        reservoir.extend(part)
    seen = sum(reservoir.seen for reservoir in reservoirs)
    fraction = min(wanted / max(seen, 1), 1.0)
    weighted = []
    for reservoir, part in zip(reservoirs, parts, strict=True):
        keys = reservoir.sample
        if fraction * reservoir.seen > size:
            again = Bernoulli(fraction, rng=rng)
            again.extend(part)
            keys = again.sample or keys
        weighted += [(key, reservoir.seen / len(keys)) for key in keys]
    keys, weights = _distinct_in_order(weighted)
    cuts = balanced_cuts(weights, ranges)
    shares = np.add.reduceat(weights, np.append(0, cuts)) / seen if seen else np.zeros(1)
    return RangeBounds(
        tuple(keys[cut] for cut in cuts), tuple(shares.tolist()), seen, len(weighted)
    )


def _distinct_in_order(weighted: list[tuple[Any, float]]) -> tuple[list[Any], np.ndarray]:
    totals: dict[Any, float] = defaultdict(float)
    try:
        for key, weight in weighted:
            totals[key] += weight
        keys = sorted(totals)
    except TypeError as error:
        raise UsageError(f"Keys must be hashable and have an order ({error}).") from None
    if any(key != key for key in keys):
        raise UsageError("NaN has no place in an order; leave such keys out.")
    return keys, np.array([totals[key] for key in keys])
