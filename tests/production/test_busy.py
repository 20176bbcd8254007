"""A database that others are writing to."""

import subprocess
import threading
import time

import psycopg
import pytest

import pgsample
from tests.production.helpers import COUNTS, OUR_BACKENDS, counts, midway, wait_for

COMMANDS = {
    "report": lambda dsn, **limits: pgsample.report(dsn, "t", runs=3, **limits),
    "analyze": lambda dsn, **limits: pgsample.analyze(dsn, "t", **limits),
    "sketch": lambda dsn, **limits: pgsample.distinct(dsn, "t", truth="sketch", **limits),
}


@pytest.mark.production
def test_the_answer_is_of_one_snapshot_while_pgbench_writes(loaded, bindir, tmp_path):
    # Each transaction gives all ten rows of a key a new one: every snapshot has 20,000 keys.
    script = tmp_path / "move.sql"
    script.write_text(
        "\\set first 10 * random(0, 19999)\n"
        "UPDATE t SET key = txid_current() + 20000 WHERE id BETWEEN :first AND :first + 9;\n"
    )
    loaded.execute("CREATE INDEX ON t (id)")
    command = [bindir / "pgbench", "-n", "-T", "60", "-f", script, loaded.dsn]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as writer:
        try:
            wait_for(lambda: loaded.value("SELECT max(key) FROM t") > 20_000)
            for _ in range(3):
                assert counts(COMMANDS["report"](loaded.dsn, jobs=3)) == COUNTS
                assert counts(COMMANDS["sketch"](loaded.dsn))["key"] == 20_000
                assert COMMANDS["analyze"](loaded.dsn).reltuples == 200_000
                loaded.execute("VACUUM t")
            assert writer.poll() is None
        finally:
            writer.terminate()


def test_deletes_and_a_vacuum_midway_change_nothing(loaded):
    def empty():
        loaded.execute("DELETE FROM t")
        loaded.execute("VACUUM t")

    assert counts(COMMANDS["report"](loaded.dsn, progress=midway(empty))) == COUNTS


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "change",
    [
        "TRUNCATE t",
        "VACUUM FULL t",
        "ALTER TABLE t ALTER key TYPE numeric",
        "ALTER TABLE t DROP word",
        "DROP TABLE t",
        "ALTER TABLE t RENAME TO old; CREATE TABLE t AS TABLE old",
    ],
)
def test_a_change_that_ignores_snapshots_is_reported(loaded, command, change):
    with pytest.raises(pgsample.IncompleteError, match="while it was being read"):
        COMMANDS[command](loaded.dsn, progress=midway(lambda: loaded.execute(change)))


def test_a_partition_detached_midway(db):
    db.execute("""
        CREATE TABLE t (id int) PARTITION BY RANGE (id);
        CREATE TABLE a PARTITION OF t FOR VALUES FROM (0) TO (50000);
        CREATE TABLE b PARTITION OF t FOR VALUES FROM (50000) TO (100000);
        INSERT INTO t SELECT generate_series(0, 99999);
        DROP ROLE IF EXISTS via_parent; CREATE ROLE via_parent LOGIN;
        GRANT SELECT ON t TO via_parent
    """)

    def detach():
        db.execute("ALTER TABLE t DETACH PARTITION b")

    assert counts(COMMANDS["report"](db.dsn, progress=midway(detach))) == {"id": 100_000}
    db.execute("ALTER TABLE t ATTACH PARTITION b FOR VALUES FROM (50000) TO (100000)")
    for command in COMMANDS.values():
        with pytest.raises(pgsample.IncompleteError):
            command(db.cluster.dsn(db.name, user="via_parent"), progress=midway(detach))
        db.execute("ALTER TABLE t ATTACH PARTITION b FOR VALUES FROM (50000) TO (100000)")


def test_a_locked_table_is_given_up_soon(loaded):
    with psycopg.connect(loaded.dsn) as other:
        other.execute("LOCK TABLE t")
        with pytest.raises(pgsample.IncompleteError, match="`lock_timeout`"):
            pgsample.report(loaded.dsn, "t", lock_timeout=0.1)


def test_no_lock_is_held_between_statements(loaded):
    taken = []

    def lock_at_once(label, finished, total):
        with loaded.conn.transaction():
            loaded.execute("LOCK TABLE t NOWAIT")
        taken.append(label)

    assert counts(COMMANDS["report"](loaded.dsn, jobs=1, progress=lock_at_once)) == COUNTS
    assert len(taken) > 3


def test_time_limits(loaded):
    slow = {"expressions": "pg_sleep(0.01)::text"}
    with pytest.raises(pgsample.IncompleteError, match="`statement_timeout`"):
        pgsample.distinct(loaded.dsn, "t", statement_timeout=0.2, **slow)
    with pytest.raises(pgsample.IncompleteError, match=r"time limit of 0\.3 s"):
        pgsample.distinct(loaded.dsn, "t", time_limit=0.3, **slow)
    wait_for(lambda: not loaded.rows(f"SELECT {OUR_BACKENDS}"))


def test_the_page_rate_is_kept(loaded):
    start = time.monotonic()
    result = COMMANDS["sketch"](loaded.dsn, page_rate=2500)
    assert time.monotonic() - start >= result.pages / 2500


def test_two_connections_at_most_by_default(loaded):
    seen, counting = [], threading.Lock()

    def count(*_):
        with counting:
            seen.append(loaded.value(f"SELECT count(*) {OUR_BACKENDS}"))

    wait_for(lambda: not loaded.rows(f"SELECT {OUR_BACKENDS}"))
    COMMANDS["report"](loaded.dsn, progress=count)
    assert max(seen) == 2


@pytest.mark.parametrize(("busy", "connections"), [(False, 2), (True, 1)])
def test_scan_makes_way_for_other_work(loaded, busy, connections):
    seen = []

    def count(*_):
        seen.append(loaded.value(f"SELECT count(*) {OUR_BACKENDS}"))

    wait_for(lambda: not loaded.rows(f"SELECT {OUR_BACKENDS}"))
    with psycopg.connect(loaded.dsn) as writer:
        if busy:
            writer.execute("UPDATE t SET id = id WHERE id = 1")
        assert pgsample.scan(loaded.dsn, thorough=True, progress=count).complete
    assert max(seen) == connections
