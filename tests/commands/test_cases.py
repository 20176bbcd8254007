"""The shapes that users report, against the server's ANALYZE and its exact counts."""

from pathlib import Path

import numpy as np
import pytest

import pgsample

CAUSES = {
    "id": (),
    "seven": (),
    "scattered": (),
    "sorted": ("layout",),
    "grouped": ("layout",),
    "sorted_long": ("layout",),
    "interleaved": ("layout",),
    "hot_keys": ("skew",),
    "giant_runs": ("skew",),
    "mostly_null": (),
    "rare": ("rare_values",),
}
NATIVE_RUNS = 201


@pytest.fixture(scope="module")
def cases(module_db):
    module_db.execute((Path(__file__).parents[2] / "sql" / "cases.sql").read_text())
    return module_db


@pytest.fixture(scope="module")
def real(cases):
    counts = ", ".join(f"count(DISTINCT {name})" for name in CAUSES)
    return dict(zip(CAUSES, cases.rows(f"SELECT {counts} FROM cases")[0], strict=True))


@pytest.fixture(scope="module")
def native(cases):
    """Counts by column over many runs. The server's generator cannot be seeded from SQL."""
    counts = {name: [] for name in CAUSES}
    # `scattered` rests on about 13 repeats, so its median moves in steps of 7% and needs more runs.
    for names in [list(CAUSES)] * NATIVE_RUNS + [["scattered"]] * 2 * NATIVE_RUNS:
        cases.execute(f"ANALYZE cases ({', '.join(names)})")
        for name, count in cases.rows(
            """
            SELECT attname, greatest(n_distinct, -n_distinct * reltuples)
            FROM pg_stats, pg_class
            WHERE tablename = 'cases' AND relname = 'cases' AND attname = ANY (%s)
        """,
            [names],
        ):
            counts[name].append(round(count))
    return {name: np.array(figures) for name, figures in counts.items()}


# With 3,000 pages the runs share one set of pages, as they do on a large table.
@pytest.fixture(scope="module", params=[30_000, 3000], ids=["all pages", "one run's pages"])
def report(request, cases, native):
    # A target makes the verdict rest on the seeded runs, not on the luck of the last ANALYZE.
    result = pgsample.report(cases.dsn, "cases", target=10, pages=request.param, seed=1, runs=1001)
    return {column.name: column for column in result.columns}


def test_verdicts(report):
    assert {name: column.causes for name, column in report.items()} == CAUSES


def test_verdicts_on_the_stored_figures(cases):
    # One ANALYZE in a thousand is four times off on `scattered`, so it is left to the test above.
    names = [name for name in CAUSES if name != "scattered"]
    result = pgsample.report(cases.dsn, "cases", columns=names, seed=2)
    assert {column.name: column.causes for column in result.columns} == {
        n: CAUSES[n] for n in names
    }


def test_medians_agree_with_native_runs(report, native):
    for name, column in report.items():
        assert column.two_stage.median == pytest.approx(np.median(native[name]), rel=0.1), name


def test_spreads_hold_the_native_runs(report, native):
    for name, column in report.items():
        low, high = column.two_stage.low, column.two_stage.high
        assert np.mean((native[name] >= low) & (native[name] <= high)) > 0.8, name


def test_spreads_are_no_wider_than_need_be(report, native):
    for name in ("sorted", "grouped", "sorted_long", "hot_keys", "mostly_null"):
        spread = report[name].two_stage
        low, high = np.quantile(native[name], [0.025, 0.975])
        assert spread.high - spread.low < 1.6 * (high - low), name


def test_uniform_rows_show_what_layout_hides(report, real):
    for name in ("sorted", "grouped", "sorted_long", "interleaved"):
        assert report[name].uniform.median == pytest.approx(real[name], rel=0.25), name
    for name in ("hot_keys", "giant_runs"):
        assert report[name].layout_factor == pytest.approx(1, abs=0.1), name


def test_distinct_at_the_default_budget(cases, real):
    for column in pgsample.distinct(cases.dsn, "cases", seed=3).columns:
        assert column.distinct.estimate == pytest.approx(real[column.name], rel=0.2), column.name
        assert column.distinct.at_least <= real[column.name] <= column.distinct.at_most


def test_sketch_is_within_its_known_error(cases, real):
    for column in pgsample.distinct(cases.dsn, "cases", truth="sketch", seed=4).columns:
        found, count = column.distinct, real[column.name]
        assert found.estimate == pytest.approx(count, rel=0.0165), column.name  # 3.3 sigma
        assert (found.method, found.low == found.high) == (
            ("exact", True) if count < 40_000 else ("sketch", False)
        )
