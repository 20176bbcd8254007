"""Whether a table is due for autoanalyze."""

from pgsample.postgres.catalog.autovacuum import Autoanalyze, read_autoanalyze
from tests.fix_server import Cluster
from tests.postgres.opened import opened, report_changes


def standing(dsn, name="t"):
    with opened(dsn, name) as reader:
        return read_autoanalyze(reader.snapshot, reader.table)


def test_due_follows_the_threshold_and_the_table_s_options(bindir):
    # No worker comes in the time of a test.
    settings = {"autovacuum": "on", "autovacuum_naptime": "1d"}
    with Cluster(bindir, settings=settings) as cluster, cluster.database() as db:
        db.execute("""
            CREATE TABLE whole (i int) PARTITION BY RANGE (i);
            CREATE TABLE t PARTITION OF whole DEFAULT;
            INSERT INTO t SELECT generate_series(1, 1000)""")
        report_changes(db, "t")
        assert standing(db.dsn) == Autoanalyze(True, 50, 0.1)
        assert not standing(db.dsn, "whole").due
        db.execute("VACUUM t")
        for options, expected in [
            ("autovacuum_analyze_scale_factor = 0.5", True),
            ("autovacuum_analyze_threshold = 500", False),
            ("autovacuum_analyze_threshold = 499", True),
            ("autovacuum_enabled = off", False),
        ]:
            db.execute(f"ALTER TABLE t SET ({options})")
            found = standing(db.dsn)
            assert (found.due, found.scale_factor) == (expected, 0.5), options


def test_nothing_is_due_without_autovacuum(db):
    db.execute("CREATE TABLE t AS SELECT generate_series(1, 1000) AS i")
    report_changes(db, "t")
    assert not standing(db.dsn).due
