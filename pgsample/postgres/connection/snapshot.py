"""A server, and read-only snapshots of it that several connections can share."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from pgsample import defaults
from pgsample.errors import PgsampleError, ServerError
from pgsample.postgres import OLDEST_MAJOR
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.session import Query, Row, Session, packaged_sql
from pgsample.postgres.connection.sources import Connect, Connection, Source, open_source

_BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

Result = TypeVar("Result")


class Server:
    """The connections of one command, and the limits that they share."""

    def __init__(self, connection: Connection, connect: Connect | None, limits: Limits) -> None:
        self.limits = limits
        self._deadline = time.monotonic() + limits.time_limit
        self.session = Session(connection, limits, self._deadline)
        self.major_version = connection.info.server_version // 10_000
        self.encoding = connection.info.parameter_status("server_encoding")
        self.jobs = limits.jobs if connect else 1
        self.type_rows: dict[int, Row] = {}  # a command's tables share most of their types
        self._connect = connect
        self._spare_sessions: list[Session] = []
        self._closed = False
        self._next_read = 0.0
        self._pacer = self
        self._lock = threading.Lock()

    @contextmanager
    def snapshot(self) -> Iterator["Snapshot"]:
        opening = [_BEGIN, "SHOW search_path", *self.session.safe_settings()]
        if self.jobs > 1:
            opening.append("SELECT pg_export_snapshot()")
        snapshot = None
        try:
            with self.session.transaction([*opening, "SAVEPOINT unlocked"]) as rows:
                snapshot = Snapshot(self, rows[0][0], rows[1][0] if self.jobs > 1 else None)
                yield snapshot
        finally:
            # Only now: behind a full pooler, a helper waits for this very transaction to end.
            if snapshot:
                snapshot.dismiss_helpers()

    def check_in(self, label: str, done: int, steps: int) -> None:
        """For long work in the client: show progress, and stop at the time limit."""
        self.session.seconds_left()
        if self.limits.progress:
            self.limits.progress(label, done, steps)

    def make_way_if_busy(self) -> None:
        """Beside other work, take one core as ANALYZE does, unless more jobs were asked for."""
        if 1 < self.jobs <= defaults.JOBS:
            with self.session.transaction([_BEGIN, *self.session.safe_settings()]):
                if self.session.execute(packaged_sql("connection/others_working"))[0][0]:
                    self.jobs = 1

    def pace(self, pages: int) -> None:
        """Wait until reading `pages` keeps to the rate limit."""
        if self.limits.page_rate is None:
            return
        pacer = self._pacer
        with pacer._lock:
            now = time.monotonic()
            pacer._next_read = max(pacer._next_read, now) + pages / self.limits.page_rate
            wait = pacer._next_read - now
        time.sleep(min(wait, self.session.seconds_left()))

    @contextmanager
    def spare_session(self) -> Iterator[Session]:
        assert self._connect is not None
        with self._lock:
            session = self._spare_sessions.pop() if self._spare_sessions else None
        session = session or Session(self._connect(), self.limits, self._deadline)
        try:
            yield session
        finally:
            with self._lock:
                if self._closed or session.connection.closed:
                    session.connection.close()
                else:
                    self._spare_sessions.append(session)

    @contextmanager
    def lane(self, *, own_connection: bool) -> Iterator["Server"]:
        """One connection, to work on other tables than the rest, within the same limits."""
        assert self._connect is not None
        connection = self._connect() if own_connection else self.session.connection
        lane = Server(connection, self._connect, replace(self.limits, jobs=1, progress=None))
        lane._deadline, lane._pacer = self._deadline, self
        lane.session = Session(connection, self.limits, self._deadline)
        try:
            yield lane
        finally:
            if own_connection:
                lane.close()
            else:
                self.session = lane.session

    def reconnect_if_lost(self) -> bool:
        """Whether there is a live connection afterwards; a lent one cannot be replaced."""
        if self.session.connection.closed and self._connect:
            self.session = Session(self._connect(), self.limits, self._deadline)
        return not self.session.connection.closed

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._connect:
                self.session.connection.close()
            for session in self._spare_sessions:
                session.connection.close()


@contextmanager
def connect(source: Source, limits: Limits) -> Iterator[Server]:
    with open_source(source) as (connection, reconnect):
        server = Server(connection, reconnect, limits)
        if server.major_version < OLDEST_MAJOR:
            raise ServerError(
                f"The server is PostgreSQL {server.major_version}, and pgsample needs "
                f"{OLDEST_MAJOR} or later to read single pages; upgrade it or use a newer copy."
            )
        try:
            yield server
        finally:
            server.close()


class _Batch(Generic[Result]):
    """Queries that any free connection takes from, in order."""

    def __init__(
        self,
        server: Server,
        label: str,
        queries: Sequence[Query],
        decode: Callable[[list[Row]], Result],
    ) -> None:
        self.results: dict[int, Result] = {}
        self.failure: BaseException | None = None
        self._server = server
        self._label = label
        self._queries = queries
        self._decode = decode
        self._taken = 0
        self._busy: set[Session] = set()
        self._changed = threading.Condition()

    def work(self, session: Session) -> None:
        try:
            while (index := self._take(session)) is not None:
                self._server.pace(self._queries[index].pages)
                self.results[index] = self._decode(session.fetch(self._queries[index]))
                self.show_progress()
        except BaseException as error:
            self.abandon(error, session)
        finally:
            with self._changed:
                self._busy.discard(session)
                self._changed.notify_all()

    def show_progress(self) -> None:
        if progress := self._server.limits.progress:
            progress(self._label, len(self.results), len(self._queries))

    def _take(self, session: Session) -> int | None:
        with self._changed:
            if self.failure or self._taken == len(self._queries):
                return None
            self._busy.add(session)
            self._taken += 1
            return self._taken - 1

    def abandon(self, error: BaseException, own_session: Session) -> None:
        """Keep the first failure, and stop what the other connections are running."""
        with self._changed:
            self.failure = self.failure or error
            for session in self._busy - {own_session}:
                session.cancel()
            self._changed.notify_all()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.failure or not self._busy)


class Snapshot:
    """One view of the database. Helper connections join it when there is work to share.

    Nothing waits for a helper: where the server or a pooler has no connection to spare, the
    first connection does all the work.
    """

    def __init__(self, server: Server, search_path: str, exported_id: str | None) -> None:
        self.server = server
        self.user_search_path = search_path
        self.jobs = server.jobs
        self._exported_id = exported_id
        self._helpers: list[tuple[threading.Thread, SimpleQueue[_Batch[Any] | None]]] = []

    def fetch(self, query: Query) -> list[Row]:
        self.server.pace(query.pages)
        return self.server.session.fetch(query)

    def fetch_all(
        self, label: str, queries: Sequence[Query], decode: Callable[[list[Row]], Result]
    ) -> list[Result]:
        """Each query's decoded rows, in order. `label` is what a progress display shows."""
        batch = _Batch(self.server, label, queries, decode)
        batch.show_progress()
        try:
            self.invite_helpers(len(queries) - 1)
            for _, inbox in self._helpers:
                inbox.put(batch)
            batch.work(self.server.session)
            batch.wait()
        except KeyboardInterrupt as interrupt:
            batch.abandon(interrupt, self.server.session)
            raise
        if batch.failure:
            raise batch.failure
        return [batch.results.pop(index) for index in range(len(queries))]

    def invite_helpers(self, wanted: int) -> None:
        while len(self._helpers) < min(self.jobs - 1, wanted):
            inbox: SimpleQueue[_Batch[Any] | None] = SimpleQueue()
            thread = threading.Thread(target=self._help, args=(inbox,), daemon=True)
            thread.start()
            self._helpers.append((thread, inbox))

    def dismiss_helpers(self) -> None:
        for _, inbox in self._helpers:
            inbox.put(None)
        for thread, _ in self._helpers:
            thread.join(timeout=1)

    def _help(self, inbox: "SimpleQueue[_Batch[Any] | None]") -> None:
        with suppress(PgsampleError), self.server.spare_session() as session:
            join = f"SET TRANSACTION SNAPSHOT '{self._exported_id}'"
            with session.transaction(
                [_BEGIN, join, *session.safe_settings(), "SAVEPOINT unlocked"]
            ):
                while batch := inbox.get():
                    batch.work(session)
