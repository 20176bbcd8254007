from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pgsample import sampling
from pgsample.sampling.postgres.generators import below, xoroshiro_source
from tests.sampling.kinds import RESERVOIRS, feed

PLANNED = [
    *(lambda name=name: getattr(sampling, name)(7, rng=3) for name in RESERVOIRS),
    lambda: sampling.Systematic(7, rng=3),
    lambda: sampling.AlgorithmS(7, 3000, rng=3),
]


@pytest.mark.parametrize("make", PLANNED)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 600), st.sampled_from([None, list, iter])), max_size=5))
def test_how_the_stream_is_cut_changes_nothing(make, pieces):
    sampler, start = make(), 0
    for length, form in pieces:
        feed(sampler, range(start, start + length), form)
        start += length
    assert (sampler.seen, sampler.sample) == (start, feed(make(), range(start)).sample)


@pytest.mark.parametrize("name", ["Reservoir", "AlgorithmZ", "AlgorithmL"])
def test_counters_and_merges_go_past_32_bits(name):
    one, other = (getattr(sampling, name)(1000, rng=seed) for seed in (0, 1))
    one.extend(range(2**44))
    other.extend(range(2**44, 2**46))
    assert one.merge(other).seen == 2**46
    one.extend(range(2**46, 2**47))
    assert stats.kstest(np.array(one.sample) / 2**47, "uniform").pvalue > 1e-4
    assert {item % 2 for item in one.sample} == {0, 1}
    with pytest.raises(ValueError, match="counts up to"):
        one.extend(range(2**53))


def test_bounded_integers_are_unbiased_where_a_remainder_would_show():
    # 2**64 words over this bound: a plain remainder would make the lower two thirds 3/4 likely.
    bound, source = 3 * 2**61, xoroshiro_source(0)
    low = sum(below(source, bound) < 2**62 for _ in range(5000))
    assert stats.binomtest(low, 5000, 2 / 3).pvalue > 1e-4


def test_random_numbers_used():
    k, n = 100, 10**6
    expected = k * sum(1 / i for i in range(k + 1, n + 1))
    r, x, z, li = (getattr(sampling, f"Algorithm{letter}")(k, rng=0) for letter in "RXZL")
    for sampler in (r, x, z, li):
        sampler.extend(range(n))
        assert sampler.replacements == pytest.approx(expected, abs=4 * expected**0.5)
    assert (r.draws, x.draws, li.draws) == (n - k, 2 * x.replacements + 1, 3 * li.replacements + 2)
    assert z.draws == pytest.approx(2 * z.replacements, rel=0.05)


def test_algorithm_s_refuses_more_than_its_total():
    sampler = sampling.AlgorithmS(9, 4)
    sampler.extend(iter("abc"))
    for form in (list, iter):
        with pytest.raises(ValueError, match="total of 4"):
            sampler.extend(form("de"))
    sampler.add("d")
    with pytest.raises(ValueError, match="total of 4"):
        sampler.add("e")
    assert sampler.sample == list("abcd")


@pytest.mark.parametrize("form", [None, list, iter])
@pytest.mark.parametrize("probability", [0, 1e-300, 0.1, 1])
def test_bernoulli_keeps_its_share_in_order(form, probability):
    one = feed(sampling.Bernoulli(probability, rng=0), range(3000), form)
    one.merge(feed(sampling.Bernoulli(probability, rng=1), range(3000, 4000), form))
    chosen = feed(one, range(4000, 5000), form).sample
    assert chosen == sorted(set(chosen))
    assert abs(len(chosen) - 5000 * probability) <= 4 * stats.binom(5000, probability).std()


def test_each_stratum_gets_k_and_missing_labels_are_one_stratum():
    sampler = sampling.Stratified(2, rng=0)
    sampler.extend(range(100), lambda item: "rare" if item == 5 else ("common", 1))
    sampler.extend(range(100, 104), np.array([np.nan, 1.5, np.nan, np.nan]))
    sampler.add(104, float("nan"))
    with pytest.raises(ValueError, match="hashable"):
        sampler.add(0, [])
    assert sampler.counts == {("common", 1): 99, "rare": 1, None: 4, 1.5: 1}
    assert [len(items) for items in sampler.samples.values()] == [2, 1, 2, 1]
    assert (sampler.samples["rare"], sampler.samples[1.5]) == ([5], [101])


def test_time_buckets_keep_the_latest_periods_whatever_the_order():
    sampler = sampling.TimeBuckets(2, timedelta(hours=1), keep=2, rng=0)
    noon = datetime(2024, 1, 1, 12, tzinfo=UTC)
    sampler.extend("abcd", np.datetime64("2024-01-01T12:00") + np.array([130, 70, 10, 119]))
    sampler.add("late", noon)
    sampler.add("e", noon.replace(hour=14, tzinfo=None))
    hour = noon.timestamp() + 3600
    assert sampler.samples == {hour: ["b", "d"], hour + 3600: ["a", "e"]}
