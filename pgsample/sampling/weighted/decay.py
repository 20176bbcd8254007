"""Forward decay (Cormode, Shkapenyuk, Srivastava and Xu, ICDE 2009).

A weight that grows with the item's time since a fixed landmark favours recent items, and never
needs to be revised as they age.
"""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from pgsample.errors import UsageError
from pgsample.sampling._input.batches import Batch
from pgsample.sampling._input.buffered import Field
from pgsample.sampling._input.checks import (
    Duration,
    Floats,
    Seed,
    Time,
    duration,
    many_times,
    one_time,
    one_weight,
)
from pgsample.sampling._input.per_item import PerItem
from pgsample.sampling.weighted.base import WEIGHTS, or_ones
from pgsample.sampling.weighted.exponential_keys import log_ratio, smallest
from pgsample.sampling.weighted.keyed import KeyedSampler


class ForwardDecay(KeyedSampler):
    """Successive sampling that favours recent items. Times may come in any order.

    With `half_life`, an item that much older has half the weight. With `power`, the weight is
    (time - landmark) ** power.
    """

    _FIELDS = (Field("times", many_times), WEIGHTS)
    _SETTINGS = ("k", "half_life", "power", "landmark")

    def __init__(
        self,
        k: int,
        half_life: Duration | None = None,
        *,
        power: float | None = None,
        landmark: Time = 0.0,
        rng: Seed = None,
    ) -> None:
        if (half_life is None) == (power is None):
            raise UsageError("Give either half_life, for exponential decay, or power.")
        self.half_life = None if half_life is None else duration("half_life", half_life)
        self.power = None if power is None else duration("power", power)
        self.landmark = one_time(landmark)
        super().__init__(k, rng=rng)

    def reset(self) -> None:
        super().reset()
        # Under exponential decay any landmark gives the same sample, and a near one keeps digits.
        self._first_time: float | None = None

    def add(self, item: Any, time: Time, weight: float = 1.0) -> None:
        time = one_time(time)
        self._check_time(time)
        self._hold((item, time, one_weight(weight)))

    def extend(self, items: Iterable[Any], times: PerItem, weights: PerItem | None = None) -> None:
        self._feed(items, times, or_ones(weights, items))

    def _check_time(self, time: float) -> None:
        if self.power and time < self.landmark:
            raise UsageError(f"A time ({time}) is before the landmark; set an earlier landmark.")

    def _admit(self, *columns: Floats) -> None:
        self._check_time(columns[0].min())

    def _log_growth(self, times: Floats) -> Floats:
        if self.half_life is None:
            with np.errstate(divide="ignore"):
                return np.log(times - self.landmark) * (self.power or 0)
        if self._first_time is None:
            self._first_time = float(times[0])
        return (times - self._first_time) * (math.log(2) / self.half_life)

    def _absorb(self, batch: Batch, *columns: Floats) -> None:
        times, weights = columns
        keys = log_ratio(self._rng.standard_exponential(len(batch)), weights)
        keys -= self._log_growth(times)
        offsets = smallest(keys, self.k, self._threshold)
        self._enter(keys[offsets], batch.take(offsets))

    def _comparable_keys(self, other: Self) -> Floats:
        if other._first_time is None:
            return other._keys
        return other._keys - self._log_growth(np.array([other._first_time]))
