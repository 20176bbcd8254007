"""Read a table from one database or from several shards."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from pgsample.errors import UnsupportedError, UsageError
from pgsample.option_names import option
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.names import TableName
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.sources import Source
from pgsample.postgres.heap.identity import has_identity
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.shards import ShardedReader, read_union

Sources: TypeAlias = "Source | list[Source] | tuple[Source, ...] | list[str]"
Result = TypeVar("Result")


def read_shards(
    sources: Sources, table: TableName, work: Callable[[Reader], Result], limits: Limits
) -> Result:
    """Do `work` on a table or, given a list of sources, on the union of its shards."""
    # A SQLAlchemy URL is a kind of tuple.
    listed: list[Source] = list(sources) if type(sources) in (list, tuple) else [sources]  # type: ignore[arg-type, list-item]
    if not listed:
        raise UsageError("The list of shards is empty; give at least one source.")
    if len(listed) == 1:
        with connect(listed[0], limits, [table]) as server:
            return read_table(server, table, work)
    return read_union(listed, table, work, limits)


def check_countable(reader: Reader, columns: Sequence[Column], truth: str) -> None:
    """Refuse what cannot be counted across shards, where only hashes tell values apart."""
    if not isinstance(reader, ShardedReader):
        return
    if truth == "exact":
        raise UnsupportedError(
            "An exact count needs all values on one server; for shards use "
            f"{option('truth', 'sketch')}, which is exact up to 40,000 values and within 1% beyond."
        )
    if len({shard.snapshot.server.encoding for shard in reader.shards}) > 1:
        raise UnsupportedError(
            "The shards have different encodings, so equal text would count twice; "
            "count the shards of each encoding apart."
        )
    for column in columns:
        # An expression may use any column.
        reader.check_columns(
            column.members or ([column] if column.number else reader.table.columns)
        )
        if column.type.has_equality and not has_identity(column):
            raise UnsupportedError(
                f"Values of {column.display_name} can be compared only within one server; "
                f"choose other columns with {option('columns')}, or count its text with "
                f"{option('expressions')}."
            )
