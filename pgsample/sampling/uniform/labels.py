"""The labels of strata, and which of them are equal."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, time
from itertools import count
from operator import is_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling._input.batches import iterate, objects


def many_labels(values: Iterable[Any]) -> NDArray[Any]:
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufUSmM" and np.asarray(values).ndim == 1:
        return np.asarray(values)
    labels = list(iterate("strata", values))
    check_hashable(labels)
    return objects(labels)


def check_hashable(labels: Iterable[Any]) -> None:
    try:
        set(labels)
    except TypeError as error:
        raise UsageError(f"A stratum must be hashable, as a tuple is ({error}).") from None


def factorize(labels: NDArray[Any]) -> tuple[list[Any], Integers]:
    """The labels that a dict tells apart, and each item's index among them."""
    if labels.dtype.kind in "biumM":
        names, indexes = np.unique(labels, return_inverse=True)
        return list(names) if labels.dtype.kind in "mM" else names.tolist(), indexes
    numbering: dict[Any, int] = defaultdict(count().__next__)
    indexes = np.fromiter(map(numbering.__getitem__, labels.tolist()), np.int64, len(labels))
    return list(numbering), indexes


def without_nan(label: Any) -> Any:
    """NaN equals nothing, so it counts as None."""
    if isinstance(label, tuple):
        parts = tuple(map(without_nan, label))
        return label if all(map(is_, parts, label)) else parts
    unequal = label != label
    return None if unequal is True or unequal is np.True_ else label


def identity(label: Any) -> Any:
    """One key for all forms of an instant, whose own hashes differ."""
    if isinstance(label, tuple):
        return tuple(map(identity, label))
    if isinstance(label, np.datetime64) and (rounded := label.astype("M8[us]")) == label:
        return rounded.item()
    return datetime.combine(label, time()) if type(label) is date else label
