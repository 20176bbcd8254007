"""`sample`: one call that picks the algorithm to suit its input."""

from collections.abc import Iterable
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling._input.batches import (
    as_batch,
    exact_length,
    is_pandas,
    iterate,
    objects,
    pick,
)
from pgsample.sampling._input.checks import Seed, generator, whole
from pgsample.sampling._input.per_item import PerItem, matched
from pgsample.sampling.uniform.reservoir import Reservoir
from pgsample.sampling.uniform.strata import Stratified
from pgsample.sampling.uniform.subsets import subset
from pgsample.sampling.weighted.successive import WeightedReservoir, successive_offsets

Item = TypeVar("Item")


@overload
def sample(  # type: ignore[overload-overlap]
    items: NDArray[Any],
    k: int,
    weights: PerItem | None = None,
    rng: Seed = None,
    *,
    strata: PerItem | None = None,
) -> NDArray[Any]: ...
@overload
def sample(
    items: Iterable[Item],
    k: int,
    weights: PerItem | None = None,
    rng: Seed = None,
    *,
    strata: PerItem | None = None,
) -> list[Item]: ...
def sample(items: Any, k: int, weights: Any = None, rng: Seed = None, *, strata: Any = None) -> Any:
    """Choose k of the items without replacement, or all of them if there are fewer.

    >>> sorted(sample(iter("abc"), 5))
    ['a', 'b', 'c']
    >>> sample("abc", 2, weights=[0, 7, 0])
    ['b']

    Without `weights` every subset is equally likely. With them, items are drawn one by one in
    proportion to weight, as by NumPy's `choice(replace=False)`. `weights` has a number for each
    item, or is a function of an item, or names a column of a data frame. `strata`, given in the
    same ways, chooses k uniformly from each stratum, and returns them stratum by stratum.

    An iterator is read once, in O(k) memory. The result is in order of drawing, so its first j
    items are a sample of j. Arrays and data frames give their own kind, by rows; all else a list.
    """
    k, rng = whole("k", k), generator(rng)
    if weights is not None and strata is not None:
        raise UsageError("Give `weights` or `strata`, not both.")
    # An xarray object has the method even when its data is in memory.
    if hasattr(type(items), "__dask_graph__") and items.__dask_graph__() is not None:
        if strata is not None:
            raise UsageError(
                "`strata` does not take a Dask collection; merge a Stratified of each partition."
            )
        from pgsample.sampling.distributed.dask_collections import dask_sample

        return dask_sample(items, k, weights=weights, rng=rng)
    batch, weights = as_batch(items), matched("weights", weights, items)
    if strata is not None:
        strata, sampler = matched("strata", strata, items), Stratified(k, rng=rng)
        if batch is None:
            sampler.extend(items, strata)
            return _shuffled_within(sampler, rng)
        sampler.extend(range(len(batch)), map(strata, batch) if callable(strata) else strata)
        offsets = np.array(_shuffled_within(sampler, rng), np.int64)
    elif batch is None:
        return _from_iterable(items, k, weights, rng)
    else:
        offsets = _offsets(
            len(batch), k, map(weights, batch) if callable(weights) else weights, rng
        )
    if isinstance(items, np.ndarray):
        return items[offsets]
    return items.iloc[offsets] if is_pandas(items) else batch.take(offsets)


def _shuffled_within(sampler: Stratified, rng: np.random.Generator) -> list[Any]:
    """A reservoir's order is not random, so its first items would be no sample."""
    samples = sampler.samples.values()
    for items in samples:
        rng.shuffle(items)
    return [item for items in samples for item in items]


def _from_iterable(items: Any, k: int, weights: Any, rng: np.random.Generator) -> list[Any]:
    iterator, length = iterate("items", items), exact_length(items)
    if length is not None and not callable(weights):
        offsets = _offsets(length, k, weights, rng)
        order = offsets.argsort()
        chosen, complete = pick(iterator, offsets[order], length)
        if not complete:
            raise UsageError("The items changed while they were read; sample a copy of them.")
        drawn = np.empty(len(chosen), object)
        drawn[order] = objects(chosen)
        return list(drawn.tolist())
    if weights is not None:
        reservoir = WeightedReservoir(k, rng=rng)
        reservoir.extend(iterator, weights)
        return reservoir.sample
    return Reservoir(k, rng=rng)._final_sample(iterator) if k else []


def _offsets(length: int, k: int, weights: Any, rng: np.random.Generator) -> Integers:
    if weights is None:
        return subset(rng, length, k)
    return successive_offsets(rng, length, k, weights)
