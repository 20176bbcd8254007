"""Samples of Dask collections: a reservoir for each partition, merged in a tree."""

import copy
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from pgsample.errors import UsageError
from pgsample.sampling._input.checks import Seed, generator, whole
from pgsample.sampling._input.per_item import matched
from pgsample.sampling.distinct.sampler import DistinctSampler
from pgsample.sampling.uniform.reservoir import Reservoir
from pgsample.sampling.uniform.subsets import subset
from pgsample.sampling.weighted.successive import WeightedReservoir

_FAN_IN = 8
# A row is known by its partition's number, shifted by this, plus its place in the partition.
_ROW_BITS = 40


def dask_sample(collection: Any, k: int, *, weights: Any = None, rng: Seed = None) -> Any:
    """k items of a bag, as a list, or k rows of a dataframe or series, as pandas has them.

    `weights` is a function of a bag's item. For a dataframe it is a column's name, or a function
    from a partition to its rows' weights. A seed gives the same sample under any scheduler.
    """
    k, rng, partitions = whole("k", k), generator(rng), _partitions(collection)
    is_frame = hasattr(collection, "index")
    named = isinstance(weights, str) and weights in getattr(collection, "columns", ())
    if not (weights is None or callable(weights) or named):
        raise UsageError(
            "weights for a Dask collection must be a function or the name of a column, not "
            f"{weights if isinstance(weights, str) else type(weights).__name__!r}."
        )
    seeds = rng.integers(2**63, size=len(partitions)).tolist()
    leaf, combine = (_sample_rows, _merge_rows) if is_frame else (_sample_items, _merge)
    arguments = [(k, weights, seed, number) for number, seed in enumerate(seeds)]
    merged = _compute(partitions, leaf, arguments, combine)
    chosen = (merged[0] if is_frame else merged).sample
    if weights is None:
        chosen = [chosen[index] for index in subset(rng, len(chosen), k)]
    return _rows_at(merged, chosen) if is_frame else chosen


def dask_distinct(collection: Any, k: int, *, rng: Seed = 0) -> DistinctSampler:
    """A `DistinctSampler` that has seen all of a bag, a series or a dataframe's rows."""
    partitions = _partitions(collection)
    arguments = [(DistinctSampler(k, rng=rng),)] * len(partitions)
    sampler: DistinctSampler = _compute(partitions, _sample_values, arguments, _merge)
    return sampler


def _partitions(collection: Any) -> list[Any]:
    if not hasattr(collection, "map_partitions"):
        raise UsageError(
            f"Expected a Dask bag, dataframe or series, not {type(collection).__name__}; "
            "pgsample[dask] installs Dask."
        )
    return list(collection.to_delayed())


def _compute(
    partitions: list[Any],
    leaf: Callable[..., Any],
    arguments: list[Any],
    combine: Callable[..., Any],
) -> Any:
    from dask.delayed import delayed  # an optional dependency

    level = [delayed(leaf)(part, *rest) for part, rest in zip(partitions, arguments, strict=True)]
    while len(level) > 1:
        level = [delayed(combine)(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
    return level[0].compute()


def _sample_items(items: Any, k: int, weights: Any, seed: int, number: int) -> Any:
    if weights is None:
        reservoir = Reservoir(k, rng=seed)
        reservoir.extend(items)
        return reservoir
    weighted = WeightedReservoir(k, rng=seed)
    weighted.extend(items, weights)
    return weighted


def _sample_rows(frame: Any, k: int, weights: Any, seed: int, number: int) -> tuple[Any, Any, Any]:
    """A sample of one partition's rows.

    The sampler chooses row numbers, and the rows travel beside it with their types intact.
    """
    if weights is not None:
        weights = matched("weights", weights(frame) if callable(weights) else weights, frame)
    first = number << _ROW_BITS
    sampler = _sample_items(range(first, first + len(frame)), k, weights, seed, number)
    numbers = np.sort(np.array(sampler.sample, np.int64))
    return sampler, numbers, frame.iloc[numbers - first]


def _sample_values(values: Any, empty: DistinctSampler) -> DistinctSampler:
    sampler = copy.deepcopy(empty)
    sampler.extend(values)
    return sampler


def _merge(first: Any, *others: Any) -> Any:
    # A task may be run again, so it must leave its inputs as they were.
    return reduce(lambda merged, other: merged.merge(other), others, copy.deepcopy(first))


def _merge_rows(*parts: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
    from dask.dataframe.dispatch import concat  # unlike pandas', it unites categories

    samplers, numbers, frames = zip(*parts, strict=True)
    sampler = _merge(*samplers)
    kept = np.sort(np.array(sampler.sample, np.int64))
    rows = concat(list(frames))  # type: ignore[no-untyped-call]
    return sampler, kept, _rows_at((sampler, np.concatenate(numbers), rows), kept)


def _rows_at(part: tuple[Any, Any, Any], wanted: Any) -> Any:
    _, numbers, frame = part
    return frame.iloc[numbers.searchsorted(wanted)]
