"""The same table on several servers, read as if each were a child of one parent."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import groupby

from pgsample.errors import PgsampleError, UnsupportedError, UsageError
from pgsample.postgres.catalog.description import check_unchanged, describe
from pgsample.postgres.catalog.tables import Column, Table
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.session import Query, Row
from pgsample.postgres.connection.snapshot import Snapshot, connect
from pgsample.postgres.connection.sources import Source
from pgsample.postgres.heap.reader import AnySlice, Cell, Reader, Result

MAX_SHARDS = 256
_SHARDS_READ_AT_ONCE = 16
_PORTABLE = {"DateStyle": "ISO", "IntervalStyle": "postgres", "bytea_output": "hex"}
_IDENTITY = """
SELECT pg_postmaster_start_time()::text, current_setting('port'), current_database()::text
"""


class PortableReader(Reader):
    """Prints values in the forms that any server reads back, whatever its own settings."""

    def __init__(self, snapshot: Snapshot, table: Table, time_zone: str | None = None) -> None:
        super().__init__(snapshot, table)
        self._settings = _PORTABLE | ({"TimeZone": time_zone} if time_zone else {})

    def fetch_parts(
        self,
        label: str,
        slices: Sequence[AnySlice],
        select: Callable[[AnySlice, Query], str],
        decode: Callable[[Row], Result],
        cells: Sequence[Cell] = (),
    ) -> list[tuple[AnySlice, Result]]:
        def with_settings(part: AnySlice, query: Query) -> str:
            query.settings |= self._settings
            return select(part, query)

        return super().fetch_parts(label, slices, with_settings, decode, cells)


class ShardedReader(Reader):
    """Only what goes through `fetch_parts` reaches every shard: no statement can span them."""

    def __init__(self, shards: Sequence[Reader]) -> None:
        heaps = tuple(heap for shard in shards for heap in shard.table.heaps)
        # As for a plain parent, no constraint holds for the whole.
        whole = replace(shards[0].table, kind="r", inherited=True, heaps=heaps)
        block_size = max(shard.table.block_size for shard in shards)
        super().__init__(shards[0].snapshot, replace(whole, block_size=block_size))
        self.shards = shards
        self._owners = {heap: at for at, shard in enumerate(shards) for heap in shard.table.heaps}

    @property
    def pages_read(self) -> int:
        return sum(shard.pages_read for shard in self.shards)

    def check_columns(self, columns: Sequence[Column]) -> None:
        for number, shard in enumerate(self.shards[1:], 2):
            theirs = {column.name: _definition(column) for column in shard.table.columns}
            for column in columns:
                if theirs.get(column.name) != _definition(column):
                    raise UnsupportedError(
                        f"Shard {number} has no column {column.display_name} of shard 1's type and "
                        "collation; name columns that all shards share with -c."
                    )

    def fetch_parts(
        self,
        label: str,
        slices: Sequence[AnySlice],
        select: Callable[[AnySlice, Query], str],
        decode: Callable[[Row], Result],
        cells: Sequence[Cell] = (),
    ) -> list[tuple[AnySlice, Result]]:
        def fetch(index: int, own: list[AnySlice]) -> list[tuple[AnySlice, Result]]:
            with _naming_shard(index):
                return self.shards[index].fetch_parts(label, own, select, decode, cells)

        runs = [(at, list(own)) for at, own in groupby(slices, lambda s: self._owners[s.heap])]
        # A shard that comes twice must not be asked twice at once.
        workers = _SHARDS_READ_AT_ONCE if len(dict(runs)) == len(runs) else 1
        with ThreadPoolExecutor(workers) as pool:
            futures = [pool.submit(fetch, *run) for run in runs]
            try:
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                while any(future.running() for future in futures):
                    self._cancel_queries()
                    wait([future for future in futures if future.running()], timeout=0.05)
        return [pair for future in futures for pair in future.result()]

    def _cancel_queries(self) -> None:
        for shard in self.shards:
            shard.snapshot.server.session.cancel()


@contextmanager
def open_shards(sources: Sequence[Source], name: str, limits: Limits) -> Iterator[ShardedReader]:
    """A read-only snapshot of each shard, all held until the end."""
    if len(sources) > MAX_SHARDS:
        raise UsageError(f"At most {MAX_SHARDS} shards can be read together, not {len(sources)}.")
    shards: list[Reader] = []
    identities: list[Row] = []
    time_zone = None
    with ExitStack() as stack:
        for index, source in enumerate(sources):
            with _naming_shard(index):
                server = stack.enter_context(connect(source, limits))
                snapshot = stack.enter_context(server.snapshot())
                identities.append(_identity(snapshot))
                if (first := identities.index(identities[-1])) < index:
                    raise UsageError(f"It is the database of shard {first + 1}; name each once.")
                time_zone = time_zone or server.session.connection.info.parameter_status("TimeZone")
                shards.append(PortableReader(snapshot, describe(snapshot, name), time_zone))
        yield ShardedReader(shards)
        for index, shard in enumerate(shards):
            with _naming_shard(index):
                check_unchanged(shard.snapshot, shard.table)


def _identity(snapshot: Snapshot) -> Row:
    """The same however the database was reached."""
    return snapshot.fetch(Query(_IDENTITY, settings=_PORTABLE | {"TimeZone": "UTC"}))[0]


def _definition(column: Column) -> tuple[str, str | None]:
    return column.type.sql, None if column.deterministic else column.collation


@contextmanager
def _naming_shard(index: int) -> Iterator[None]:
    """By its number: its address may hold a password."""
    try:
        yield
    except PgsampleError as error:
        error.args = (f"Shard {index + 1}: {error}",)
        raise
