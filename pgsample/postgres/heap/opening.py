"""Open a table, on one server or on each shard, and check afterwards that it did not change."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from pgsample.errors import AccessError, PgsampleError, ServerError, UnsupportedError
from pgsample.postgres.catalog.description import (
    changed_heaps,
    check_unchanged,
    describe,
    describer,
    heaps_without_their_rows,
)
from pgsample.postgres.catalog.inventory import CatalogTable
from pgsample.postgres.catalog.tables import Heap
from pgsample.postgres.connection.failures import (
    RecoveryConflictError,
    naming_shard,
    vanished_as_changed,
)
from pgsample.postgres.connection.names import TableName, table_name
from pgsample.postgres.connection.server import Server
from pgsample.postgres.connection.snapshot import Snapshot
from pgsample.postgres.heap.reader import Reader
from pgsample.unexpected import as_failure

Item = TypeVar("Item")
Result = TypeVar("Result")

_ATTEMPTS = 3

logger = logging.getLogger(__name__)


def read_table(
    server: Server, table: TableName, work: Callable[[Reader], Result], target: int | None = None
) -> Result:
    """Do `work` in one read-only snapshot; a standby's cancellation starts it afresh."""
    return read_on_servers([server], table, lambda readers: work(readers[0]), target)


def read_on_servers(
    servers: Sequence[Server],
    table: TableName,
    work: Callable[[list[Reader]], Result],
    target: int | None = None,
) -> Result:
    """Do `work` with a snapshot of each server; any standby's cancellation starts all afresh."""

    def attempt() -> Result:
        with ExitStack() as stack:
            snapshots = _for_each(servers, lambda server: stack.enter_context(server.snapshot()))
            with open_table(snapshots, table, target) as readers:
                return work(readers)

    for _ in range(_ATTEMPTS - 1):
        try:
            return attempt()
        except RecoveryConflictError as error:
            if not all(_for_each(servers, Server.reconnect_if_lost)):
                raise
            logger.info("Reading %s again: %s", table, error)
    return attempt()


def read_together(
    server: Server,
    tables: Sequence[CatalogTable],
    work: Callable[[CatalogTable, Reader], Result],
    target: int | None = None,
) -> dict[CatalogTable, Result]:
    """Do `work` on each table, without its children, in one snapshot and with one look-up of all.

    A table that fails or changes is left out: `read_table` will either read it or tell why not.
    """
    done: dict[CatalogTable, Result] = {}
    heaps: list[Heap] = []
    try:
        with server.snapshot() as snapshot:
            snapshot.expected_tables = {table.oid for table in tables}
            described = describer(snapshot, target)
            for listed in tables:
                try:
                    table = described(listed.oid)
                    if table.display_name == listed.display_name:
                        done[listed] = work(listed, Reader(snapshot, table))
                        heaps += table.heaps
                except (AccessError, UnsupportedError):
                    continue
                except PgsampleError as error:
                    # It may be a lock or a lost connection, which the others would meet as well.
                    logger.info(
                        "Stopped reading tables together at %s: %s", listed.display_name, error
                    )
                    break
                except Exception as error:
                    logger.info("Leaving out %s: %s", listed.display_name, as_failure(error))
            left_out = changed_heaps(snapshot, heaps)
            unchanged = [heap for heap in heaps if heap.oid not in left_out]
            left_out |= heaps_without_their_rows(snapshot, unchanged)
    except Exception as error:
        logger.info("Reading %d tables one at a time: %s", len(tables), as_failure(error))
        return {}
    return {table: result for table, result in done.items() if table.oid not in left_out}


@contextmanager
def open_table(
    snapshots: Sequence[Snapshot], table: TableName, target: int | None = None
) -> Iterator[list[Reader]]:
    """A reader of the table in each snapshot. The block fails if the table changes meanwhile."""

    def opened(snapshot: Snapshot) -> Reader:
        name = table_name(table, snapshot.server.schema_map)
        return Reader(snapshot, describe(snapshot, name, target))

    readers = _for_each(snapshots, opened)

    def check() -> None:
        _for_each(readers, lambda reader: check_unchanged(reader.snapshot, reader.table))

    try:
        with vanished_as_changed():
            yield readers
    except ServerError:
        check()  # a change is the likelier cause, and has the better message
        raise
    check()


def _for_each(shards: Sequence[Item], action: Callable[[Item], Result]) -> list[Result]:
    results = []
    for index, shard in enumerate(shards):
        with naming_shard(index, len(shards)):
            results.append(action(shard))
    return results
