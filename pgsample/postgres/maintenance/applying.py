"""Run a fix in one transaction, and read back what it stored."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pgsample.errors import IncompleteError, PgsampleError, UnsupportedError
from pgsample.option_names import option
from pgsample.postgres.catalog.groups import groups_in, groups_query
from pgsample.postgres.catalog.locks import (
    locks_taken,
    within_lock_budget,
)
from pgsample.postgres.catalog.stored import by_name, stored_query
from pgsample.postgres.catalog.tables import Heap, Table
from pgsample.postgres.connection.server import Server
from pgsample.postgres.connection.session import Query
from pgsample.postgres.maintenance.changes import ColumnChange
from pgsample.postgres.maintenance.trial_analyze import check_may_analyze

_ROWS = (
    "SELECT reltuples::pg_catalog.float8 FROM pg_catalog.pg_class WHERE oid = $1::pg_catalog.oid"
)


@dataclass(frozen=True)
class StoredCount:
    """The n_distinct that ANALYZE stored, and the row count that a negative one refers to."""

    n_distinct: float | None
    rows: float | None  # None for a plain parent, whose own count leaves its children out


def fits_one_transaction(tables: Collection[Table]) -> bool:
    return not tables or within_lock_budget(next(iter(tables)), _heaps(tables))


def check_may_change(server: Server, tables: Collection[Table]) -> None:
    if not fits_one_transaction(tables):
        raise UnsupportedError(
            f"One transaction could hold {locks_taken(_heaps(tables)):,} locks, over a quarter of "
            f"the server's lock table; leave out {option('apply')} and {option('trial')} for a "
            "script that commits as it goes, or fix one table or partition at a time."
        )
    for table in tables:
        check_may_analyze(server, table)


def _heaps(tables: Collection[Table]) -> list[Heap]:
    return [heap for table in tables for heap in table.heaps]


@contextmanager
def changed(server: Server, statements: Sequence[str], *, commit: bool) -> Iterator[None]:
    """A transaction that has run `statements`. It is kept only if `commit` and nothing fails."""
    session = server.session
    with session.transaction(["BEGIN READ WRITE", *session.safe_settings(own=False)]):
        try:
            for done, statement in enumerate(statements):
                server.check_in("Changing statistics", done, len(statements))
                session.execute(Query(statement))
            yield
        except PgsampleError as error:
            raise type(error)(f"{error} The fix was not applied.") from None
        if commit:
            try:
                session.script(["COMMIT"])
            except PgsampleError:
                raise IncompleteError(
                    "The commit was not confirmed, so either all of the fix is in place or none "
                    "of it; run pgsample fix again to see which."
                ) from None


def read_back(server: Server, change: ColumnChange) -> StoredCount:
    fetch = server.session.execute
    table, column = change.table, change.column
    if column.members:
        groups = groups_in(fetch(groups_query(table)), table.columns)
        figures = (group.stored for group in groups if group.column.members == column.members)
        return StoredCount(next(figures, None), None)
    found = by_name(fetch(stored_query(server, table, with_values=False))).get(column.name)
    [(rows,)] = fetch(Query(_ROWS, [table.oid]))
    plain_parent = table.inherited and not table.partitioned
    return StoredCount(found.n_distinct if found else None, None if plain_parent else rows)
