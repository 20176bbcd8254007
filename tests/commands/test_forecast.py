import math

import numpy as np
import pytest

import pgsample
from tests.command import run
from tests.faults import SHAPES, lower_target, make_table

ROWS = 200_000
COLUMNS = SHAPES | {
    "scattered": "abs(hashint4(n)) % 20000",
    "rare": "CASE WHEN n % 10000 = 0 THEN n END",
    "odd_one": "CASE WHEN n % 20000 = 0 THEN 9 ELSE n % 3 END",
}


@pytest.fixture(scope="module")
def table(module_db):
    lower_target(module_db, 10)
    make_table(module_db, "t", COLUMNS, ROWS)
    return module_db


@pytest.fixture(scope="module")
def whole(table):
    return {column.name: column for column in pgsample.forecast(table.dsn, "t", seed=1).columns}


@pytest.fixture(scope="module")
def native(table):
    """The medians of real runs, by target and column."""
    runs = {}
    for target in [10] * 15 + [50] * 3 + [200]:
        with table.conn.transaction(force_rollback=True):
            table.execute(f"SET LOCAL default_statistics_target = {target}; ANALYZE t")
            for name, count in table.rows(
                f"SELECT attname, greatest(n_distinct, -n_distinct * {ROWS}) FROM pg_stats "
                "WHERE tablename = 't' AND attname NOT IN ('rare', 'odd_one')"
            ):
                runs.setdefault((target, name), []).append(count)
    return {key: np.median(counts) for key, counts in runs.items()}


@pytest.mark.parametrize("pages", [30_000, 2000])
def test_medians_match_the_servers(table, native, pages):
    forecast = pgsample.forecast(table.dsn, "t", seed=1, pages=pages)
    assert forecast.pages_read <= pages
    ours = {(at.target, c.name): at.estimate.median for c in forecast.columns for at in c.targets}
    assert {key: ours[key] for key in native} == pytest.approx(native, rel=0.25)


def test_the_smallest_sufficient_target(whole):
    # Of the tail's 5,000 values, a sample of n rows counts about n / 40 while n is small.
    assert whole["tail"].smallest_target == 500
    assert whole["seven"].smallest_target == 10
    assert whole["sorted"].smallest_target in (20, 50)


def test_risks_match_theory(whole):
    assert whole["rare"].all_null_chance == pytest.approx(math.exp(-20 * 3000 / ROWS), abs=0.01)
    assert whole["odd_one"].missed_value_chance == pytest.approx(math.exp(-0.15), abs=0.01)
    assert whole["seven"].all_null_chance == whole["seven"].missed_value_chance == 0


def test_rare_values_on_one_page_are_missed_together(db):
    lower_target(db)
    make_table(db, "t", {"v": "CASE WHEN n < 20 THEN n END"})
    forecast = pgsample.forecast(db.dsn, "t", seed=1)
    chance_of_the_page = 300 / forecast.pages
    assert forecast.columns[0].all_null_chance > 1 - chance_of_the_page


def test_no_target_helps_where_analyze_does_not_look(db):
    make_table(db, "t", {"span": "int4range(0, n % 5)", "doc": "'{}'::json"}, 1000)
    db.execute("CREATE TABLE empty (v int)")
    [column] = pgsample.forecast(db.dsn, "t").columns
    assert column.smallest_target is None
    assert pgsample.forecast(db.dsn, "empty").columns == ()


def test_a_column_that_analyze_skips_has_no_forecast(db):
    make_table(db, "t", {"kept": "n % 7", "frozen": "n % 7"}, 2000)
    db.execute("ALTER TABLE t ALTER frozen SET STATISTICS 0")
    kept, frozen = pgsample.forecast(db.dsn, "t", seed=1).columns
    assert kept.targets
    assert (frozen.targets, frozen.smallest_target, frozen.all_null_chance) == ((), None, None)
    page = run("forecast", "t", "-d", db.dsn, "--format", "html")
    assert (page.returncode, "Skipped by ANALYZE" in page.stdout) == (0, True)


@pytest.mark.parametrize("groups", ["seven,sorted", ["seven,sorted"], [("seven", "sorted")], None])
def test_groups_are_given_as_to_distinct(table, groups):
    options = {"columns": "seven", "groups": groups, "pages": 100, "seed": 1}
    found = (
        pgsample.forecast(table.dsn, "t", **options),
        pgsample.distinct(table.dsn, "t", **options),
    )
    for result in found:
        assert [c.name for c in result.columns] == ["seven", "(seven, sorted)"][: 1 + bool(groups)]
