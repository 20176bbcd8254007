"""Several databases read as one."""

from contextlib import ExitStack

import pytest

import pgsample
from tests.command import assert_refused, run


@pytest.fixture(scope="module")
def shards(cluster):
    """Users 0..59,999 on 90,000, 10,000 and no rows; 10,000 users are on both of the first two."""
    with ExitStack() as stack:
        databases = [stack.enter_context(cluster.database()) for _ in range(3)]
        for number, (database, rows) in enumerate(zip(databases, (90_000, 10_000, 0), strict=True)):
            database.execute(
                f"CREATE TABLE t AS SELECT {number} AS shard, id, id % 60000 AS person, "
                "ARRAY[timestamptz '2024-01-01Z' + id % 7 * interval '1 day'] AS days "
                f"FROM generate_series(1, {rows}) AS id; ALTER TABLE t ADD PRIMARY KEY (id)"
            )
        databases[1].execute(f"ALTER DATABASE {databases[1].name} SET TimeZone = 'Asia/Tokyo'")
        yield databases


def dsns(shards):
    return [shard.dsn for shard in shards]


@pytest.mark.parametrize("method", ["uniform", "two-stage"])
def test_each_shard_gives_its_share_of_the_sample(shards, method):
    sample = pgsample.sample_table(dsns(shards), "t", 2000, method=method, seed=0)
    assert len(set(sample.rows)) == 2000
    assert sum(row[0] == "1" for row in sample.rows) == pytest.approx(200, abs=4 * 180**0.5)


@pytest.mark.parametrize("truth", ["estimate", "sketch"])
def test_a_value_on_two_shards_counts_once(shards, truth):
    result = pgsample.distinct(
        dsns(shards), "t", columns=["id", "days"], groups=["shard,person"], truth=truth, seed=0
    )
    counts = [column.distinct.estimate for column in result.columns]
    assert counts == [pytest.approx(90_000, rel=0.02), 7, pytest.approx(70_000, rel=0.02)]
    assert 0 < result.pages_read <= result.pages


def test_the_command_takes_d_once_for_each_shard(shards):
    flags = [word for dsn in dsns(shards) for word in ("-d", dsn)]
    result = run("distinct", "t", "-c", "shard", "--format", "csv", *flags)
    assert "shard,2,2,2" in result.stdout
    result = run("sample", "--table", "t", "-n", 7, "-c", "id", "--format", "copy", *flags)
    assert len(result.stdout.split()) == 7
    assert_refused(run("distinct", "t", "--truth", "exact", *flags), 2, "--truth sketch")


def test_shards_that_do_not_fit_are_named(shards, db):
    first = shards[0].dsn
    with pytest.raises(pgsample.UsageError, match="Shard 2: It is the database of shard 1"):
        pgsample.sample_table([first, f"{first} application_name=again"], "t", 1)
    with pytest.raises(pgsample.NotFoundError, match="Shard 2: "):
        pgsample.sample_table([first, db.dsn], "t", 1)
    db.execute("CREATE TABLE t (id text, person int)")
    with pytest.raises(pgsample.UnsupportedError, match="Shard 2 has no column id of"):
        pgsample.distinct([first, db.dsn], "t", columns="id")
    assert pgsample.distinct([first, db.dsn], "t", columns="person").columns[0].distinct


def test_one_failing_shard_stops_the_others(shards):
    slow_or_failing = "CASE WHEN shard = 0 THEN length(pg_sleep(1)::text) ELSE 1 / (shard - 1) END"
    with pytest.raises(pgsample.ServerError, match=r"Shard 2: .*DivisionByZero"):
        pgsample.distinct(dsns(shards), "t", expressions=slow_or_failing)
    sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    assert shards[0].value(sleeping) == 0


@pytest.mark.parametrize("change", ["DROP TABLE t", "ALTER TABLE t DROP id", "TRUNCATE t"])
def test_a_table_that_changes_on_one_shard_is_reported(shards, db, change):
    db.execute("CREATE TABLE t AS SELECT generate_series(1, 200000) AS id")
    once = iter([change])

    def alter(*_):
        db.execute(next(once, "SELECT"))

    with pytest.raises(pgsample.IncompleteError, match=r"Shard 2: .*while it was being read"):
        pgsample.distinct(
            [shards[0].dsn, db.dsn], "t", columns="id", truth="sketch", progress=alter
        )


@pytest.mark.parametrize("truth", ["estimate", "sketch"])
def test_one_shards_precision_does_not_round_anothers_values(cluster, truth):
    with cluster.database() as narrow, cluster.database() as wide:
        narrow.execute("CREATE TABLE t (x numeric(5, 2)); INSERT INTO t VALUES (1), ('NaN')")
        wide.execute("""
            CREATE TABLE t (x numeric);
            INSERT INTO t VALUES (1), (1.00000001), (1e30), ('NaN'), ('Infinity')
        """)
        [column] = pgsample.distinct([narrow.dsn, wide.dsn], "t", truth=truth).columns
    assert column.distinct.estimate == 5
