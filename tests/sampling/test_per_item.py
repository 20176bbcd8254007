"""Weights, strata and times in the forms that users have them."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pgsample import sample
from pgsample.sampling import PriorityWindow, Stratified, TimeBuckets, TimestampWindow, VarOpt

FRAME = pd.DataFrame({"x": list("aab"), "w": [0, 0, 5]})
TICKS = pd.date_range("2024-03-01", periods=200, freq="100ms")


@pytest.mark.parametrize("weights", ["w", lambda row: row.w, FRAME.w[::-1]])
def test_weights_of_a_data_frame(weights):
    sampler = VarOpt(2)
    sampler.extend(FRAME, weights)
    assert sampler.sample == [("b", 5)]
    assert list(sample(FRAME, 2, weights).index) == [2]


@pytest.mark.parametrize(
    ("strata", "rare"), [("x", "b"), (FRAME.x[::-1], "b"), (FRAME[["x", "w"]], ("b", 5))]
)
def test_strata_of_a_data_frame(strata, rare):
    sampler = Stratified(2)
    sampler.extend(FRAME, strata)
    assert sampler.samples[rare].equals(FRAME[2:])


@pytest.mark.parametrize(
    ("items", "weights", "cause"),
    [
        (FRAME, "W", "no column 'W'; give one of x, w"),
        (FRAME, lambda row: row["w"], "named tuple"),
        (FRAME, pd.Series([1, 1, 1], index=[1, 2, 3]), "to_numpy"),
        (FRAME, pd.Series([1, 1, 1], index=[0, 0, 1]), "to_numpy"),
        (pa.table(FRAME), None, "to_pandas"),
        (range(10**30), None, "too many"),
    ],
)
def test_faults_are_named(items, weights, cause):
    with pytest.raises(ValueError, match=cause):
        sample(items, 2, weights)
    with pytest.raises(ValueError, match=cause):
        VarOpt(2).extend(items, weights)


def test_a_collection_without_a_dask_graph_is_sampled_in_memory():
    class InMemory(list):
        def __dask_graph__(self):
            return None

    assert sample(InMemory([7]), 1) == [7]


def test_equal_labels_are_one_stratum():
    day, one, other = date(2024, 3, 1), Stratified(9, rng=0), Stratified(9, rng=1)
    one.extend("abc", [day, ("x", float("nan")), ("x", float("nan"))])
    one.extend("d", np.array([day], "M8[D]"))
    other.extend("e", np.array([day], "M8[ns]"))
    assert one.merge(other).counts == {day: 3, ("x", None): 2}


@pytest.mark.parametrize("times", [TICKS, np.arange(200) / 10])
def test_buckets_shorter_than_a_second(times):
    buckets = TimeBuckets(1, timedelta(milliseconds=100))
    buckets.extend(range(200), times)
    assert buckets.sample == list(range(200))


@pytest.mark.parametrize("kind", [PriorityWindow, TimestampWindow])
def test_windows_shorter_than_a_second(kind):
    window = kind(9, timedelta(milliseconds=300))
    for number, tick in enumerate(TICKS[:30]):
        window.add(number, tick)
        assert len(window.sample) == min(number + 1, 3)


@pytest.mark.parametrize(
    ("width", "cause"), [(np.timedelta64(1, "M"), "months"), (1e-9, "microsecond")]
)
def test_widths_that_cannot_be_kept(width, cause):
    with pytest.raises(ValueError, match=cause):
        TimeBuckets(1, width)
