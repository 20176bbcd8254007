"""Tables at PostgreSQL's limits, and kinds of table that are not plain."""

import threading

import psycopg
import pytest

import pgsample
from tests.native import native_rows
from tests.production.helpers import COUNTS, OUR_BACKENDS, counts


def assert_analyze_is_native(db, table):
    """For a table small enough to be sampled whole."""
    db.execute(f"ANALYZE {table}")
    ours = {(r.name, r.inherited): vars(r) for r in pgsample.analyze(db.dsn, table).columns}
    assert ours == native_rows(db, table) != {}


@pytest.mark.production
def test_1600_columns(db):
    columns = ", ".join(f"(n % {i + 1})::int2 AS c{i}" for i in range(1600))
    db.execute(f"CREATE TABLE t AS SELECT {columns} FROM generate_series(1, 1700) n")
    real = {f"c{i}": i + 1 for i in range(1600)}
    assert counts(pgsample.report(db.dsn, "t", runs=21)) == real
    assert counts(pgsample.distinct(db.dsn, "t", truth="sketch")) == real
    assert counts(pgsample.distinct(db.dsn, "t", seed=1)) == pytest.approx(real, rel=0.35)
    assert len(pgsample.compare(db.dsn, "t", runs=3).columns) == 1600
    assert_analyze_is_native(db, "t")


@pytest.mark.production
def test_values_of_a_megabyte(db):
    db.execute("""
        CREATE TABLE t (id int, label text, body text);
        ALTER TABLE t ALTER body SET STORAGE EXTERNAL, SET (fillfactor = 10);
        INSERT INTO t SELECT n, 'x' || n % 7, repeat('.', 1 << 20) || n % 40
        FROM generate_series(1, 200) n
    """)
    real = {"id": 200, "label": 7, "body": 40}
    assert counts(pgsample.distinct(db.dsn, "t", truth="sketch")) == real
    assert pgsample.report(db.dsn, "t", runs=3).columns[2].causes == ("type_rule",)
    assert_analyze_is_native(db, "t")
    # Each page points to some 2,000 more, and those count against the budget.
    small, _, body = (
        c.distinct for c in pgsample.distinct(db.dsn, "t", pages=8000, seed=1).columns
    )
    assert (small.method, body.method) == ("exact", "pages")


@pytest.mark.production
def test_2000_indexed_partitions_stay_clear_of_the_lock_table(db):
    db.execute("""
        CREATE TABLE t (part int, id int, word text) PARTITION BY LIST (part);
        CREATE INDEX ON t (id); CREATE INDEX ON t (word); CREATE INDEX ON t (part, id)
    """)
    for part in range(2000):
        db.execute(f"CREATE TABLE t{part} PARTITION OF t FOR VALUES IN ({part})")
        db.execute(
            f"INSERT INTO t{part} SELECT {part}, {part} * 9 + n, n FROM generate_series(1, 9) n"
        )
    held, stop = [], threading.Event()

    def watch():
        ours = f"SELECT count(*) FROM pg_locks WHERE pid IN (SELECT pid {OUR_BACKENDS})"
        with psycopg.connect(db.dsn, autocommit=True) as connection:
            while not stop.wait(0.01):
                held.append(connection.execute(ours).fetchone()[0])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        real = {"part": 2000, "id": 18_000, "word": 9}
        assert counts(pgsample.report(db.dsn, "t", runs=21)) == real
        assert counts(pgsample.distinct(db.dsn, "t", truth="sketch")) == real
        ours = pgsample.analyze(db.dsn, "t").columns
        with pytest.raises(pgsample.UnsupportedError, match="`truth='sketch'`"):
            pgsample.distinct(db.dsn, "t", truth="exact")
    finally:
        stop.set()
        watcher.join()
    assert 0 < max(held) < 500
    db.execute("ANALYZE t")
    assert {(row.name, True): vars(row) for row in ours} == native_rows(db, "t")


@pytest.mark.parametrize("vacuumed", [False, True])
def test_95_percent_dead_space(loaded, vacuumed):
    loaded.execute("DELETE FROM t WHERE key % 20 > 0")
    if vacuumed:
        loaded.execute("VACUUM t")
    assert counts(pgsample.report(loaded.dsn, "t", runs=3)) == {
        "id": 10_000,
        "key": 1000,
        "word": 250,
    }
    [key] = pgsample.report(loaded.dsn, "t", columns="key", target=1, pages=500, seed=1).columns
    assert key.distinct.estimate == pytest.approx(1000, rel=0.2)
    assert_analyze_is_native(loaded, "t")


@pytest.mark.parametrize("kind", ["MATERIALIZED VIEW", "UNLOGGED TABLE"])
def test_other_kinds_of_heap(loaded, kind):
    loaded.execute(f"CREATE {kind} other AS TABLE t")
    assert counts(pgsample.report(loaded.dsn, "other", runs=3)) == COUNTS


def test_a_system_catalog(db):
    found = counts(pgsample.report(db.dsn, "pg_proc", runs=3))
    assert found["proname"] == db.value("SELECT count(DISTINCT proname) FROM pg_proc")
    assert len(pgsample.analyze(db.dsn, "pg_proc").columns) == len(found)


def test_foreign_tables_and_other_access_methods_are_refused_by_name(db):
    db.execute("""
        CREATE FOREIGN DATA WRAPPER nothing;
        CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
        CREATE TABLE t (id int) PARTITION BY LIST (id);
        CREATE FOREIGN TABLE remote PARTITION OF t DEFAULT SERVER nowhere;
        CREATE ACCESS METHOD columns TYPE TABLE HANDLER heap_tableam_handler;
        CREATE TABLE columnar (id int) USING columns
    """)
    for table, words in {
        "remote": "public.remote is a foreign table",
        "t": "public.remote, a child of public.t, is a foreign table",
        "columnar": "access method columns",
    }.items():
        with pytest.raises(pgsample.UnsupportedError, match=words):
            pgsample.report(db.dsn, table)


def test_policies_on_a_leaf_do_not_filter_its_parent(db):
    db.execute("""
        CREATE TABLE t (id int) PARTITION BY HASH (id);
        CREATE TABLE a PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE b PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO t SELECT generate_series(1, 999);
        ALTER TABLE a ENABLE ROW LEVEL SECURITY;
        DROP ROLE IF EXISTS tenant; CREATE ROLE tenant LOGIN; GRANT SELECT ON t, a, b TO tenant
    """)
    dsn = db.cluster.dsn(db.name, user="tenant")
    for truth in ("estimate", "sketch", "exact"):
        assert counts(pgsample.distinct(dsn, "t", truth=truth)) == {"id": 999}
    with pytest.raises(pgsample.AccessError, match="Row-level security"):
        pgsample.distinct(dsn, "a")
