"""What every command on a table does before and after its own work."""

from collections.abc import Callable
from typing import TypeVar

from pgsample.errors import ServerError
from pgsample.postgres.catalog.description import check_unchanged, describe
from pgsample.postgres.connection.failures import RecoveryConflictError, table_changed
from pgsample.postgres.connection.snapshot import Server
from pgsample.postgres.connection.sources import TableName, table_name
from pgsample.postgres.heap.reader import Reader

Result = TypeVar("Result")

_ATTEMPTS = 3
# undefined_table, undefined_column, invalid_schema_name
_VANISHED_STATES = ("42P01", "42703", "3F000")


def read_table(
    server: Server, table: TableName, work: Callable[[Reader], Result], target: int | None = None
) -> Result:
    """Do `work` in one read-only snapshot; a standby's cancellation starts it afresh."""
    name = table_name(table)
    for _ in range(_ATTEMPTS - 1):
        try:
            return _attempt(server, name, work, target)
        except RecoveryConflictError:
            if not server.reconnect_if_lost():
                raise
    return _attempt(server, name, work, target)


def _attempt(
    server: Server, name: str, work: Callable[[Reader], Result], target: int | None
) -> Result:
    with server.snapshot() as snapshot:
        table = describe(snapshot, name, target)
        try:
            result = work(Reader(snapshot, table))
        except ServerError as error:
            if error.sqlstate in _VANISHED_STATES:
                raise table_changed() from None
            check_unchanged(snapshot, table)
            raise
        check_unchanged(snapshot, table)
        return result
