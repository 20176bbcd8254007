"""How many locks pgsample may hold in the lock table that all of a server's sessions share."""

from collections.abc import Iterable

from pgsample.postgres.catalog.tables import Heap, Table

_MOST_LOCKS_A_BATCH = 200


def lock_budget(table: Table) -> int:
    """A quarter of the lock table of the server that holds `table`."""
    return table.lock_slots // 4


def locks_taken(heaps: Iterable[Heap]) -> int:
    """The locks that one transaction holds once it has read all of the heaps."""
    return sum({heap.oid: heap.locks for heap in heaps}.values())


def within_lock_budget(table: Table, heaps: Iterable[Heap], connections: int = 1) -> bool:
    """Whether that many connections may each lock all of the heaps at once."""
    return locks_taken(heaps) * connections <= lock_budget(table)


def locks_per_batch(table: Table, connections: int) -> int:
    """The most that a statement takes where the heaps can be read a few at a time."""
    return min(_MOST_LOCKS_A_BATCH, lock_budget(table) // connections)
