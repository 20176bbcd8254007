"""`distinct` against the server's count(DISTINCT)."""

import numpy as np
import psycopg
import pytest

import pgsample
from pgsample.diagnosis.distinct import indexes_and_keys, rounds
from pgsample.diagnosis.distinct.chosen_pages import ChosenPages
from pgsample.diagnosis.distinct.real_counts import real_counts
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.distinct.page_plan import page_rounds
from pgsample.postgres.catalog.constraints import read_constraints
from pgsample.postgres.catalog.selection import find_column
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.heap import opening
from tests import type_zoo
from tests.production.helpers import wait_for


def counts(result):
    return {c.name: c.distinct and c.distinct.estimate for c in result.columns}


def only(result):
    [column] = result.columns
    return column.distinct


@pytest.fixture(scope="module")
def zoo(module_db):
    columns = type_zoo.install(module_db)
    module_db.execute("SELECT setseed(0.2)")
    module_db.execute(f"CREATE TABLE zoo AS {type_zoo.select(columns, 5000, 'n * 7 % 1500')}")
    groups = 'SELECT count(*) FROM (SELECT FROM zoo WHERE num_nulls("{0}") = 0 GROUP BY "{0}") g'
    real = {
        name: None if name in type_zoo.WITHOUT_EQUALITY else module_db.value(groups.format(name))
        for name in columns
    }
    return module_db, real


@pytest.mark.parametrize("truth", ["estimate", "sketch", "exact"])
def test_every_type_counts_as_the_server_counts_it(zoo, truth):
    db, real = zoo
    assert counts(pgsample.distinct(db.dsn, "zoo", truth=truth, seed=1)) == real


def test_report_counts_them_alike(zoo):
    db, real = zoo
    assert counts(pgsample.report(db.dsn, "zoo", runs=3)) == real


def test_the_servers_own_hashes_would_fail_that_test(zoo):
    db, real = zoo
    for name in ("packed", "timestamp", "numeric", "jsonb", "int_array", "numeric_array"):
        hashes = f'count(DISTINCT hash_array_extended(ARRAY["{name}"], 0))'
        assert db.value(f'SELECT {hashes} FROM zoo WHERE "{name}" IS NOT NULL') < 0.8 * real[name]


@pytest.mark.parametrize("truth", ["estimate", "sketch", "exact"])
def test_groups_and_expressions(zoo, truth):
    db, _ = zoo
    db.execute("CREATE OR REPLACE FUNCTION tens(int) RETURNS int LANGUAGE sql AS 'SELECT $1 / 10'")
    result = pgsample.distinct(
        db.dsn,
        "zoo",
        groups=[["bool", "date"], 'Enum, "numeric"', "bool,tsquery"],
        expressions=["tens(int4) % 7 -- why not", "upper(citext)", "ROW(bool, int2 % 3)"],
        truth=truth,
        seed=1,
    )
    listed = ["(bool, date)", "(enum, numeric)", "(bool, tsquery)", "tens(int4) % 7"]
    listed += ["upper(citext)", "ROW(bool, int2 % 3)"]
    real = db.rows(f"SELECT {', '.join(f'count(DISTINCT {sql})' for sql in listed)} FROM zoo")
    assert list(counts(result).values()) == list(real[0])


@pytest.mark.parametrize(
    "text",
    ["count(*)", "generate_series(1, 2)", "nonesuch", "1); DELETE FROM zoo; SELECT (1", "$1"],
)
def test_what_is_no_expression_is_refused(zoo, text):
    db, _ = zoo
    with pytest.raises(pgsample.UsageError, match="not an expression"):
        pgsample.distinct(db.dsn, "zoo", expressions=[text])
    assert db.value("SELECT count(*) FROM zoo") == 5000


def test_a_failing_expression_does_not_show_the_value(zoo):
    with pytest.raises(pgsample.ServerError, match="22P02") as raised:
        pgsample.distinct(zoo[0].dsn, "zoo", expressions=["('secret' || int4)::int"])
    assert "secret" not in str(raised.value)
    assert raised.value.__cause__ is None


def test_a_parent_is_not_the_sum_of_its_leaves(db):
    db.execute("CREATE TABLE t (part int, shared text, own text) PARTITION BY LIST (part)")
    for part in range(4):
        db.execute(f"CREATE TABLE t{part} PARTITION OF t FOR VALUES IN ({part})")
    db.execute("""
        INSERT INTO t SELECT part, n % 5000, part || '.' || n / 10
        FROM generate_series(0, 2) part, generate_series(0, 99999) n ORDER BY part, n
    """)
    found = counts(pgsample.distinct(db.dsn, "t", pages=400, seed=1))
    assert found == pytest.approx({"part": 3, "shared": 5000, "own": 30_000}, rel=0.15)


def test_mostly_dead_space_and_nulls(db):
    db.execute("""
        CREATE TABLE t AS SELECT n, md5((n / 5)::text) AS key, NULL::int AS nothing,
                                 CASE WHEN n % 10 = 0 THEN n END AS sparse
        FROM generate_series(0, 399999) n;
        DELETE FROM t WHERE n / 2000 % 4 > 0
    """)
    found = counts(pgsample.distinct(db.dsn, "t", pages=800, seed=1))
    real = {"n": 100_000, "key": 20_000, "nothing": 0, "sparse": 10_000}
    assert found == pytest.approx(real, rel=0.15)


@pytest.fixture(scope="module")
def events(module_db):
    """`tail` has a few hot values and a long tail, which pages alone judge poorly."""
    module_db.execute("""
        SELECT setseed(0.3);
        CREATE TABLE owners AS SELECT md5(n::text) AS name FROM generate_series(0, 49999) n;
        ALTER TABLE owners ADD PRIMARY KEY (name);
        CREATE TABLE events AS
        SELECT md5(n::text) AS code, n % 1000 AS a, n / 1000 AS b,
               md5(floor(1e6 ^ random())::text)::varchar AS tail,
               CASE WHEN n % 5000 = 0 THEN md5(n::text) ELSE 'usual' END AS few,
               md5(floor(50000 * random() ^ 3)::text) AS owner
        FROM generate_series(1, 300000) n;
        ALTER TABLE events ADD UNIQUE (code), ADD PRIMARY KEY (a, b),
                           ADD FOREIGN KEY (owner) REFERENCES owners;
        CREATE INDEX ON events (tail, a);
        CREATE INDEX ON events (few)
    """)
    return module_db


def test_the_budget_is_kept_and_the_seed_repeats(events):
    for pages in (1, 7, 500, 2000):
        first, again = (pgsample.distinct(events.dsn, "events", pages=pages, seed=5) for _ in "12")
        assert 0 < first.pages_read <= pages
        assert first == again


def test_a_tight_column_stops_early(events):
    result = pgsample.distinct(events.dsn, "events", columns=["a"], seed=1)
    assert only(result).estimate == 1000
    assert result.pages_read < result.pages / 2


def test_unique_constraints_give_the_row_count(events):
    result = pgsample.distinct(
        events.dsn, "events", columns="code", groups=["b,a"], pages=200, seed=1
    )
    for column in result.columns:
        assert column.distinct.method == "unique"
        assert column.distinct.estimate == pytest.approx(300_000, rel=0.02)


def test_a_unique_index_that_compares_otherwise_proves_nothing(db):
    db.execute("""
        CREATE EXTENSION citext;
        CREATE TABLE t (word citext, part int);
        INSERT INTO t SELECT p || n, n FROM generate_series(1, 50000) n, unnest('{a,A}'::text[]) p
        ORDER BY n;
        CREATE UNIQUE INDEX ON t (word text_ops);
        CREATE UNIQUE INDEX ON t (part) WHERE word::text LIKE 'a%'
    """)
    found = counts(pgsample.distinct(db.dsn, "t", pages=150, seed=1))
    assert found == pytest.approx({"word": 50_000, "part": 50_000}, rel=0.2)


def never_satisfied(db, name, pages, **limits):
    """The count when the pages alone are not good enough, so that all evidence is used."""

    def work(reader):
        column = find_column(reader.table, name)
        found = real_counts(reader, [column], Settings(1, pages=pages), lambda *_: False)[column]
        assert reader.pages_read <= pages
        return found

    with connect(db.dsn, Limits(**limits)) as server:
        return opening.read_table(server, "events", work)


def test_skipping_through_an_index_counts_few_values_exactly(events):
    found = never_satisfied(events, "few", pages=1200)
    assert (found.low, found.high, found.method) == (61, 61, "index_skip")


def test_a_small_parent_is_a_hard_ceiling(events):
    found = never_satisfied(events, "owner", pages=1800)
    assert found.at_most == 50_000
    assert found.low <= events.value("SELECT count(DISTINCT owner) FROM events") <= found.high


def test_index_probes_are_unbiased_and_cover(events):
    def probe(reader):
        column, rng = find_column(reader.table, "tail"), np.random.default_rng(2)
        btree = read_constraints(reader.snapshot, reader.table, [column])[column].btree
        for _ in range(20):
            plan = list(page_rounds(reader.table.pages, 150, rng))
            [outcome] = rounds.read_in_rounds(
                reader,
                [column],
                plan,
                ChosenPages(reader.table, 0),
                (),
                rounds.Stopping(lambda *_: False),
            )
            yield indexes_and_keys.probe(reader, outcome, btree, 8000, rng, lambda *_: False)

    with connect(events.dsn, Limits()) as server:
        found = opening.read_table(server, "events", lambda reader: list(probe(reader)))
    real = events.value("SELECT count(DISTINCT tail) FROM events")
    assert np.mean([one.estimate for one in found]) == pytest.approx(real, rel=0.05)
    assert sum(one.low <= real <= one.high for one in found) >= 16
    assert max(one.high / one.low for one in found) < 1.6


@pytest.mark.parametrize("order", ["", "DESC", "NULLS FIRST", "DESC NULLS LAST"])
@pytest.mark.parametrize("name", ["at", "value"])
def test_hops_follow_the_index_whatever_its_order_or_the_columns_name(db, name, order):
    db.execute(f"""
        CREATE TABLE events AS SELECT nullif(n * 7 % 41, 3) AS {name}
        FROM generate_series(1, 200000) n;
        CREATE INDEX ON events ({name} {order})
    """)
    fetched = "SELECT idx_tup_fetch FROM pg_stat_user_tables"
    found = never_satisfied(db, name, pages=800)
    assert (found.estimate, found.method) == (40, "index_skip")
    assert wait_for(lambda: db.value(fetched)) < 100


def test_a_locked_parent_only_costs_its_evidence(events):
    with psycopg.connect(events.dsn) as other:
        other.execute("LOCK owners")
        assert never_satisfied(events, "owner", pages=1800, lock_timeout=0.05).at_most > 50_000


@pytest.mark.parametrize(
    "arguments",
    [{"target": 1.5}, {"target": "100"}, {"jobs": "2"}, {"time_limit": None}, {"columns": 3}],
)
def test_arguments_of_the_wrong_type(events, arguments):
    with pytest.raises(pgsample.UsageError):
        pgsample.report(events.dsn, "events", **arguments)


def test_columns_and_groups_in_any_container(events):
    result = pgsample.distinct(events.dsn, "events", columns=np.array(["a", "b"]), groups="a,b")
    assert list(counts(result)) == ["a", "b", "(a, b)"]


@pytest.mark.parametrize("truth", ["estimate", "sketch"])
def test_numerics_at_the_ends_of_their_declared_precision(db, truth):
    db.execute("""
        CREATE TABLE t (fits numeric(18, 6), long numeric(20, 6), fine numeric(8, 7));
        INSERT INTO t SELECT s * (1e12 - n / 1e6), s * (1e14 - n / 1e6), s * n / 1e7
        FROM generate_series(1, 9) n, generate_series(-1, 1) s;
        INSERT INTO t VALUES ('NaN', 'NaN', 'NaN'), (NULL, NULL, NULL)
    """)
    [exact] = db.rows(
        "SELECT count(DISTINCT fits), count(DISTINCT long), count(DISTINCT fine) FROM t"
    )
    columns = pgsample.distinct(db.dsn, "t", truth=truth).columns
    assert tuple(column.distinct.estimate for column in columns) == exact
