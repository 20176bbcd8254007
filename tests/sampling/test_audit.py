"""The audits themselves: calibrated on a correct sampler, and fatal to well-known wrong ones."""

import numpy as np
import pytest
from scipy import stats

from pgsample.sampling import inclusion_test, joint_test, marginal_test, successive_probabilities
from scripts.sampling import wrong


def choice(items, k, rng):
    return rng.choice(len(items), k, replace=False)


def test_marginal_p_values_are_uniform_even_when_most_items_are_chosen():
    # Without the correction the statistic would be a fifth of what it should be.
    rng = np.random.default_rng(0)
    p_values = [marginal_test(choice, 10, 8, runs=100, rng=rng).p_value for _ in range(200)]
    assert stats.kstest(p_values, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    ("test", "sampler", "sizes"),
    [
        (joint_test, wrong.range_one_short, (6, 3)),
        (joint_test, wrong.start_one_late, (6, 3)),
        (marginal_test, wrong.start_one_late, (100, 10)),
        (joint_test, wrong.naive_merge, (6, 3)),
        (marginal_test, wrong.naive_merge, (100, 10)),
        (joint_test, wrong.underflowing_keys, (4, 2)),
        (marginal_test, wrong.published_chain, (3, 1)),
    ],
)
def test_wrong_samplers_are_rejected(test, sampler, sizes):
    assert test(sampler, *sizes, runs=4_000, rng=0).p_value < 1e-8


def test_repeats_and_wrong_sizes_fail():
    assert not marginal_test(lambda items, k, rng: rng.choice(100, k), runs=100, rng=0).passed
    assert not joint_test(lambda items, k, rng: choice(items, k - 1, rng), runs=100, rng=0).passed


def test_inclusion_test_tells_successive_from_proportional():
    def successive(items, k, rng):
        return rng.choice(4, k, replace=False, p=[0.2, 0.2, 0.2, 0.4])

    assert inclusion_test(successive, [13 / 30] * 3 + [0.7], 2, runs=2_000, rng=0).passed
    assert not inclusion_test(successive, [0.4] * 3 + [0.8], 2, runs=2_000, rng=0).passed
    assert not inclusion_test(successive, [1.0, 0, 0, 1.0], 2, runs=10, rng=0).passed


def test_successive_probabilities_match_a_sum_by_hand():
    chances = successive_probabilities([1, 1, 1, 2], 2)
    assert chances[0, 1] == pytest.approx(2 * (1 / 5) * (1 / 4))
    assert chances[0, 3] == pytest.approx((1 / 5) * (2 / 4) + (2 / 5) * (1 / 3))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: joint_test(choice, 100, 10), "too many"),
        (lambda: joint_test(choice, runs=20), "`runs` must be at least 100 "),
        (lambda: marginal_test(choice, 5, 5), "0 < k < n, not `k=5` and `n=5`"),
        (lambda: marginal_test(lambda *_: None), "must return"),
        (lambda: marginal_test(lambda *_: [100], runs=50), "not among"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
