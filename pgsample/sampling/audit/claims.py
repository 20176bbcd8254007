"""What each of our samplers guarantees, as audits that anyone can run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from pgsample import sampling
from pgsample.sampling.audit.goodness_of_fit import (
    AuditResult,
    SamplerFunction,
    inclusion_test,
    joint_test,
    marginal_test,
    successive_probabilities,
)
from pgsample.sampling.postgres.generators import source_from
from pgsample.sampling.postgres.two_stage import choose_blocks, choose_rows

Rng = np.random.Generator

_WEIGHTS = (1.0, 0.0, 3.0, 1.0, 2.0, 1.0)
# With k = 3: the first 8 is overweight for a while, 30 for good, and the threshold ends at 10.
_SKEWED = (1.0, 8.0, 1.0, 2.0, 0.0, 30.0, 1.0, 4.0, 3.0)
_CAPPED = (0.1, 0.8, 0.1, 0.2, 0.0, 1.0, 0.1, 0.4, 0.3)
_LONG = (1.0, 0.0, 2.0, 5.0) * 17
_EXPIRED = 9


@dataclass(frozen=True)
class Claim:
    """A sampler's guarantee, and the test of it.

    Attributes
    ----------
    sampler : the sampler's name
    guarantee : the guarantee, in words
    run : the test, which takes `runs`, `rng` and `alpha`
    made : False if the sampler does not promise this, and it is tested for contrast
    """

    sampler: str
    guarantee: str
    run: Callable[..., AuditResult]
    made: bool = True


def uniform_claims(name: str, sampler: SamplerFunction, n: int = 100, k: int = 10) -> list[Claim]:
    return [
        Claim(name, "every item equally likely", partial(marginal_test, sampler, n, k)),
        Claim(name, "every subset equally likely", partial(joint_test, sampler)),
    ]


def all_claims() -> list[Claim]:
    return [*_uniform(), *_contrasts(), *_successive(), *_proportional()]


def _uniform() -> Iterable[Claim]:
    yield from uniform_claims(
        "sample", lambda items, k, rng: sampling.sample(iter(items), k, rng=rng)
    )
    for name in ("Reservoir", "AlgorithmR", "AlgorithmX", "AlgorithmL", "BottomK"):
        yield from uniform_claims(name, _whole(name))
    # Z leaves X behind only after 22k items.
    yield from uniform_claims("AlgorithmZ", _whole("AlgorithmZ"), n=200, k=2)
    yield from uniform_claims("AlgorithmS", _selection)
    yield from uniform_claims("Reservoir.merge", _merged("Reservoir"))
    yield from uniform_claims("BottomK.merge", _merged("BottomK"))
    yield from uniform_claims("Stratified", _stratum)
    yield from uniform_claims("TimeBuckets", _time_bucket)
    yield from uniform_claims("DistinctSampler", _distinct)
    for name in ("ChainSample", "SequenceWindow", "PriorityWindow", "TimestampWindow"):
        yield from uniform_claims(name, _window(name), n=20, k=3)
    yield from uniform_claims("RandomPairing", _paired, n=20, k=3)
    for name in ("BroadcastCoordinator", "ReplyCoordinator"):
        yield from uniform_claims(name, _protocol(name), n=30, k=2)


def _contrasts() -> Iterable[Claim]:
    subsets = (subset for size in range(4) for subset in combinations(range(3), size))
    coins = {subset: 0.4 ** len(subset) * 0.6 ** (3 - len(subset)) for subset in subsets}
    independent = partial(joint_test, _bernoulli, 3, 0, probabilities=coins)
    yield Claim("Bernoulli", "items independent", independent)
    for name, sampler in (("Systematic", _systematic), ("ANALYZE", _two_stage)):
        fair = partial(inclusion_test, sampler, [2 / 8] * 8, 2)
        yield Claim(name, "every item equally likely", fair)
        yield Claim(name, "every subset equally likely", partial(joint_test, sampler, 8, 2), False)


def _successive() -> Iterable[Claim]:
    guarantee = "drawn one by one, by weight"
    exact = successive_probabilities(_WEIGHTS, 2)
    for name in ("WeightedReservoir", "ARes", "AExpJ"):
        for label, feed in ((name, _whole), (f"{name}.merge", _merged)):
            test = partial(joint_test, feed(name, _WEIGHTS), 6, 2, probabilities=exact)
            yield Claim(label, guarantee, test)
    # Long enough for the items to be drawn by group.
    pairs = successive_probabilities(_LONG, 2)
    chances = [sum(p for pair, p in pairs.items() if item in pair) for item in range(len(_LONG))]
    in_teams = partial(inclusion_test, _whole("WeightedReservoir", _LONG), chances, 2)
    yield Claim("WeightedReservoir", guarantee, in_teams)
    halving = successive_probabilities([1, 2, 4, 8], 2)
    test = partial(joint_test, _decayed, 4, 2, probabilities=halving)
    yield Claim("ForwardDecay", "weight halves with each half-life", test)


def _proportional() -> Iterable[Claim]:
    for suffix, feed in (("", _whole), (".merge", _merged)):
        capped = partial(inclusion_test, feed("VarOpt", _SKEWED), _CAPPED, 3)
        yield Claim(f"VarOpt{suffix}", "chance min(1, weight / threshold)", capped)
        strict = partial(inclusion_test, feed("EBPPS", _SKEWED), np.divide(_SKEWED, 30).tolist(), 3)
        yield Claim(f"EBPPS{suffix}", "chance proportional to weight", strict)
    chao = partial(inclusion_test, _whole("AChao", (1, 1, 1, 2)), (0.4, 0.4, 0.4, 0.8), 2)
    yield Claim("AChao", "chance min(1, weight / threshold)", chao)
    ranked = partial(inclusion_test, _whole("PrioritySampler", _SKEWED), _priority_chances(3), 3)
    yield Claim("PrioritySampler", "highest weight / uniform", ranked)


def _priority_chances(k: int) -> list[float]:
    """Integrate, over an item's own uniform number, the chance that under k others outrank it."""
    uniforms = (np.arange(10_000) + 0.5) / 10_000
    chances = []
    for item, weight in enumerate(_SKEWED):
        above = np.zeros((k, len(uniforms)))  # by how many outrank it
        above[0] = weight > 0
        for other in np.delete(_SKEWED, item):
            outranks = np.minimum(1, other * uniforms / (weight or 1))
            above[1:] = above[1:] * (1 - outranks) + above[:-1] * outranks
            above[0] *= 1 - outranks
        chances.append(float(above.sum(axis=0).mean()))
    return chances


def _fed(sampler: Any, *columns: Any) -> Any:
    sampler.extend(*columns)
    return sampler


def _whole(name: str, *weights: Any) -> SamplerFunction:
    return lambda items, k, rng: _fed(getattr(sampling, name)(k, rng=rng), items, *weights).sample


def _merged(name: str, *weights: Any) -> SamplerFunction:
    """Merge two unequal parts, then go on with the last item."""

    def run(items: range, k: int, rng: Rng) -> Any:
        cut = max(len(items) // 10, 1)
        first, second, last = (
            [column[part] for column in (items, *weights)]
            for part in (slice(cut), slice(cut, -1), slice(-1, None))
        )
        one, other = (_fed(getattr(sampling, name)(k, rng=rng), *part) for part in (first, second))
        return _fed(one.merge(other), *last).sample

    return run


def _selection(items: range, k: int, rng: Rng) -> Any:
    return _fed(sampling.AlgorithmS(k, len(items), rng=rng), items).sample


def _bernoulli(items: range, k: int, rng: Rng) -> Any:
    return _fed(sampling.Bernoulli(0.4, rng=rng), items).sample


def _systematic(items: range, k: int, rng: Rng) -> Any:
    return _fed(sampling.Systematic(len(items) // k, rng=rng), items).sample


def _two_stage(items: range, k: int, rng: Rng) -> Any:
    """Two rows on each page."""
    source = source_from(rng)
    rows = (2 * choose_blocks(source, k, len(items) // 2)[:, None] + np.arange(2)).ravel()
    return rows[choose_rows(source, k, len(rows))]


def _stratum(items: range, k: int, rng: Rng) -> Any:
    mixed = np.arange(2 * len(items))
    return _fed(sampling.Stratified(k, rng=rng), mixed // 2, mixed % 2).samples[1]


def _time_bucket(items: range, k: int, rng: Rng) -> Any:
    times = np.arange(-len(items), len(items))
    return _fed(sampling.TimeBuckets(k, len(items), keep=1, rng=rng), times, times).sample


def _distinct(items: range, k: int, rng: Rng) -> Any:
    repeated = np.repeat(items, np.arange(len(items)) % 7 + 1)
    return _fed(sampling.DistinctSampler(k, rng=rng), repeated).sample


def _decayed(items: range, k: int, rng: Rng) -> Any:
    times = [1.7e9 + 60 * item for item in items]
    return _fed(sampling.ForwardDecay(k, half_life=60, rng=rng), items, times).sample


def _window(name: str) -> SamplerFunction:
    """Items that will have expired come first, and the stream comes in two batches."""

    def run(items: range, k: int, rng: Rng) -> Any:
        sampler = getattr(sampling, name)(k, len(items), rng=rng)
        for part in np.split(np.arange(-_EXPIRED, len(items)), [_EXPIRED + 2]):
            sampler.extend(*[part] * (2 if hasattr(sampler, "advance") else 1))
        return sampler.sample

    return run


def _paired(items: range, k: int, rng: Rng) -> Any:
    sampler = _fed(sampling.RandomPairing(k, rng=rng), range(-3, 2))
    for doomed in (-1, -3, -2):
        sampler.remove(doomed)
    return _fed(sampler, items[2:]).sample


def _protocol(name: str) -> SamplerFunction:
    def run(items: range, k: int, rng: Rng) -> Any:
        sites: dict[Any, sampling.Site] = {at: sampling.Site(at, rng=rng) for at in range(2)}
        coordinator = getattr(sampling, name)(*((k, sites) if name.startswith("Broad") else (k,)))
        for item in items:
            if offer := sites[int(item % 3 == 0)].add(item):
                for answer in coordinator.receive(offer):
                    sites[answer.site].receive(answer)
        return coordinator.sample

    return run
