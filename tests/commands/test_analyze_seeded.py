"""`analyze --seed S` equals the server's ANALYZE with its generator seeded by S."""

import pytest

from tests import type_zoo
from tests.native import differences

pytestmark = pytest.mark.seeded

SEEDS = [0, 1, 42, 2**31 - 1, 2**31 + 5, 2**40 + 3]
COLUMNS = "n AS id, n / 7 AS run, floor(500 ^ random())::int AS hot, md5((n % 999)::text) AS word"


def create(db, name, rows, columns=COLUMNS):
    db.execute(f"CREATE TABLE {name} AS SELECT {columns} FROM generate_series(1, {rows}) AS n")


@pytest.fixture(scope="module")
def zoo(module_db):
    columns = type_zoo.install(module_db)
    module_db.execute("SELECT setseed(0.1)")
    module_db.execute(f"CREATE TABLE zoo AS {type_zoo.select(columns, 8000)}")
    create(module_db, "narrow", 300_000)
    return module_db


@pytest.mark.parametrize(("seed", "target"), [(1, 1), (2, 2), (3, 5), (4, 20), (5, 100)])
def test_every_type(zoo, seed, target):
    assert differences(zoo, "zoo", seed, target=target) == {}


@pytest.mark.parametrize("target", [1, 3, 10, 100])
@pytest.mark.parametrize("seed", SEEDS)
def test_algorithms_x_and_z(zoo, seed, target):
    assert differences(zoo, "narrow", seed, target=target) == {}


def test_a_sample_too_large_for_exact_sums(zoo):
    assert differences(zoo, "narrow", 7, target=1000, columns=["hot"]) == {}


def test_the_comparison_can_fail(zoo):
    found = differences(zoo, "narrow", 1, target=3, our_seed=2)
    assert ("id", False, "histogram_bounds") in found


@pytest.mark.parametrize("vacuum", [False, True])
def test_deleted_ranges_gaps_and_updates(db, vacuum):
    create(db, "t", 100_000)
    db.execute("DELETE FROM t WHERE id BETWEEN 20000 AND 55000 OR id % 11 < 3 AND id > 70000")
    db.execute("UPDATE t SET hot = hot + 1 WHERE id % 13 = 0")
    if vacuum:
        db.execute("VACUUM t")
    for seed in SEEDS:
        assert differences(db, "t", seed, target=1 + seed % 4) == {}


@pytest.mark.parametrize("storage", ["EXTENDED", "EXTERNAL", "MAIN"])
def test_wide_compressed_and_out_of_line_values(db, storage):
    db.execute("""
        CREATE EXTENSION citext;
        CREATE DOMAIN words AS text[];
        CREATE TYPE note AS (body text);
        CREATE FUNCTION noise(k int, size int) RETURNS text LANGUAGE sql AS $$
            SELECT left(string_agg(md5(k || '.' || i), ''), size)
            FROM generate_series(0, size / 32) i
        $$;
        CREATE TABLE t (
            plain text, bytes bytea, doc jsonb, list text[], typed words, rec note, ci citext,
            bounded varchar(2000), digits numeric, raw json, vector tsvector, all_wide text
        ) WITH (toast_tuple_target = 128)
    """)
    for column in ("plain", "bytes", "doc", "list", "typed", "rec", "ci", "bounded", "raw"):
        db.execute(f"ALTER TABLE t ALTER {column} SET STORAGE {storage}")
    db.execute("""
        INSERT INTO t
        SELECT v, v::bytea, to_jsonb(v), ARRAY[v], ARRAY[v], ROW(v)::note, v, left(v, 2000),
               repeat('7', 1 + size * 2 % 2100)::numeric, to_json(v),
               to_tsvector('simple', left(v, 1500)), repeat('w', 1100)
        FROM generate_series(1, 900) n,
             LATERAL (SELECT CASE n % 5 WHEN 0 THEN 5 WHEN 1 THEN 300
                             WHEN 2 THEN 3000 + n % 2 * 9000 ELSE 975 + n / 5 % 55 END AS size) s,
             LATERAL (SELECT CASE WHEN n % 3 = 0 THEN noise(n % 2, size)
                             ELSE repeat('x', size) END v) v
    """)
    for seed, target in [(1, 1), (2, 100)]:
        assert differences(db, "t", seed, target=target) == {}


def test_targets_of_columns_indexes_and_extended_statistics(db):
    create(db, "t", 60_000)
    steps = [
        "ALTER TABLE t ALTER run SET STATISTICS 3, ALTER word SET STATISTICS 0",
        "CREATE INDEX by_sum ON t (id, (id + run)); ALTER INDEX by_sum ALTER 2 SET STATISTICS 4",
        "CREATE STATISTICS skipped ON id, word FROM t; ALTER STATISTICS skipped SET STATISTICS 50",
        "CREATE STATISTICS pair ON id, hot FROM t; ALTER STATISTICS pair SET STATISTICS 6",
        "ALTER TABLE t ALTER id SET (n_distinct = -0.25), ALTER hot SET (n_distinct = 12)",
        "DROP STATISTICS pair; DROP INDEX by_sum; CREATE STATISTICS twice ON (id * 2) FROM t;"
        "ALTER TABLE t ALTER id SET STATISTICS 1, ALTER hot SET STATISTICS 1",
    ]
    for seed, step in enumerate(steps):
        db.execute(step)
        for target in (2, 5):
            assert differences(db, "t", seed, target=target) == {}, step
        assert differences(db, "t", seed, target=2, columns=["id", "hot"]) == {}, step


def test_dropped_generated_and_added_columns(db):
    db.execute("CREATE TABLE t (gone text, a int, twice int GENERATED ALWAYS AS (a * 2) STORED)")
    db.execute("INSERT INTO t SELECT 'x', n % 90 FROM generate_series(1, 5000) n")
    db.execute("ALTER TABLE t DROP gone, ADD filled text DEFAULT 'old', ADD empty text")
    if db.major >= 18:
        db.execute("ALTER TABLE t ADD virtual int GENERATED ALWAYS AS (a + 1) VIRTUAL")
    db.execute("INSERT INTO t (a, filled) SELECT n, 'new' FROM generate_series(1, 500) n")
    assert differences(db, "t", 3, target=2) == {}


@pytest.mark.parametrize("rows", [0, 1, 2, 50])
def test_tiny_tables(db, rows):
    create(db, "t", rows, COLUMNS + ", NULL::text AS nothing, NULL::int4range AS no_range")
    assert differences(db, "t", 5) == {}


def test_partition_trees(db):
    db.execute("""
        CREATE TABLE t (id int, run int, word text) PARTITION BY RANGE (id);
        CREATE TABLE late (word text, gone int, run int, id int);
        ALTER TABLE late DROP gone;
        CREATE TABLE middle PARTITION OF t FOR VALUES FROM (10000) TO (60000)
            PARTITION BY HASH (id);
        CREATE TABLE m1 PARTITION OF middle FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE TABLE m0 PARTITION OF middle FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE hollow PARTITION OF t FOR VALUES FROM (60000) TO (80000);
        CREATE TABLE early PARTITION OF t FOR VALUES FROM (10) TO (10000);
        CREATE TABLE tiny PARTITION OF t FOR VALUES FROM (0) TO (10);
        CREATE TABLE empty PARTITION OF t FOR VALUES FROM (-10) TO (0);
        ALTER TABLE t ATTACH PARTITION late DEFAULT;
        INSERT INTO t SELECT n, n / 9, md5((n % 700)::text) FROM generate_series(1, 120000) n;
        DELETE FROM hollow WHERE id % 500 > 0;
        ALTER TABLE t ALTER run SET (n_distinct = 5, n_distinct_inherited = 77);
        DROP ROLE IF EXISTS parent_only;
        CREATE ROLE parent_only LOGIN;
        GRANT SELECT ON t TO parent_only
    """)
    for seed in SEEDS:
        assert differences(db, "t", seed, target=1 + seed % 5) == {}
    assert differences(db, "middle", 1, target=1) == {}
    through_parent = db.cluster.dsn(db.name, user="parent_only")
    assert differences(db, "t", 9, target=2, dsn=through_parent) == {}


def test_quotas_that_round_up_past_the_sample(db):
    db.execute("CREATE TABLE t (part int, id int) PARTITION BY LIST (part)")
    for part in range(120):
        db.execute(f"CREATE TABLE t{part} PARTITION OF t FOR VALUES IN ({part})")
    db.execute("""
        INSERT INTO t SELECT part, n FROM generate_series(0, 119) part, generate_series(1, 9) n
        WHERE n = 1 OR part % 10 > 0
    """)
    db.execute("DELETE FROM t WHERE part = 119")
    db.execute("VACUUM t")
    for seed in SEEDS[:3]:
        assert differences(db, "t", seed, target=1) == {}


@pytest.mark.parametrize("own_rows", [0, 20_000])
def test_inheritance(db, own_rows):
    create(db, "t", own_rows)
    db.execute("""
        CREATE TABLE a (extra int) INHERITS (t);
        CREATE TABLE b () INHERITS (t);
        CREATE TABLE both_ () INHERITS (a, b);
        CREATE INDEX by_sum ON t ((id + run));
        ALTER INDEX by_sum ALTER 1 SET STATISTICS 7;
        ALTER TABLE t ALTER hot SET (n_distinct = 5), ALTER run SET (n_distinct_inherited = -0.5)
    """)
    for child, rows in {"a": 30_000, "b": 500, "both_": 9000}.items():
        db.execute(f"INSERT INTO {child} SELECT {COLUMNS} FROM generate_series(1, {rows}) n")
    for seed in SEEDS:
        assert differences(db, "t", seed, target=1 + seed % 3) == {}
