"""A reader of a table, for tests of what lies below the commands."""

import time
from contextlib import contextmanager

from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.opening import open_table
from pgsample.postgres.heap.slices import all_pages_of


@contextmanager
def opened(dsn, name):
    with (
        connect(dsn, Limits(jobs=1)) as server,
        server.snapshot() as snapshot,
        open_table([snapshot], name) as [reader],
    ):
        yield reader


def all_codes(reader, columns, **options):
    _, codes = read_codes(reader, "", all_pages_of(reader.table.heaps), columns, **options)
    return dict(zip(columns, codes, strict=True))


def planned_rows(db, query):
    return db.value(f"EXPLAIN (FORMAT JSON) {query}")[0]["Plan"]["Plan Rows"]


def report_changes(db, name, rows=1000):
    """Wait until the server counts that many changes since ANALYZE: sessions report them late."""
    if db.major >= 15:
        db.execute("SELECT pg_stat_force_next_flush()")
    deadline = time.monotonic() + 20
    while db.value("SELECT pg_stat_get_mod_since_analyze(%s::regclass)", [name]) != rows:
        assert time.monotonic() < deadline
        time.sleep(0.05)
