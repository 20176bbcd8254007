import math

import numpy as np
import pytest
from scipy import stats

from pgsample.estimation.distinct.page_plan import page_rounds


def plan(total_pages, budget, seed=0):
    return list(page_rounds(total_pages, budget, np.random.default_rng(seed)))


@pytest.mark.parametrize("total_pages", [1, 2, 9, 1500, 1501, 29_999, 30_001, 10**6, 2**32])
@pytest.mark.parametrize("budget", [1, 2, 8, 1499, 30_000, 200_000])
def test_rounds_ascend_never_overlap_and_spend_the_budget(total_pages, budget):
    rounds = plan(total_pages, budget)
    assert all(len(pages) and np.all(np.diff(pages) > 0) for pages in rounds)
    pages = np.sort(np.concatenate(rounds))
    assert len(pages) == min(budget, total_pages)
    assert np.all(np.diff(pages) > 0)
    assert 0 <= pages[0] <= pages[-1] < total_pages


def test_an_empty_table_has_no_rounds():
    assert plan(0, 30_000) == []


def test_a_small_table_is_read_at_once():
    assert len(plan(1400, 30_000)) == 1


@pytest.mark.parametrize("budget", [1500, 30_000, 10**6])
def test_the_first_round_is_a_small_part_of_the_budget(budget):
    assert 300 <= len(plan(10**7, budget)[0]) <= min(budget / 4, 6000)


@pytest.mark.parametrize(("total_pages", "budget"), [(100, 17), (100, 70), (2000, 1300)])
def test_every_page_is_as_likely_as_any_other(total_pages, budget):
    """Each page's count is binomial. By Bonferroni, 1 choice of seeds in 1,000 would fail."""
    runs = 1000
    pages = np.concatenate([p for seed in range(runs) for p in plan(total_pages, budget, seed)])
    counts = np.bincount(pages, minlength=total_pages)
    least, most = stats.binom.interval(1 - 1e-3 / total_pages, runs, budget / total_pages)
    assert least <= counts.min() <= counts.max() <= most


def test_the_first_round_leaves_no_long_stretch_unread():
    """A gap spans at most a double stretch and a single one; a uniform draw's spans about 8."""
    pages = plan(10**6, 30_000)[0]
    assert np.diff(pages).max() <= 3 * math.ceil(10**6 / len(pages))


def test_some_pages_are_neighbours_however_large_the_table():
    """One pair for 8 pages, and a third of the pairs adjacent: 1,250, give or take 30."""
    pages = np.sort(np.concatenate(plan(2**32, 30_000)))
    assert np.count_nonzero(np.diff(pages) == 1) > 1100


def test_pages_do_not_fall_in_step_with_a_period_in_the_table():
    """Every hundredth page would give one remainder. Fails by chance 1 time in 1,000."""
    [pages] = plan(100_000, 1000)
    assert stats.chisquare(np.bincount(pages % 10, minlength=10)).pvalue > 1e-3
