"""A figure that travels with its bounds."""

from dataclasses import dataclass

from pgsample.errors import UsageError


@dataclass(frozen=True)
class Estimate:
    """An estimate with its confidence interval.

    Attributes
    ----------
    estimate : the point estimate
    low : the lower bound, at the confidence that was asked for
    high : the upper bound
    """

    estimate: float
    low: float
    high: float


def tail_of(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise UsageError(f"confidence must lie between 0 and 1, not {confidence!r}.")
    return (1 - confidence) / 2


def poisson_interval(count: int, confidence: float) -> tuple[float, float]:
    """Garwood's bounds on the mean of a Poisson count."""
    from scipy.special import gammaincinv  # slow to import, and most samples need no bounds

    tail = tail_of(confidence)
    return float(gammaincinv(count, tail)) if count else 0.0, float(
        gammaincinv(count + 1, 1 - tail)
    )


def binomial_interval(count: int, trials: int, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's bounds on the mean of a binomial count."""
    from scipy.special import betaincinv

    tail = tail_of(confidence)
    low = betaincinv(count, trials - count + 1, tail) if count else 0
    high = betaincinv(count + 1, trials - count, 1 - tail) if count < trials else 1
    return float(low * trials), float(high * trials)
