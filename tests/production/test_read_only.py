"""What the server itself logs and counts while every command runs."""

import re
from collections import defaultdict

import psycopg
import pytest

import pgsample
from tests.fix_server import Cluster
from tests.production.helpers import OUR_BACKENDS, TABLE, exercise, wait_for

LOGGED = re.compile(r"^<(\d+) pgsample>LOG:  (?:statement|execute <unnamed>): ", re.MULTILINE)
STATE = """
SELECT relname, reltuples, relpages, analyze_count, n_mod_since_analyze,
       (SELECT array_agg(s::text ORDER BY attname) FROM pg_stats s WHERE tablename = c.relname),
       (SELECT array_agg(attoptions::text ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid)
FROM pg_class c, LATERAL (SELECT analyze_count, n_mod_since_analyze FROM pg_stat_user_tables
                          WHERE relid = c.oid) counters
ORDER BY 1
"""


def messages_by_backend(log):
    pieces = LOGGED.split(log)
    messages = defaultdict(list)
    for backend, text in zip(pieces[1::2], pieces[2::2], strict=True):
        messages[backend].append(text.split("\n<")[0].strip())
    return messages


def breaches(log):
    """Messages outside a read-only transaction, and any that could outlast or unlock one."""
    found = []
    for messages in messages_by_backend(log).values():
        read_only = False
        for message in messages:
            read_only |= bool(re.match(r"BEGIN [A-Z ]*READ ONLY;", message))
            statements = re.sub(r"--.*", "", message).split(";")
            lasting = r"\s*(SET (?!LOCAL|TRANSACTION SNAPSHOT)|PREPARE|ANALYZE|COMMIT|LOCK)"
            if not read_only or any(re.match(lasting, text) for text in statements):
                found.append(message)
            read_only &= message != "ROLLBACK"
    return found


@pytest.mark.production
def test_only_read_only_transactions_and_no_trace_in_the_statistics(bindir):
    settings = {"log_statement": "all", "log_line_prefix": "<%p %a>"}
    with Cluster(bindir, settings=settings) as cluster, cluster.database() as db:
        db.execute(
            TABLE + "; CREATE INDEX ON t (key); ALTER TABLE t ALTER key SET (n_distinct = 3)"
        )
        db.execute("ANALYZE t")
        db.conn.close()  # which flushes its counters

        def state():
            with psycopg.connect(db.dsn, autocommit=True) as connection:
                wait_for(lambda: not connection.execute(f"SELECT {OUR_BACKENDS}").fetchall())
                return connection.execute(STATE).fetchall()

        before = wait_for(lambda: (rows := state())[0][3] == 2 and rows)
        exercise(db.dsn)
        assert pgsample.scan(db.dsn).findings[0].causes == ("override",)
        assert "n_distinct" in pgsample.render(pgsample.fix(db.dsn, "t", columns="key"), "sql")
        log = cluster.read_bootlog()
        assert sum(map(len, messages_by_backend(log).values())) > 200
        assert breaches(log) == []
        assert "execute _pg3" not in log
        assert state() == before

        pgsample.compare(db.dsn, "t", runs=3, run_analyze=1)
        assert any("ANALYZE" in message for message in breaches(cluster.read_bootlog()))
        wait_for(lambda: state() != before)
