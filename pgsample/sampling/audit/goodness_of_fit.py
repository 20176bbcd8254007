"""Statistical tests of any sampler, given as a function `sampler(items, k, rng)`.

The function receives `range(n)` and a NumPy generator, and returns the items that it chose:

>>> def choice(items, k, rng):
...     return rng.choice(len(items), k, replace=False)
>>> joint_test(choice, runs=2_000, rng=0).passed
True
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations
from numbers import Integral
from typing import Any

import numpy as np
from scipy import special

from pgsample.errors import UsageError
from pgsample.option_names import option

SamplerFunction = Callable[[range, int, np.random.Generator], Iterable[Any]]
Seed = np.random.Generator | int | None
Subset = tuple[int, ...]

# The chance that a correct sampler fails a test, whatever the number of runs.
DEFAULT_ALPHA = 1e-4
MAX_SUBSETS = 100_000
# Below this many expected hits in a cell, the chi-squared distribution is a poor guide.
_LEAST_EXPECTED = 5


@dataclass(frozen=True)
class AuditResult:
    """The outcome of one statistical test of a sampler.

    Attributes
    ----------
    test : which test: "marginal", "joint" or "inclusion"
    runs : how many samples were drawn
    statistic : the test statistic; infinite if a sample was impossible
    degrees_of_freedom : those of the chi-squared distribution; None for the inclusion test
    p_value : the chance of so poor a fit from a correct sampler
    alpha : the p-value below which the test fails
    cells : the items, or the subsets, that were counted
    observed : how often each cell was drawn
    expected : how often a correct sampler draws each cell, on average
    passed : whether `p_value` is at least `alpha`
    """

    test: str
    runs: int
    statistic: float
    degrees_of_freedom: int | None
    p_value: float
    alpha: float
    cells: tuple[Any, ...] = field(repr=False)
    observed: tuple[int, ...] = field(repr=False)
    expected: tuple[float, ...] = field(repr=False)

    @property
    def passed(self) -> bool:
        return self.p_value >= self.alpha


def marginal_test(
    sampler: SamplerFunction,
    n: int = 100,
    k: int = 10,
    *,
    runs: int = 10_000,
    rng: Seed = None,
    alpha: float = DEFAULT_ALPHA,
) -> AuditResult:
    """Test whether each of n items is chosen with probability k/n.

    Within a run the items exclude one another, so Pearson's sum is (n-k)/(n-1) times a
    chi-squared variable, and is scaled back. That assumes pairs are as likely as in a uniform
    subset: for a sampler that promises only the marginals, use `inclusion_test`.
    """
    _check_sizes(n, k)
    _check_runs(runs, k / n, alpha)
    samples = _count_samples(sampler, n, k, runs, rng)
    observed, expected = _count_items(samples, n), np.full(n, runs * k / n)
    statistic = float(((observed - expected) ** 2 / expected).sum()) * (n - 1) / (n - k)
    if any(len(set(sample)) != k or len(sample) != k for sample in samples):
        statistic = math.inf
    p_value = special.chdtrc(n - 1, statistic)
    return _result("marginal", runs, statistic, n - 1, p_value, alpha, range(n), observed, expected)


def joint_test(
    sampler: SamplerFunction,
    n: int = 6,
    k: int = 3,
    *,
    runs: int = 10_000,
    rng: Seed = None,
    alpha: float = DEFAULT_ALPHA,
    probabilities: Mapping[Subset, float] | None = None,
) -> AuditResult:
    """Test whether every subset of k items is equally likely, or as `probabilities` says.

    Its keys are ascending tuples. One sample that it does not list fails the test.
    """
    if probabilities is None:
        _check_sizes(n, k)
        if n > MAX_SUBSETS or math.comb(n, k) > MAX_SUBSETS:
            raise UsageError(
                f"{k} of {n} items make more than {MAX_SUBSETS:,} subsets, too many to count. "
                f"Use a smaller {option('n', flag='-n')}."
            )
        probabilities = dict.fromkeys(combinations(range(n), k), 1 / math.comb(n, k))
    cells = [subset for subset, chance in probabilities.items() if chance > 0]
    if len(cells) < 2 or not math.isclose(sum(probabilities[cell] for cell in cells), 1):
        raise UsageError("probabilities must sum to 1 over two or more subsets.")
    expected = runs * np.array([probabilities[cell] for cell in cells])
    _check_runs(runs, min(probabilities[cell] for cell in cells), alpha)
    samples = _count_samples(sampler, n, k, runs, rng)
    observed = np.array([samples[cell] for cell in cells])
    statistic = float(((observed - expected) ** 2 / expected).sum())
    if observed.sum() < runs:
        statistic = math.inf
    freedom = len(cells) - 1
    p_value = special.chdtrc(freedom, statistic)
    return _result("joint", runs, statistic, freedom, p_value, alpha, cells, observed, expected)


def inclusion_test(
    sampler: SamplerFunction,
    probabilities: Sequence[float],
    k: int,
    *,
    runs: int = 10_000,
    rng: Seed = None,
    alpha: float = DEFAULT_ALPHA,
) -> AuditResult:
    """Test whether item i is chosen with probability `probabilities[i]`.

    Each count gets an exact binomial test, and Bonferroni's bound joins them, which holds however
    the items depend on one another. The statistic is the worst item's distance in standard errors.
    """
    chances = np.asarray(probabilities, dtype=float)
    if chances.ndim != 1 or not len(chances) or not ((chances >= 0) & (chances <= 1)).all():
        raise UsageError("probabilities must be one number from 0 to 1 for each item.")
    _check_runs(runs, 1.0, alpha)
    n = len(chances)
    observed = _count_items(_count_samples(sampler, n, k, runs, rng), n)
    expected = runs * chances
    tails = np.minimum(
        special.bdtr(observed, runs, chances), special.bdtr(runs - observed, runs, 1 - chances)
    )
    p_value = min(1.0, 2 * n * tails.min())
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = np.abs(observed - expected) / np.sqrt(expected * (1 - chances))
    statistic = float(np.where(observed == expected, 0.0, distances).max())
    return _result("inclusion", runs, statistic, None, p_value, alpha, range(n), observed, expected)


def successive_probabilities(weights: Sequence[float], k: int) -> dict[Subset, float]:
    """The chance of each subset when k items are drawn one by one, in proportion to weight."""
    candidates = [item for item, weight in enumerate(weights) if weight > 0]
    k = min(k, len(candidates))
    if math.perm(len(candidates), k) > 10 * MAX_SUBSETS:
        raise UsageError("There are too many orders of drawing to list. Use fewer weights.")
    chances: dict[Subset, float] = {}
    for order in permutations(candidates, k):
        chance = 1.0
        for step, item in enumerate(order):
            chance *= weights[item] / sum(weights[i] for i in candidates if i not in order[:step])
        subset = tuple(sorted(order))
        chances[subset] = chances.get(subset, 0.0) + chance
    return chances


def _check_sizes(n: int, k: int) -> None:
    if not (isinstance(n, Integral) and isinstance(k, Integral) and 0 < k < n):
        raise UsageError(
            "An audit needs whole numbers with 0 < k < n, "
            f"not {option('k', k, flag='-k')} and {option('n', n, flag='-n')}."
        )


def _check_runs(runs: int, least_chance: float, alpha: float) -> None:
    if not 0 < alpha < 1:
        raise UsageError(f"{option('alpha')} must lie between 0 and 1, not {alpha!r}.")
    needed = math.ceil(_LEAST_EXPECTED / least_chance)
    if not isinstance(runs, Integral) or runs < needed:
        raise UsageError(
            f"{option('runs')} must be at least {needed:,} for this audit, not {runs!r}."
        )


def _count_samples(
    sampler: SamplerFunction, n: int, k: int, runs: int, rng: Seed
) -> Counter[Subset]:
    generator, items = np.random.default_rng(rng), range(n)
    samples: Counter[Subset] = Counter()
    for _ in range(runs):
        chosen = sampler(items, k, generator)
        try:
            samples[
                tuple(sorted(chosen.tolist() if isinstance(chosen, np.ndarray) else chosen))
            ] += 1
        except TypeError:
            raise UsageError(
                f"The sampler must return some of the items that it was given, not {chosen!r}."
            ) from None
    for item in set().union(*samples):
        if item not in items:
            raise UsageError(f"The sampler returned {item!r}, which is not among 0..{n - 1}.")
    return samples


def _count_items(samples: Counter[Subset], n: int) -> np.ndarray:
    counts = [0] * n
    for sample, times in samples.items():
        for item in set(sample):
            counts[int(item)] += times
    return np.array(counts)


def _result(
    test: str,
    runs: int,
    statistic: float,
    freedom: int | None,
    p_value: float,
    alpha: float,
    cells: Iterable[Any],
    observed: np.ndarray,
    expected: np.ndarray,
) -> AuditResult:
    counts = tuple(cells), tuple(observed.tolist()), tuple(expected.tolist())
    return AuditResult(test, runs, statistic, freedom, float(p_value), alpha, *counts)
