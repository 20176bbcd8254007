"""Growth and overrides on columns whose law is known."""

import numpy as np
import pytest

from pgsample.estimation.distinct.growth import (
    Growth,
    LastingOverride,
    Timeline,
    arrived_in_turn,
    lasting_override,
    measure_growth,
)
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_plan import page_rounds

PAGES, PER_PAGE = 6000, 50
ROWS = PAGES * PER_PAGE
ROW = np.arange(ROWS)
COIN = np.random.default_rng(1).random(ROWS)
NULL, NEW, ABSENT = -1, 10**9, 10**9 + 1


def timeline_of(column, budget=300, temporal=False):
    pages = np.sort(np.concatenate(list(page_rounds(PAGES, budget, np.random.default_rng(2)))))
    cells = column.astype(np.int64).reshape(PAGES, PER_PAGE)[pages]
    filled = cells != NULL
    sample = PageSample(PAGES, pages, filled.sum(axis=1), cells[filled], False)
    return Timeline(sample, np.flatnonzero(filled) / cells.size, cells.size, None, temporal)


def auto(growth, count=2500, may_be_fraction=True):
    return lasting_override(growth, count, 10**6, form="auto", may_be_fraction=may_be_fraction)


@pytest.mark.parametrize(
    ("column", "share", "recent_fill_rate"),
    [
        (ROW // 40, 0.5, 1),
        (COIN * 5000, 1, 1),
        (np.where(ROW > 0.9 * ROWS, ROW // 40, NULL), 0.5, 1),
        (np.where(ROW > 0.7 * ROWS, COIN * 500, NULL), 1, 1),
        (np.where(COIN < 0.3, ROW // 100, NULL), 0.5, 0.3),
        (np.where(ROW < 0.5 * ROWS, ROW // 40, NULL), 0.5, 0),
        (np.full(ROWS, NULL), 1, 0),
    ],
)
def test_growth_is_that_of_the_filled_rows(column, share, recent_fill_rate):
    growth = measure_growth(timeline_of(column, 1500))
    assert growth.first_half_share == pytest.approx(share, abs=0.08)
    assert growth.recent_fill_rate == pytest.approx(recent_fill_rate, abs=0.03)


def test_the_form_that_lasts_is_chosen():
    assert auto(Growth(0.5, None)) == LastingOverride(-0.0025, None)
    assert auto(Growth(1, None)) == LastingOverride(2500, None)
    assert auto(Growth(0.5, None, 0.5, 0)) == LastingOverride(2500, None)
    assert auto(Growth(0.5, None), count=2 * 10**6).n_distinct == -1
    assert auto(Growth(0.5, None), count=4).n_distinct == 4


def test_drift_is_forecast():
    # Filled rows are 0.1 + (g - 1) of today's rows, and twice a fraction's 0.1 g at g = 1.125.
    late = auto(Growth(0.5, None, 0.1, 1))
    assert (late.n_distinct, late.drifts_at_rows) == pytest.approx((-0.0025, 1.125e6), rel=0.01)
    for forced, value in [
        (auto(Growth(0.5, None), may_be_fraction=False), 2500),
        (lasting_override(Growth(0.5, None), 25, 1e6, form="count", may_be_fraction=True), 25),
        (lasting_override(Growth(1, None), 1e5, 1e6, form="fraction", may_be_fraction=False), -0.1),
    ]:
        assert (forced.n_distinct, forced.drifts_at_rows) == pytest.approx((value, 2e6), rel=0.01)


EARLIER_VALUES = {
    "small batches": (ROW // 120, True),
    "five batches": (ROW * 5 // ROWS, True),
    "overlapping batches": (ROW / 3000 + 3 * COIN, True),
    "batches filled late": (np.where(ROW > 0.7 * ROWS, ROW // 3000, NULL), True),
    "steady tenants": (COIN * 40, False),
    "tenants that arrive and stay": (COIN * ROW / 1000, False),
    "scattered": (COIN * 10**6, False),
    "runs that come back": (COIN[ROW // 25] * 3000, False),
    "unique": (ROW, False),
    "statuses": (COIN < 0.08, False),
    "one value": (np.zeros(ROWS), False),
}


@pytest.mark.parametrize("kind", EARLIER_VALUES)
def test_a_new_value_is_in_turn_only_where_values_come_and_go(kind):
    earlier, expected = EARLIER_VALUES[kind]
    timeline = timeline_of(np.where(ROW > 0.94 * ROWS, NEW, earlier))
    codes = np.array([NEW, ABSENT, timeline.sample.values[0]])
    assert arrived_in_turn(timeline, codes).tolist()[:2] == [expected, expected]
    assert not arrived_in_turn(timeline, codes)[2]


def test_the_newest_of_scattered_dates_are_in_turn():
    timeline = timeline_of(np.where(ROW > 0.94 * ROWS, 400, COIN * 365), temporal=True)
    assert arrived_in_turn(timeline, np.array([400, 401, 100])).tolist() == [True, True, False]
