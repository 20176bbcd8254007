"""End a transaction that holds locks once it has had its time, or another session waits for it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pgsample.errors import PgsampleError
from pgsample.postgres.connection.server import Server
from pgsample.postgres.connection.session import Query, packaged_query

Reason = Literal["time", "waiter"]

_SECONDS_BETWEEN_LOOKS = 0.25


class GaveWayError(Exception):
    """The transaction was rolled back before its work was done."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Watch:
    """Watches over the server's first session, from a second connection if one may be opened."""

    def __init__(self, server: Server) -> None:
        self.reason: Reason | None = None
        self._server = server
        self._has_helper = server.may_open_helper
        self._pid: int | None = None
        self._ended = threading.Event()
        self._lock = threading.Lock()

    def check(self) -> None:
        """Call this between the transaction's statements, and before its first."""
        session = self._server.session
        if self._pid is None:  # behind a pooler, only the transaction knows its backend
            [(self._pid,)] = session.execute(Query("SELECT pg_catalog.pg_backend_pid()"))
        if not self._has_helper and session.execute(self._waiters())[0][0]:
            self.stop("waiter")
        session.seconds_left()

    def stop(self, reason: Reason) -> None:
        with self._lock:
            if not self._ended.is_set():
                self.reason = self.reason or reason
                self._server.session.interrupt()

    def end(self) -> None:
        """Nothing is cancelled from here on, so that a COMMIT is safe."""
        with self._lock:
            self._ended.set()

    def look_for_waiters(self) -> None:
        try:
            with self._server.helper_session() as session:
                helper = self._server.worker(session)
                while not self._ended.wait(_SECONDS_BETWEEN_LOOKS):
                    if self._pid and helper.fetch(self._waiters())[0][0]:
                        self.stop("waiter")
        except PgsampleError:
            self._has_helper = False  # as at a connection limit; `check` takes over

    def _waiters(self) -> Query:
        return packaged_query("maintenance/has_waiters", self._pid)


@contextmanager
def giving_way(server: Server, seconds: float) -> Iterator[Watch]:
    """Put this around the transaction. It raises GaveWayError once that has been rolled back."""
    watch = Watch(server)
    timer = threading.Timer(seconds, watch.stop, ["time"])
    threads: list[threading.Thread] = [timer]
    if server.may_open_helper:
        threads.append(threading.Thread(target=watch.look_for_waiters))
    for thread in threads:
        thread.daemon = True
        thread.start()
    try:
        yield watch
    except PgsampleError:
        if watch.reason:
            raise GaveWayError(watch.reason) from None
        raise
    finally:
        watch.end()
        timer.cancel()
        for thread in threads:
            thread.join()
        server.session.resume()
