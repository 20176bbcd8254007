"""Work that is shared among connections."""

import logging
import time

import pytest

import pgsample
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect, share_out
from pgsample.postgres.connection.session import Query
from tests.production.fix_network import pgbouncer

SLEEPING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


def numbered(number):
    """Odd numbers finish first."""
    return Query(f"SELECT {number}, pg_backend_pid() FROM pg_sleep({0.1 - number % 2 * 0.09})")


def in_a_snapshot(server, queries):
    with server.snapshot() as snapshot:
        return snapshot.fetch_all("Testing", queries, lambda rows: rows[0])


def as_tasks(server, queries):
    return share_out(server, "Testing", queries, lambda worker, query: worker.fetch(query)[0])


both_ways = pytest.mark.parametrize("share", [in_a_snapshot, as_tasks])


@both_ways
def test_results_come_in_order_from_two_connections(db, share):
    with connect(db.dsn, Limits()) as server:
        numbers, backends = zip(*share(server, [numbered(n) for n in range(12)]), strict=True)
    assert (numbers, len(set(backends))) == (tuple(range(12)), 2)


@both_ways
@pytest.mark.parametrize("failing", [0, 1])
def test_the_first_failure_cancels_the_rest_and_the_server_stays_usable(db, share, failing):
    queries = [Query("SELECT 1 FROM pg_sleep(60)") for _ in range(8)]
    queries[failing] = Query("SELECT 1 / length(pg_sleep(0.5)::text)")
    with connect(db.dsn, Limits()) as server:
        start = time.monotonic()
        with pytest.raises(pgsample.ServerError, match="DivisionByZero"):
            share(server, queries)
        assert time.monotonic() - start < 20
        assert db.value(SLEEPING) == 0
        assert [row[0] for row in share(server, [numbered(n) for n in range(8)])] == [*range(8)]


def test_a_failure_ends_a_wait_for_the_page_rate(db):
    queries = [Query("SELECT 1 / length(pg_sleep(0.5)::text)"), Query("SELECT 1", pages=60)]
    start = time.monotonic()
    with (
        connect(db.dsn, Limits(page_rate=1)) as server,
        pytest.raises(pgsample.ServerError, match="DivisionByZero"),
    ):
        in_a_snapshot(server, queries)
    assert time.monotonic() - start < 20


@both_ways
def test_a_refused_helper_is_logged_without_the_password(db, share, caplog):
    db.execute("DROP ROLE IF EXISTS single; CREATE ROLE single LOGIN CONNECTION LIMIT 1")
    dsn = db.cluster.dsn(db.name, user="single", password="hunter2")
    with caplog.at_level(logging.DEBUG, "pgsample"), connect(dsn, Limits()) as server:
        assert len({row[1] for row in share(server, [numbered(n) for n in range(8)])}) == 1
    assert "too many connections" in caplog.text
    assert "hunter2" not in caplog.text
    assert max(record.levelno for record in caplog.records) == logging.INFO


@pytest.mark.production
@both_ways
def test_nothing_waits_behind_a_full_pooler(db, share):
    with pgbouncer(db, 1) as dsn, connect(dsn, Limits(time_limit=20)) as server:
        assert [row[0] for row in share(server, [numbered(n) for n in range(8)])] == [*range(8)]


def test_limits_are_named_by_their_keywords():
    with pytest.raises(pgsample.UsageError, match="`lock_timeout` must be"):
        Limits(lock_timeout=0)
