"""A command's connections to one database."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache
from itertools import accumulate
from typing import Any, TypeVar

import psycopg

from pgsample import defaults
from pgsample.errors import ServerError
from pgsample.passwords import refuse_connection_string
from pgsample.postgres import NEWEST_MAJOR, OLDEST_MAJOR
from pgsample.postgres.connection.limits import Limits, SharedLimits
from pgsample.postgres.connection.names import SchemaMap, TableName, check_translatable
from pgsample.postgres.connection.session import Query, Session, packaged_query
from pgsample.postgres.connection.snapshot import BEGIN_SNAPSHOT, Snapshot
from pgsample.postgres.connection.sources import Connect, PlainSource, Source, open_source
from pgsample.postgres.connection.workers import Workers

Task = TypeVar("Task")
Result = TypeVar("Result")

_FEWEST_TASKS_A_CONNECTION = 4

logger = logging.getLogger(__name__)


class Server:
    """A database's first session, and the helper sessions that it opens on demand.

    With `is_worker` it is one of several in `share_out`: it opens none, and shows no progress.
    """

    def __init__(
        self, session: Session, connect: Connect | None, *, is_worker: bool = False
    ) -> None:
        self.session = session
        self.limits = session.shared.limits
        self.major_version = session.connection.info.server_version // 10_000
        self.encoding = session.connection.info.parameter_status("server_encoding")
        self.jobs = self.limits.jobs if connect and not is_worker else 1
        self.may_open_helper = self.jobs > 1
        self.type_rows: dict[int, Any] = {}  # a command's tables share most of their types
        self.types: dict[int, Any] = {}  # assembled from those rows
        self.schema_map: SchemaMap = {}
        self._connect = connect
        self._is_worker = is_worker
        self._idle_helpers: list[Session] = []
        self._closed = False
        self._lock = threading.Lock()

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        opening = [BEGIN_SNAPSHOT, "SHOW search_path", *self.session.safe_settings()]
        if self.jobs > 1:
            opening.append("SELECT pg_export_snapshot()")
        snapshot = None
        try:
            with self.session.transaction([*opening, "SAVEPOINT unlocked"]) as rows:
                snapshot = Snapshot(self, rows[0][0], rows[1][0] if self.jobs > 1 else "")
                yield snapshot
        finally:
            # Only now: behind a full pooler, a helper waits for this very transaction to end.
            if snapshot:
                snapshot.close()

    def fetch(self, query: Query) -> list[Any]:
        """Run one query in a read-only transaction of its own."""
        with self.session.transaction([BEGIN_SNAPSHOT, *self.session.safe_settings()]):
            return self.session.execute(query)

    def show_progress(self, label: str, done: int, steps: int) -> None:
        if not self._is_worker:
            self.session.shared.show_progress(label, done, steps)

    def check_in(self, label: str, done: int, steps: int) -> None:
        """Show the progress of long work in the client, and stop it at the time limit."""
        self.session.seconds_left()
        self.show_progress(label, done, steps)

    def make_way_if_busy(self) -> None:
        """Use one connection beside other work, as ANALYZE does, unless more were asked for."""
        others = packaged_query("connection/others_working")
        if 1 < self.jobs <= defaults.JOBS and self.fetch(others)[0].working:
            logger.info("Using one connection, as other clients are at work.")
            self.jobs = 1

    def reconnect_if_lost(self) -> bool:
        """Replace a lost connection, unless it is lent. Returns whether there is a live one."""
        if self.session.connection.closed and self._connect:
            logger.info("Replacing a lost connection.")
            self.session.use(self._connect())
        return not self.session.connection.closed

    @contextmanager
    def helper_session(self) -> Iterator[Session]:
        """A further session, which is kept afterwards for the next helper."""
        assert self._connect is not None
        with self._lock:
            session = self._idle_helpers.pop() if self._idle_helpers else None
        session = session or Session(self._connect(), self.session.shared)
        try:
            yield session
        finally:
            with self._lock:
                if self._closed or session.connection.closed:
                    session.connection.close()
                else:
                    self._idle_helpers.append(session)

    def worker(self, session: Session) -> "Server":
        """This database, through `session` alone."""
        return Server(session, self._connect, is_worker=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._connect:
                self.session.connection.close()
            for session in self._idle_helpers:
                session.connection.close()


@contextmanager
def connect(source: Source, limits: Limits, tables: Sequence[TableName] = ()) -> Iterator[Server]:
    """`tables` are as the caller named them: a SQLAlchemy source has a say in where they are."""
    for table in tables:
        if isinstance(table, str):
            refuse_connection_string(table, "A table's or schema's name")
    with (
        _unwrapped(source, tables) as (plain, schema_map),
        open_source(plain) as (connection, reconnect),
    ):
        for table in tables:
            check_translatable(table, schema_map)
        server = Server(Session(connection, SharedLimits(limits)), reconnect)
        server.schema_map = schema_map
        if server.major_version < OLDEST_MAJOR:
            raise ServerError(
                f"The server is PostgreSQL {server.major_version}, and pgsample needs "
                f"{OLDEST_MAJOR} or later to read single pages; upgrade it or use a newer copy."
            )
        if server.major_version > NEWEST_MAJOR:
            _warn_once_of_version(server.major_version)
        with closing(server):
            yield server


def _unwrapped(
    source: Source, tables: Sequence[TableName]
) -> AbstractContextManager[tuple[PlainSource, SchemaMap]]:
    if source is None or isinstance(source, str | psycopg.Connection):
        return nullcontext((source, {}))
    # Only now, as SQLAlchemy is slow to import.
    from pgsample.postgres.connection.sqlalchemy_sources import unwrapped

    return unwrapped(source, tables)


@cache
def _warn_once_of_version(major: int) -> None:
    logger.warning(
        "pgsample knows PostgreSQL up to %d, and this server is %d. Its ANALYZE and its planner "
        "may differ from what is modelled; look for a newer pgsample.",
        NEWEST_MAJOR,
        major,
    )


def share_out(
    server: Server,
    label: str,
    tasks: Sequence[Task],
    work: Callable[[Server, Task], Result],
    steps_in: Callable[[Task], int] = lambda task: 1,
) -> list[Result]:
    """Each task's result, in order. Many tasks get a connection each; few get all in turn."""
    steps = [0, *accumulate(map(steps_in, tasks))]

    @contextmanager
    def open_helper() -> Iterator[Server]:
        with server.helper_session() as session:
            worker = server.worker(session)
            # A full pooler accepts the connection, and makes its first statement wait.
            worker.fetch(Query("SELECT"))
            yield worker

    jobs = min(server.jobs, len(tasks) // _FEWEST_TASKS_A_CONNECTION)
    own = server.worker(server.session) if jobs > 1 else server
    with closing(Workers(own, open_helper)) as workers:
        return workers.map(
            tasks,
            work,
            jobs=jobs,
            sessions=lambda worker, _: [worker.session],
            progress=lambda done, _: server.show_progress(label, steps[done], steps[-1]),
        )
