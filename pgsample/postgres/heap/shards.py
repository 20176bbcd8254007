"""The same table on several servers, read as if each were a child of one parent."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from itertools import groupby

from pgsample.errors import UnsupportedError, UsageError
from pgsample.option_names import option
from pgsample.postgres.catalog.tables import Column, Heap, Table
from pgsample.postgres.connection.failures import naming_shard, vanished_as_changed
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.names import TableName
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.session import Query, Row
from pgsample.postgres.connection.snapshot import Snapshot
from pgsample.postgres.connection.sources import Source
from pgsample.postgres.connection.workers import Workers
from pgsample.postgres.heap.opening import read_on_servers
from pgsample.postgres.heap.reader import AnySlice, Cell, Reader, Result
from pgsample.postgres.heap.ring import Ring

MAX_SHARDS = 256
_SHARDS_READ_AT_ONCE = 16
_PORTABLE = {"DateStyle": "ISO", "IntervalStyle": "postgres", "bytea_output": "hex"}
# The same however the database was reached.
_IDENTITY = """
SELECT extract(epoch FROM pg_postmaster_start_time()), current_setting('port'),
       current_database()::text
"""


class PortableReader(Reader):
    """A reader that prints values in forms that any server reads back, whatever its settings."""

    def __init__(self, snapshot: Snapshot, table: Table, time_zone: str | None = None) -> None:
        super().__init__(snapshot, table)
        self.settings = _PORTABLE | ({"TimeZone": time_zone} if time_zone else {})


class ShardedReader(Reader):
    """A reader of all shards. Only `fetch_parts` reaches each: no statement can span them."""

    def __init__(self, shards: Sequence[Reader]) -> None:
        heaps = tuple(heap for shard in shards for heap in shard.table.heaps)
        # As for a plain parent, no constraint holds for the whole.
        whole = replace(shards[0].table, kind="r", inherited=True, heaps=heaps)
        # Nor does one shard's length or precision of a column.
        whole = replace(whole, columns=tuple(replace(c, modifier=-1) for c in whole.columns))
        block_size = max(shard.table.block_size for shard in shards)
        super().__init__(shards[0].snapshot, replace(whole, block_size=block_size))
        self.shards = shards
        self._owners = {heap: at for at, shard in enumerate(shards) for heap in shard.table.heaps}

    @property
    def pages_read(self) -> int:
        return sum(shard.pages_read for shard in self.shards)

    def ring_of(self, heap: Heap) -> Ring:
        return self.shards[self._owners[heap]].ring_of(heap)

    @contextmanager
    def reader_of(self, heap: Heap) -> Iterator[Reader]:
        with naming_shard(self._owners[heap], len(self.shards)), vanished_as_changed():
            yield self.shards[self._owners[heap]]

    def check_columns(self, columns: Sequence[Column]) -> None:
        for number, shard in enumerate(self.shards[1:], 2):
            theirs = {column.name: _definition(column) for column in shard.table.columns}
            for column in columns:
                if theirs.get(column.name) != _definition(column):
                    raise UnsupportedError(
                        f"Shard {number} has no column {column.display_name} of shard 1's type and "
                        f"collation; name columns that all shards share with {option('columns')}."
                    )

    def fetch_parts(
        self,
        label: str,
        slices: Sequence[AnySlice],
        select: Callable[[AnySlice, Query], str],
        decode: Callable[[Row], Result],
        cells: Sequence[Cell] = (),
    ) -> list[tuple[AnySlice, Result]]:
        def fetch(_: None, run: tuple[int, list[AnySlice]]) -> list[tuple[AnySlice, Result]]:
            own = run[1]
            with self.reader_of(own[0].heap) as shard:
                return shard.fetch_parts(label, own, select, decode, cells)

        runs = [(at, list(own)) for at, own in groupby(slices, lambda s: self._owners[s.heap])]
        # The connections belong to the shards, so a worker has none of its own.
        with closing(Workers(None, nullcontext)) as workers:
            found = workers.map(
                runs,
                fetch,
                # A shard that comes twice must not be asked twice at once.
                jobs=_SHARDS_READ_AT_ONCE if len(dict(runs)) == len(runs) else 1,
                sessions=lambda _, run: self.shards[run[0]].snapshot.sessions,
            )
        return [pair for pairs in found for pair in pairs]


def read_union(
    sources: Sequence[Source], table: TableName, work: Callable[[Reader], Result], limits: Limits
) -> Result:
    """Do `work` on the union of the table's shards, each in a snapshot that is held to the end."""
    if len(sources) > MAX_SHARDS:
        raise UsageError(f"At most {MAX_SHARDS} shards can be read together, not {len(sources)}.")
    servers, identities = [], []
    with ExitStack() as stack:
        for index, source in enumerate(sources):
            with naming_shard(index, len(sources)):
                servers.append(stack.enter_context(connect(source, limits, [table])))
                identities.append(servers[-1].fetch(Query(_IDENTITY)))
                if (first := identities.index(identities[-1])) < index:
                    raise UsageError(f"It is the database of shard {first + 1}; name each once.")
        zone = servers[0].session.connection.info.parameter_status("TimeZone")

        def on_union(readers: list[Reader]) -> Result:
            return work(ShardedReader([PortableReader(r.snapshot, r.table, zone) for r in readers]))

        return read_on_servers(servers, table, on_union)


def _definition(column: Column) -> tuple[str, str | None]:
    return column.type.sql, None if column.deterministic else column.collation
