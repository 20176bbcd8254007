"""Samplers that keep a share of the stream, so that their samples grow with it."""

import math

import numpy as np

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling._input.checks import Seed, number, whole
from pgsample.sampling.uniform.planned import MOST_ITEMS, NO_PICKS, PlannedSampler


class Bernoulli(PlannedSampler):
    """Each item, independently, with the given probability; in order of arrival."""

    _SETTINGS = ("probability",)

    def __init__(self, probability: float, *, rng: Seed = None) -> None:
        self.probability = number("probability", probability)
        if not 0 <= self.probability <= 1:
            raise UsageError(f"probability must be from 0 to 1, not {probability!r}.")
        super().__init__(rng)

    def merge(self, other: "Bernoulli") -> "Bernoulli":
        """Become a sample of both streams. `other` is unchanged."""
        self._check_fits(other)
        self._absorb_origins(other)
        self._items += other._items
        self._seen += other.seen
        self._drop_plan()
        return self

    def _draw_picks(self, start: int, end: int) -> tuple[Integers, Integers, int]:
        if self.probability == 0:
            return NO_PICKS, NO_PICKS, MOST_ITEMS
        parts = []
        while start < end:
            count = math.ceil(self.probability * (end - start)) + 16
            steps = self._rng.geometric(self.probability, count).cumsum(dtype=np.float64)
            parts.append(np.minimum(start + steps, 2 * MOST_ITEMS).astype(np.int64) - 1)
            start = int(parts[-1][-1]) + 1
        positions = np.concatenate(parts)
        first_slot = len(self._items) + len(self._positions)
        return positions, first_slot + np.arange(len(positions)), start


class Systematic(PlannedSampler):
    """Every `step`-th item from a random start.

    Each item has the same chance, but most subsets have none: periodic data defeats it.
    """

    _SETTINGS = ("step",)

    def __init__(self, step: int, *, rng: Seed = None) -> None:
        self.step = whole("step", step, least=1)
        if self.step > MOST_ITEMS:
            raise UsageError(f"step must be at most {MOST_ITEMS:,}, not {step:,}.")
        super().__init__(rng)

    def reset(self) -> None:
        super().reset()
        self._first = int(self._rng.integers(self.step))

    def _draw_picks(self, start: int, end: int) -> tuple[Integers, Integers, int]:
        positions = np.arange(start + (self._first - start) % self.step, end, self.step)
        return positions, positions // self.step, end
