"""Run a fix in one transaction, and read back what it stored."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgsample.arrays import Integers
from pgsample.errors import (
    AccessError,
    IncompleteError,
    PgsampleError,
    ServerError,
)
from pgsample.postgres.catalog.coverage import StoredFigures, objects_query, stored_figures
from pgsample.postgres.catalog.groups import groups_in, groups_query
from pgsample.postgres.catalog.stored import PgStats, by_name, stored_query
from pgsample.postgres.catalog.tables import Column, Table
from pgsample.postgres.connection.server import Server
from pgsample.postgres.connection.session import Query
from pgsample.postgres.heap.listed import listed_identities, listed_query
from pgsample.postgres.maintenance.lock_waits import with_short_waits

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadBack:
    """What ANALYZE stored for one set of statistics, by the name of each column or group."""

    rows: float | None  # None for a plain parent, whose own count leaves its children out
    n_distinct: dict[str, float | None]
    stats: dict[str, PgStats]
    listed: dict[Column, Integers]  # the identities of the most common values
    groups: dict[Column, StoredFigures]


@contextmanager
def changed(
    server: Server,
    statements: Sequence[str],
    *,
    commit: bool,
    check: Callable[[], None] | None = None,
) -> Iterator[None]:
    """A transaction that has run `statements`. It is kept only if `commit` and nothing fails.

    `check` is called before each statement.
    """
    session = server.session

    def run() -> None:
        for done, statement in enumerate(statements):
            server.check_in("Changing statistics", done, len(statements))
            if check:
                check()
            session.execute(Query(statement))

    with session.transaction(["BEGIN READ WRITE", *session.safe_settings(own=False)]):
        try:
            with_short_waits(session, run)
            session.script(["SAVEPOINT unlocked"])
            yield
        except PgsampleError as error:
            error.args = (f"{error} The fix was not applied.",)
            raise
        if commit:
            try:
                session.script(["COMMIT"])
            except PgsampleError:
                raise IncompleteError(
                    "The commit was not confirmed, so either all of the fix is in place or none "
                    "of it; run pgsample fix again to see which."
                ) from None


def read_back(
    server: Server, table: Table, with_lists: Sequence[Column], groups: Sequence[Column] = ()
) -> ReadBack:
    """Read inside `changed`, where the search path is the user's and must not stand in for ours."""

    def fetch(query: Query) -> list[Any]:
        query.settings |= {"search_path": "pg_catalog, pg_temp"}
        return server.session.fetch(query)

    stats = by_name(fetch(stored_query(server, table, with_values=False)))
    n_distinct: dict[str, float | None] = {name: row.n_distinct for name, row in stats.items()}
    if table.has_extended_statistics:
        kept = groups_in(fetch(groups_query(table)), table.columns)
        n_distinct |= {group.column.name: group.stored for group in kept}
    objects = fetch(objects_query(table)) if groups else []
    figures = {group: stored_figures(objects, group) for group in groups}
    asked = [c for c in with_lists if c.name in stats and stats[c.name].most_common_freqs]
    try:
        listed = (
            listed_identities(fetch(listed_query(server, table, asked)), asked) if asked else {}
        )
    except (AccessError, ServerError) as error:
        logger.info("The new lists do not read back (SQLSTATE %s).", error.sqlstate)
        listed = {}
    listed |= {c: np.zeros(0, np.int64) for c in with_lists if c not in asked}
    [(rows,)] = fetch(
        Query("SELECT reltuples::float8 FROM pg_class WHERE oid = $1::oid", [table.oid])
    )
    plain_parent = table.inherited and not table.partitioned
    return ReadBack(None if plain_parent else rows, n_distinct, stats, listed, figures)
