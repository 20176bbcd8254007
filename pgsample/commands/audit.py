"""`audit`: statistical tests of pgsample's samplers, or of the user's own."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pgsample import defaults
from pgsample.arguments import choose_seed, whole_number
from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.sampling.audit.claims import Claim, all_claims, uniform_claims
from pgsample.sampling.audit.goodness_of_fit import SamplerFunction

MIN_AUDIT_RUNS = 500  # enough for the rarest subset of any of our claims
MAX_AUDIT_RUNS = 10_000_000
MAX_ITEMS = 1_000_000


@dataclass(frozen=True)
class AuditCheck:
    """One statistical test of one guarantee.

    Attributes
    ----------
    sampler : the name of the sampler
    guarantee : what is tested, in words
    test : the name of the test
    statistic : its statistic; None if the sampler gave an impossible sample
    degrees_of_freedom : those of the statistic, if it has any
    p_value : the chance of so extreme a statistic if the guarantee holds
    passed : whether the test found no fault
    claimed : whether the sampler promises this; if not, the test never fails the audit
    """

    sampler: str
    guarantee: str
    test: str
    statistic: float | None
    degrees_of_freedom: int | None
    p_value: float
    passed: bool
    claimed: bool


@dataclass(frozen=True)
class Audit:
    """The tests of some samplers' guarantees.

    Attributes
    ----------
    seed : the seed that repeats the run
    runs : the samples drawn for each test
    alpha : the highest chance that correct samplers fail the audit as a whole
    passed : whether every claimed guarantee passed
    checks : one for each sampler and guarantee
    """

    command: ClassVar[str] = "audit"

    seed: int
    runs: int
    alpha: float
    passed: bool
    checks: tuple[AuditCheck, ...]


def audit(
    samplers: str | SamplerFunction | Iterable[str | SamplerFunction] = (),
    *,
    n: int = 100,
    k: int = 10,
    runs: int = defaults.AUDIT_RUNS,
    alpha: float = defaults.AUDIT_ALPHA,
    seed: int | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Audit:
    """Test samplers of ours, by name, or functions `sampler(items, k, rng)`; by default all ours.

    A function is tested for uniformity: marginally on k of n items, and jointly on 3 of 6.
    `alpha` is the most that the chance can be of correct samplers failing the audit as a whole.
    """
    runs, seed = (
        whole_number(option("runs"), runs, MIN_AUDIT_RUNS, MAX_AUDIT_RUNS),
        choose_seed(seed),
    )
    n = whole_number(option("n", flag="-n"), n, 2, MAX_ITEMS)
    if not 0 < alpha < 1:
        raise UsageError(f"{option('alpha')} must lie between 0 and 1, not {alpha!r}.")
    named = [samplers] if isinstance(samplers, str) or callable(samplers) else samplers
    claims = [claim for sampler in named for claim in _claims_of(sampler, n, k)] or all_claims()
    checks: list[AuditCheck] = []
    for claim, rng in zip(claims, np.random.default_rng(seed).spawn(len(claims)), strict=True):
        if progress:
            progress(f"Auditing {claim.sampler}", len(checks), len(claims))
        found = claim.run(runs=runs, rng=rng, alpha=alpha / len(claims))
        statistic = found.statistic if np.isfinite(found.statistic) else None
        figures = statistic, found.degrees_of_freedom, found.p_value, found.passed
        checks.append(AuditCheck(claim.sampler, claim.guarantee, found.test, *figures, claim.made))
    passed = all(check.passed for check in checks if check.claimed)
    return Audit(seed, runs, alpha, passed, tuple(checks))


def _claims_of(sampler: str | SamplerFunction, n: int, k: int) -> list[Claim]:
    if callable(sampler):
        k = whole_number(option("k", flag="-k"), k, 1, n - 1)
        return uniform_claims(getattr(sampler, "__name__", "your sampler"), sampler, n, k)
    claims, wanted = all_claims(), str(sampler).lower()
    found = [c for c in claims if wanted in (c.sampler.lower(), c.sampler.lower().split(".")[0])]
    if not found:
        names = list(dict.fromkeys(claim.sampler.split(".")[0] for claim in claims))
        similar = difflib.get_close_matches(str(sampler), names) or names
        raise UsageError(
            f"There is no sampler {sampler!r}; name {', '.join(similar)}, or give a function of "
            "your own (on the command line, as file.py:function)."
        )
    return found
