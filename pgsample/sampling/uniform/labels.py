"""The labels of strata, and which of them are equal."""

import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import count
from operator import is_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling._input.batches import is_pandas, iterate
from pgsample.sampling._input.checks import is_missing

_PROBED = 2**15


@dataclass(frozen=True)
class Labels:
    """A label for each item, as its index among `names`. Names may repeat, or be unused."""

    names: list[Any]
    indexes: Integers

    def __len__(self) -> int:
        return len(self.indexes)

    def __getitem__(self, part: slice) -> "Labels":
        return Labels(self.names, self.indexes[part])


def many_labels(values: Any) -> Labels:
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and np.ndim(values) == 1:
        if np.ma.is_masked(values):
            return _numbered(values.tolist())
        array = np.asarray(values)
        if dtype.kind == "O" and is_pandas(values) and "pandas" in sys.modules:
            return _numbered_by_address(array)
        if dtype.kind not in "biumM":
            return _numbered(array.tolist())
        names, indexes = np.unique(array, return_inverse=True)
        return Labels(list(names) if dtype.kind in "mM" else names.tolist(), indexes)
    # pandas numbers its own types without making an object for each item.
    if dtype is not None and hasattr(values, "factorize"):
        with suppress(TypeError, NotImplementedError):  # lists, which are refused below
            indexes, names = values.factorize(use_na_sentinel=False)
            return Labels(names.tolist(), indexes)
    if hasattr(values, "to_pylist") and not hasattr(values, "columns"):  # an Arrow array
        values = values.to_pylist()
    return _numbered(list(iterate("strata", values)))


def check_hashable(label: Any) -> None:
    try:
        hash(label)
    except TypeError as error:
        raise _unhashable(error) from None


def _numbered(labels: list[Any]) -> Labels:
    numbering: dict[Any, int] = defaultdict(count().__next__)
    try:
        indexes = np.fromiter(map(numbering.__getitem__, labels), np.int64, len(labels))
    except TypeError as error:
        raise _unhashable(error) from None
    return Labels(list(numbering), indexes)


def _numbered_by_address(labels: NDArray[np.object_]) -> Labels:
    """A column that pandas read repeats a few objects, and then only those need a look-up."""
    factorize, addresses = sys.modules["pandas"].factorize, np.frombuffer(labels.tobytes(), np.intp)
    probe = addresses[:_PROBED]
    if 2 * len(factorize(probe)[1]) > len(probe):
        return _numbered(labels.tolist())
    indexes, different = factorize(addresses)
    examples = np.empty(len(different), np.int64)
    examples[indexes] = np.arange(len(labels))
    shared = _numbered(labels[examples].tolist())
    return Labels(shared.names, shared.indexes[indexes])


def _unhashable(error: TypeError) -> UsageError:
    return UsageError(f"A stratum must be hashable, as a tuple is ({error}).")


def missing_as_none(label: Any) -> Any:
    """NaN, NaT and pandas' NA equal nothing, so they count as None."""
    if isinstance(label, tuple):
        parts = tuple(map(missing_as_none, label))
        return label if all(map(is_, parts, label)) else parts
    return None if is_missing(label) else label


def identity(label: Any) -> Any:
    """One key for all forms of an instant, whose own hashes differ."""
    if isinstance(label, tuple):
        return tuple(map(identity, label))
    if isinstance(label, np.datetime64) and (rounded := label.astype("M8[us]")) == label:
        return rounded.item()
    return datetime.combine(label, time()) if type(label) is date else label
