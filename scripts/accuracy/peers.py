"""Published estimators, given the number of values seen on exactly 1, 2, 3... of the pages read."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from estndv import ndvEstimator

from pgsample.arrays import Integers

_DUJ2A_CUTOFF = 50


def page_profile(page_of_row: Integers, values: Integers) -> Integers:
    """Each value counts once a page. Shares no code with the estimator under test."""
    _, ranks = np.unique(values, return_inverse=True)
    cells = np.sort(ranks << 32 | page_of_row)
    sightings = cells[np.diff(cells, prepend=-1) != 0]
    return np.bincount(np.bincount(sightings >> 32), minlength=2)[1:]


def _times(profile: Integers) -> Integers:
    return np.arange(1, len(profile) + 1)


def duj1(profile: Integers, q: float) -> float:
    return profile.sum() / (1 - (1 - q) * profile[0] / (profile @ _times(profile)))


def duj2a(profile: Integers, q: float) -> float:
    """Haas and Stokes, 1998."""
    rare = profile[:_DUJ2A_CUTOFF]
    times = _times(rare)
    n = float(rare @ times)
    if not n:
        return profile.sum()
    first = duj1(rare, q)
    skew = max(0, first * (rare @ (times * (times - 1))) / n**2 + first * q / n - 1)
    corrected = rare.sum() - rare[0] * (1 - q) * math.log1p(-q) * skew / q
    return corrected * first / rare.sum() + profile[_DUJ2A_CUTOFF:].sum()


def gee(profile: Integers, q: float) -> float:
    """Charikar et al., 2000."""
    return profile[0] / math.sqrt(q) + profile[1:].sum()


def shlosser(profile: Integers, q: float) -> float:
    if not profile[0]:
        return profile.sum()
    missed = (1 - q) ** _times(profile) * profile
    return profile.sum() + profile[0] * (1 - q) / q * missed.sum() / (missed @ _times(profile))


def estndv(profile: Integers, q: float) -> float:
    """Wu et al., 2022."""
    return float(_estndv_model().profile_predict(profile, profile @ _times(profile) / q))


_estndv_model = cache(ndvEstimator)

PEERS: dict[str, Callable[[Integers, float], float]] = {
    "estndv": estndv,
    "Duj2a": duj2a,
    "Duj1": duj1,
    "Shlosser": shlosser,
    "GEE": gee,
}
