"""Rows of pandas dataframes, kept with their index and types in a list of small dataframes."""

import sys
from typing import Any

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch

_LARGEST_EXACT_FLOAT = 2**53


class FrameRows(Batch):
    """A dataframe's rows. Taking some appends them to `frames`, and gives their places there."""

    def __init__(self, frame: Any, frames: list[Any]) -> None:
        self._frame, self._frames, self._end = frame, frames, sum(map(len, frames))

    def __len__(self) -> int:
        return len(self._frame)

    def take(self, offsets: Integers) -> list[int]:
        start, self._end = self._end, self._end + len(offsets)
        self._frames.append(self._frame.iloc[offsets])
        return list(range(start, self._end))


def is_frame(items: Any) -> bool:
    return "pandas" in sys.modules and isinstance(items, sys.modules["pandas"].DataFrame)


def have_same_columns(one: Any, other: Any) -> bool:
    return one.shape[1] == other.shape[1] and set(one.columns) == set(other.columns)


def rows_at(frames: list[Any], places: list[int]) -> Any:
    # An empty dataframe's types are a guess, which must not widen the others'.
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    concat = sys.modules["pandas"].concat
    rows = concat(filled)
    floats = {name for name, dtype in rows.dtypes.items() if dtype.kind in "fc"}
    if rounded := {name for frame in filled for name in _with_large_integers(frame, floats)}:
        rows = concat([frame.astype(dict.fromkeys(rounded, object)) for frame in filled])
    return rows.iloc[places]


def _with_large_integers(frame: Any, names: set[Any]) -> list[Any]:
    """Which of these columns hold an integer that a float would round."""
    return [
        name
        for place, (name, dtype) in enumerate(frame.dtypes.items() if names else ())
        if name in names
        and dtype.kind in "iu"
        and not frame.iloc[:, place].between(-_LARGEST_EXACT_FLOAT, _LARGEST_EXACT_FLOAT).all()
    ]
