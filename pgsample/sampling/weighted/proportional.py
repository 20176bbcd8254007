"""The base of samplers that know each kept item's chance, and so can estimate sums."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pgsample.errors import UsageError
from pgsample.sampling._input.checks import Floats, one_weight
from pgsample.sampling.estimate import Estimate, poisson_interval
from pgsample.sampling.weighted.base import WeightedSampler

_LARGEST_TOTAL = 1e308
# No stream is long enough for weights below this to overflow the total.
_HARMLESS_WEIGHT = 1e280


class Kept(NamedTuple):
    """The sampled items, each with the chance min(1, weight / threshold).

    Attributes
    ----------
    items : the sample
    weights : the weight that each item came with
    threshold : the weight from which an item is certain to be kept
    """

    items: list[Any]
    weights: Floats
    threshold: float


class ProportionalSampler(WeightedSampler):
    """A sampler that knows each kept item's chance, and so can estimate sums."""

    @property
    def sample(self) -> list[Any]:
        return self._kept().items

    @property
    def weights(self) -> Floats:
        """The weights that the sampled items came with, in the order of `sample`."""
        return self._kept().weights

    @property
    def adjusted_weights(self) -> Floats:
        """Weight over probability: summed over any subset, an unbiased estimate of its weight."""
        kept = self._kept()
        return np.maximum(kept.weights, kept.threshold)

    @property
    def probabilities(self) -> Floats:
        """Each sampled item's chance. Divide any other quantity by it to estimate its sum."""
        return self.weights / self.adjusted_weights

    @property
    def total_weight(self) -> float:
        self._flush()
        return self._total

    def reset(self) -> None:
        super().reset()
        self._total = 0.0

    def add(self, item: Any, weight: float = 1.0) -> None:
        weight = one_weight(weight)
        if weight < _HARMLESS_WEIGHT:
            self._hold((item, weight))
        else:
            self.extend([item], [weight])

    def subset_sum(self, where: Callable[[Any], object], confidence: float = 0.95) -> Estimate:
        """The total weight of all items seen for which `where` is true.

        Items that were sure to be kept count exactly. The bounds on the others come from how
        many were kept, and tend to be wider than they need be.
        """
        items, weights, threshold = self._kept()
        matches = np.array([bool(where(item)) for item in items], bool)
        sure = weights >= threshold
        known, hits = float(weights[matches & sure].sum()), int((matches & ~sure).sum())
        low, high = self._count_interval(hits, int((~sure).sum()), confidence)
        if not self.k:
            return Estimate(0.0, 0.0, self._total)
        estimate = known + hits * threshold
        least = max(known + low * threshold, float(weights[matches].sum()))
        most = min(known + high * threshold, self._total - float(weights[~matches].sum()))
        return Estimate(estimate, min(least, estimate), max(most, estimate))

    @abstractmethod
    def _kept(self) -> Kept: ...

    def _count_interval(self, hits: int, trials: int, confidence: float) -> tuple[float, float]:
        return poisson_interval(hits, confidence)

    def _admit(self, *columns: Floats) -> None:
        with np.errstate(over="ignore"):
            self._check_total(float(columns[0].sum()))

    def _check_total(self, added: float) -> None:
        if self.total_weight + added > _LARGEST_TOTAL:
            raise UsageError("The weights add up to more than a float holds; scale them down.")
