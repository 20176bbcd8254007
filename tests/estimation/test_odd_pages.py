"""Tables with odd pages, whose counts follow by arithmetic, read as `distinct` reads them."""

import numpy as np
import pytest

from pgsample.estimation.distinct.counts import bounded_count
from pgsample.estimation.distinct.key_ranges import split_key_ranges
from pgsample.estimation.distinct.odd_pages import count_with_odd_pages
from pgsample.estimation.distinct.page_estimate import PageEstimate, estimate_distinct
from pgsample.estimation.distinct.page_model.decimals import as_integers
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sightings import find_sightings
from pgsample.estimation.distinct.page_plan import page_rounds
from tests.estimation.test_distinct import NULL, q_error, read, scrambled

PAGES = 20_000
ROWS = 100 * PAGES


def estimates(rule, seed):
    """The plain estimate from 1% of the pages, and that with the odd pages followed."""
    [pages] = page_rounds(PAGES, 200, np.random.default_rng(seed))
    sample = read(rule, PAGES, pages)
    plain, ends = estimate_distinct(sample), np.setdiff1d([0, PAGES - 1], pages)
    found, _ = count_with_odd_pages(
        sample,
        find_sightings(sample),
        plain,
        read(rule, PAGES, ends),
        np.array([0, PAGES]),
        lambda more: read(rule, PAGES, more),
    )
    return plain, found


SHAPES = {
    "old codes at the start": (lambda row: np.where(row < 300, 5 + row % 30, row % 5), 35),
    "small tenants at the end": (lambda row: np.maximum(row - (ROWS - 3600), 0) // 600, 6),
    "a late import": (lambda row: np.where(row < ROWS - 2000, scrambled(row) % 2000, row), 4000),
    "a column that is new": (lambda row: np.where(row < ROWS - 900, NULL, row), 900),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_odd_pages_at_an_end_are_counted_though_the_sample_alone_is_far_off(shape):
    rule, real = SHAPES[shape]
    plain, found = zip(*(estimates(rule, seed) for seed in range(10)), strict=True)
    assert max(q_error(each, real) for each in found) < 1.1
    assert sum(not real / 1.5 < each.estimate < 1.5 * real for each in plain) >= 7


def test_an_odd_stretch_that_was_met_by_luck_leaves_room_for_others():
    """Twenty imports of 10 pages each, of which a sample meets about two."""

    def rule(row):
        return np.where(row % 100_003 // 1000 == 50, 5 + row, row % 5)

    found = [estimates(rule, seed)[1] for seed in range(30)]
    met = [each for each in found if each.seen > 5]
    assert len(met) >= 15
    assert sum(each.low <= 20_005 <= each.high for each in met) >= 0.8 * len(met)


def test_keys_of_two_sequences_are_counted_apart():
    def rule(row):
        return np.where(row % 200 == 7, 10**9 + 997 * row, scrambled(row) % 9000)

    [pages] = page_rounds(PAGES, 200, np.random.default_rng(0))
    sample = read(rule, PAGES, pages, ordered=True)
    assert [part.values.max() < 9000 for part in split_key_ranges(sample, 8000)] == [True, False]
    assert q_error(estimate_distinct(sample), 19_000) < 1.2


def test_the_pages_of_a_sorted_key_are_no_ranges():
    [pages] = page_rounds(10**7, 60, np.random.default_rng(0))
    sample = read(lambda row: row // 2, 10**7, pages, ordered=True)
    assert len(split_key_ranges(sample, 3000)) == 1


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_prices_in_floats_become_cents_and_other_floats_do_not(kind):
    def sample(numbers):
        bits = numbers.astype(kind).astype(np.float64).view(np.int64)
        return as_integers(PageSample(9, np.arange(1), np.array([len(bits)]), bits, False, True))

    cents = np.arange(-500, 9000, 7)
    assert sample(cents / 100).values.tolist() == cents.tolist()
    assert not sample(np.sqrt(cents + 500.0) * 1e-7).ordered
    assert not sample(np.append(cents / 100, np.nan)).ordered


@pytest.mark.parametrize(
    ("seen", "at_most", "interval"), [(5, 1000, (5, 6)), (3, 5, (4, 5)), (5, 5, (5, 5))]
)
def test_only_a_certain_count_has_an_interval_of_no_width(seen, at_most, interval):
    count = bounded_count(PageEstimate(5, 5, 5.2, seen), "pages", at_most)
    assert (count.low, count.high) == interval
