"""A scratch server that holds the demo's table."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.session import Query, packaged_query
from pgsample.postgres.scratch.server import scratch_server

DEMO_TABLE = "orders"
# This customer's orders lie in the middle of the table.
DEMO_QUERY = "SELECT * FROM orders WHERE customer_id = 20001 ORDER BY id LIMIT 1"

_TIMINGS = 3


@contextmanager
def demo_database() -> Iterator[str]:
    with scratch_server() as dsn:
        with connect(dsn, Limits()) as server:
            server.session.script([packaged_query("scratch/demo").sql])
        yield dsn


def time_demo_query(dsn: str) -> float:
    """The best of a few runs, in seconds, so that a cold cache counts against neither plan."""
    seconds = []
    with connect(dsn, Limits()) as server:
        for _ in range(_TIMINGS):
            start = time.perf_counter()
            server.session.execute(Query(DEMO_QUERY))
            seconds.append(time.perf_counter() - start)
    return min(seconds)
