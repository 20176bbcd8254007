"""How often each value occurs. Values are counted by size class, so there may be billions."""

import math
from functools import cache

import numpy as np

from pgsample.arrays import Integers
from scripts.estimator.chance import Floats, Rng, log_uniform, pick

SIZES = np.unique(np.concatenate([np.arange(1, 41), 40 * 1.05 ** np.arange(480)]).astype(np.int64))
_SIZE_WIDTHS = np.gradient(SIZES)
_RATES = np.concatenate([np.geomspace(1e-4, 39, 260), SIZES[39:]])
_RATE_WIDTHS = np.gradient(_RATES)


@cache
def _poisson_classes() -> Floats:
    """For each rate, the chance of each size."""
    log_factorials = np.array([math.lgamma(size + 1) for size in SIZES.tolist()])
    logs = np.outer(np.log(_RATES), SIZES) - _RATES[:, None] - log_factorials
    chances = np.exp(logs - logs.max(axis=1, keepdims=True)) * _SIZE_WIDTHS
    return chances / chances.sum(axis=1, keepdims=True) * -np.expm1(-_RATES)[:, None]


def _poisson(density: Floats) -> Floats:
    """Sizes of values drawn independently, at rates with this density."""
    return (density * _RATE_WIDTHS) @ _poisson_classes()


def _log_normal(points: Floats, median: float, sigma: float) -> Floats:
    return np.exp(-0.5 * (np.log(points / median) / sigma) ** 2) / points


def _size_shares(rng: Rng, rows: float, kind: str | None) -> Floats:
    """Proportional to the number of values of each size."""
    typical = log_uniform(rng, 1, max(2, rows / pick(rng, {1000: 3, 30_000: 2, 3: 1})))
    rate = typical if rng.random() < 0.7 else log_uniform(rng, 0.003, 3)
    nearest = np.argmin(np.abs(SIZES - typical))
    kinds = {
        "unique": 9,
        "seldom": 8,
        "constant": 5,
        "uniform": 3,
        "poisson": 8,
        "gamma": 8,
        "peak": 6,
    }
    kinds |= {"log-normal rates": 14, "log-normal": 8, "zipf": 12, "power": 20, "vocabulary": 12}
    match kind or pick(rng, kinds):
        case "unique":
            return (SIZES == 1) * 1.0
        case "seldom":  # names, coordinates and free text, which repeat by coincidence
            repeats = (SIZES > 1) * SIZES ** -rng.uniform(2.3, 4.5) * _SIZE_WIDTHS
            return (SIZES == 1) + repeats / repeats.sum() * log_uniform(rng, 0.003, 0.4)
        case "constant":
            return (SIZES[nearest] == SIZES) * 1.0
        case "uniform":
            return (2 * typical >= SIZES) * _SIZE_WIDTHS
        case "poisson":
            return _poisson_classes()[np.argmin(np.abs(_RATES - rate))]
        case "gamma":
            shape = log_uniform(rng, 0.15, 10)
            scaled = _RATES / rate * shape
            return _poisson(scaled ** (shape - 1) * np.exp(-scaled))
        case "peak":  # a measurement: a bell or a plateau, with thin flanks
            depth = np.maximum(np.log(rate / _RATES), 0.03)
            flanks = depth ** rng.uniform(-1, 0) * _RATES ** rng.uniform(-1, 0.3) * (rate >= _RATES)
            body = _log_normal(_RATES, rate, 0.1)
            body *= log_uniform(rng, 0.01, 30) * (flanks @ _RATE_WIDTHS) / (body @ _RATE_WIDTHS)
            return _poisson(flanks + body)
        case "log-normal rates":
            sigma = rng.uniform(0.2, 3)
            return _poisson(_log_normal(_RATES, rate * math.exp(-(sigma**2) / 3), sigma))
        case "log-normal":
            sigma = rng.uniform(0.2, 2.2)
            return _log_normal(SIZES, typical * math.exp(-(sigma**2) / 3), sigma) * _SIZE_WIDTHS
        case "zipf":  # over a finite vocabulary, whose rarest word has the rate `least`
            least = min(rate, log_uniform(rng, 0.01, 100))
            tail = (_RATES / least) ** -(1 + 1 / rng.uniform(0.4, 1.8))
            return _poisson(tail * (least <= _RATES) * _cutoff(rng, _RATES, least, rows))
        case "power":  # from names that seldom repeat to words that often do
            shifted = SIZES + pick(
                rng, {0: 3, rng.uniform(-0.8, 0): 2, log_uniform(rng, 0.2, 10): 2}
            )
            tail = shifted ** -(1 + log_uniform(rng, 0.25, 3.5))
            return tail * _cutoff(rng, SIZES, 1, rows) * _SIZE_WIDTHS
        case _:  # a vocabulary that grows without end, as in a Pitman-Yor process
            tail = _RATES ** -(1 + rng.uniform(0, 1.1))
            return _poisson(tail * _cutoff(rng, _RATES, 1, rows))


def _cutoff(rng: Rng, points: Floats, least: float, rows: float) -> Floats:
    largest = (
        rows / 10 if rng.random() < 0.5 else log_uniform(rng, 3 * least, 3 * least + rows / 10)
    )
    return np.exp(-points / max(largest, least))


def category_sizes(rng: Rng, rows: float) -> Integers:
    """A few values, such as states or countries, of any inequality. The sizes ascend."""
    count = int(log_uniform(rng, 1, pick(rng, {30: 1, 3000: 2})))
    match pick(rng, {"equal": 3, "log-normal": 4, "zipf": 2, "geometric": 1}):
        case "equal":
            weights = np.ones(count)
        case "log-normal":
            weights = np.exp(rng.uniform(0.1, 4) * rng.standard_normal(count))
        case "zipf":
            weights = np.arange(1, count + 1) ** -rng.uniform(0.5, 3)
        case _:
            weights = log_uniform(rng, 2, 1e6) ** rng.random(count)
    return np.sort(np.ceil(weights / weights.sum() * rows).astype(np.int64))


def draw_classes(rng: Rng, rows: float, kind: str | None = None) -> Integers:
    """The number of values of each of SIZES, which have about `rows` rows in all."""
    shares = _size_shares(rng, rows, kind) * (max(rows / 2, 1) >= SIZES)
    shares[0] += 1e-200
    expected = shares * (rows / (shares @ SIZES))
    # Rounding the running sum keeps the few largest values from doubling the table.
    running = np.floor(np.cumsum(expected[::-1]) + rng.random())
    classes = np.diff(running, prepend=0)[::-1].astype(np.int64)
    classes[0] += not classes.any()
    return classes


def thinned_sizes(rng: Rng, classes: Integers, share: float) -> Integers:
    """The sizes of the values that are left if each occurrence is kept with chance `share`."""
    if share == 1:
        return np.repeat(SIZES, classes)
    log_miss = math.log1p(-share)
    survival = -np.expm1(SIZES * log_miss)
    survivors = rng.binomial(classes, survival)
    sizes = np.repeat(SIZES, survivors)
    first_kept = np.log1p(-rng.random(len(sizes)) * np.repeat(survival, survivors)) / log_miss
    return 1 + rng.binomial(np.maximum(sizes - 1 - first_kept.astype(np.int64), 0), share)
