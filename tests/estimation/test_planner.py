"""The model of the planner, against EXPLAIN."""

import numpy as np
import pytest

from pgsample.diagnosis.columns.examination import examine_columns
from pgsample.diagnosis.columns.judged_columns import choose_judged_columns
from pgsample.diagnosis.columns.prognosis import Prognosis
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.planner.selectivity import PlannerStatistics, whole_rows
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.heap.opening import read_table
from tests.faults import expected_rows, look_up_errors, lower_target, make_table, uniform

SHAPES = {
    "skewed": f"CASE WHEN {uniform(1)} < 0.7 THEN floor(300 ^ {uniform(2)}) "
    "ELSE 1000 + n / 4 END::int",
    "runs": "floor(n ^ 0.7)::int",
    "sparse": f"CASE WHEN {uniform(3)} < 0.3 THEN floor(40 ^ {uniform(4)})::int END",
    "even_runs": "n / 15",
    "few": "n % 4",
    "id": "n",
}


@pytest.fixture(scope="module")
def table(module_db):
    lower_target(module_db, 5)
    make_table(module_db, "t", SHAPES)
    module_db.execute("SET max_parallel_workers_per_gather = 0")
    return module_db


@pytest.mark.parametrize("override", [0, 2, 900, -0.5, 10**7])
@pytest.mark.parametrize("column", SHAPES)
def test_the_formulas_give_the_planners_figures(table, column, override):
    with table.conn.transaction(force_rollback=True):
        table.execute(f"ALTER TABLE t ALTER {column} SET (n_distinct = {override}); ANALYZE t")
        [(n_distinct, null_frac, frequencies, first, rows)] = table.rows(
            f"""SELECT n_distinct::float8, null_frac::float8, most_common_freqs::float8[],
                       (most_common_vals::text::int[])[1], reltuples::float8
                FROM pg_stats, pg_class WHERE attname = '{column}' AND oid = 't'::regclass"""
        )
        ours = PlannerStatistics.stored(rows, n_distinct, null_frac, frequencies or ())
        figures = {
            f"SELECT FROM t GROUP BY {column}": ours.groups(),
            f"SELECT FROM t WHERE {column} = -1": ours.unlisted_rows(),
            f"SELECT FROM t WHERE {column} = (SELECT 1)": ours.parameter_rows(),
        }
        if frequencies:
            figures[f"SELECT FROM t WHERE {column} = {first}"] = whole_rows(frequencies[0] * rows)
        assert {query: expected_rows(table, query) for query in figures} == figures


@pytest.mark.parametrize("rows", [150, 30_000])
def test_the_figures_without_statistics(db, rows):
    db.execute(f"CREATE TABLE bare AS SELECT generate_series(1, {rows}) AS v")
    db.execute("VACUUM bare")
    ours = PlannerStatistics(rows)
    assert expected_rows(db, "SELECT FROM bare GROUP BY v") == ours.groups()
    assert expected_rows(db, "SELECT FROM bare WHERE v = 7") == ours.unlisted_rows()


def prognosis_of(db, name, pages):
    def work(reader):
        judged = choose_judged_columns(reader, [name])
        return list(examine_columns(reader, judged, Settings(1, pages=pages), model_all=True))

    with connect(db.dsn, Limits()) as server:
        [column] = read_table(server, "t", work)
    return Prognosis(column)


def test_runs_that_cross_pages_are_not_taken_for_uneven_ones(table):
    outcome = prognosis_of(table, "even_runs", 300).after(override=40_000 / 15)
    assert outcome.estimates(None).by_value_error < 1.15


def assert_near(outcome, measured, tolerance):
    ours = outcome.estimates(None)
    assert (ours.by_row_error, ours.by_value_error) == pytest.approx(measured[:2], rel=tolerance)
    assert ours.underestimated == pytest.approx(measured[2], abs=tolerance / 3)


@pytest.mark.parametrize(("pages", "tolerance"), [(30_000, 0.06), (600, 0.3)])
@pytest.mark.parametrize("column", ["skewed", "sparse", "runs", "even_runs"])
def test_todays_errors_are_those_of_explain_over_every_value(table, column, pages, tolerance):
    assert_near(
        prognosis_of(table, column, pages).today, look_up_errors(table, "t", column), tolerance
    )


@pytest.mark.parametrize(
    ("column", "target", "override"),
    [("skewed", 5, 8000), ("skewed", 50, 0), ("skewed", 200, 8000), ("runs", 5, 1600)],
)
def test_a_remedys_outcome_is_that_of_real_runs(table, column, target, override):
    runs = []
    for _ in range(3):
        with table.conn.transaction(force_rollback=True):
            table.execute(
                f"""ALTER TABLE t ALTER {column} SET (n_distinct = {override}),
                    ALTER {column} SET STATISTICS {target}; ANALYZE t"""
            )
            runs.append(look_up_errors(table, "t", column))
    prognosis, measured = prognosis_of(table, column, 30_000), np.mean(runs, axis=0)
    assert_near(prognosis.after(target, override), measured, 0.15)
    # A model that paid no heed to the settings would be noticed.
    with pytest.raises(AssertionError):
        assert_near(prognosis.after(2, 50), measured, 0.15)
