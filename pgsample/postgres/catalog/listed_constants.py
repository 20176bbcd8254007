"""Which of a statement's constants have a frequency of their own in the statistics."""

from collections.abc import Collection

from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.connection.session import packaged_query
from pgsample.postgres.connection.snapshot import Snapshot


def listed_constants(
    snapshot: Snapshot, table: Table, asked: Collection[tuple[str, str]]
) -> set[tuple[str, str]]:
    """The pairs of column and constant that are listed. Another spelling of a value is missed."""
    if not asked or table.inherited:
        return set()
    names, constants = map(list, zip(*asked, strict=True))
    query = packaged_query("catalog/listed_constants", table.schema, table.name, names, constants)
    return set(map(tuple, snapshot.fetch(query)))
