"""A read-only view of a database, which several connections can share."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from pgsample.postgres.connection.session import Query, Row, Session
from pgsample.postgres.connection.workers import Workers
from pgsample.postgres.quoting import literal

if TYPE_CHECKING:
    from pgsample.postgres.connection.server import Server

Task = TypeVar("Task")
Result = TypeVar("Result")

BEGIN_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


class Snapshot:
    """One view of the database. Helper connections join it when there is work to share."""

    def __init__(self, server: "Server", search_path: str, exported_id: str) -> None:
        self.server = server
        self.user_search_path = search_path
        self.jobs = server.jobs
        self.sessions = [server.session]  # and those of the helpers, as they join
        # The tables that are to be read in it, if they are many, and what the catalog has on them.
        self.expected_tables: Collection[int] = ()
        self.catalog_rows: dict[tuple[str, str], dict[int, list[Any]]] = {}
        self._exported_id = exported_id
        self._workers = Workers(server.session, self._join)

    def fetch(self, query: Query) -> list[Any]:
        return self.server.session.fetch(query)

    def fetch_all(
        self, label: str, queries: Sequence[Query], decode: Callable[[list[Row]], Result]
    ) -> list[Result]:
        """Each query's decoded rows, in order. `label` is what a progress display shows."""
        return self.share_out(label, queries, lambda session, query: decode(session.fetch(query)))

    def share_out(
        self, label: str, tasks: Sequence[Task], work: Callable[[Session, Task], Result]
    ) -> list[Result]:
        """Each task's result, in order, from whichever of the snapshot's sessions is free."""
        return self._workers.map(
            tasks,
            work,
            jobs=self.jobs,
            sessions=lambda session, _: [session],
            progress=partial(self.server.show_progress, label),
        )

    def close(self) -> None:
        self._workers.close()

    @contextmanager
    def _join(self) -> Iterator[Session]:
        opening = [BEGIN_SNAPSHOT, f"SET TRANSACTION SNAPSHOT {literal(self._exported_id)}"]
        with (
            self.server.helper_session() as session,
            session.transaction([*opening, *session.safe_settings(), "SAVEPOINT unlocked"]),
        ):
            self.sessions.append(session)
            yield session
