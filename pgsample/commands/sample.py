"""`sample --table`: rows of a table, or of all its shards."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack, get_args

from pgsample.arguments import choose_seed, whole_number
from pgsample.diagnosis.distinct.shards import Sources, read_shards
from pgsample.diagnosis.samples.table_rows import MAX_ROWS, Method, sample_rows_of
from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.postgres.catalog.selection import ColumnNames, choose_columns
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.names import TableName, column_names
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.shards import PortableReader, ShardedReader
from pgsample.postgres.heap.values import TextRows, read_text_parts


@dataclass(frozen=True)
class TableSample:
    """Rows sampled from a table, or from all its shards.

    Attributes
    ----------
    table : the name, with its schema
    seed : the seed that repeats the run
    method : "uniform" or "two-stage"
    pages : the table's size in pages
    pages_read : the pages that the run read
    columns : the names of the columns
    rows : in physical order; each value is the text that the server prints, or None for NULL
    """

    command: ClassVar[str] = "sample"

    table: str
    seed: int
    method: str
    pages: int
    pages_read: int
    columns: tuple[str, ...]
    rows: tuple[tuple[str | None, ...], ...]


@dataclass(frozen=True)
class SamplePart:
    """A sample that holds only some consecutive rows of `all_rows`."""

    command: ClassVar[str] = "sample"

    sample: TableSample
    rows_before: int
    all_rows: int

    @property
    def is_first(self) -> bool:
        return not self.rows_before

    @property
    def is_last(self) -> bool:
        return self.rows_before + len(self.sample.rows) >= self.all_rows


def sample_table(
    source: Sources,
    table: TableName,
    k: int,
    *,
    columns: ColumnNames = None,
    method: Method = "uniform",
    generated: bool = True,
    seed: int | None = None,
    **limits: Unpack[LimitOptions],
) -> TableSample:
    """k rows of a table or, given a list of sources, of all its shards together.

    "uniform" makes every subset of the rows equally likely. "two-stage" is ANALYZE's method: k
    pages, then k of their rows. It reads fewer pages, but favours rows that share a page.
    `generated=False` leaves out generated columns, which COPY refuses, unless they are named.
    """
    return sample_in_parts(
        source, table, k, None, columns, method, generated, seed, Limits(**limits)
    ).sample


def sample_in_parts(
    source: Sources,
    table: TableName,
    k: int,
    receive: Callable[[SamplePart], None] | None,
    columns: ColumnNames,
    method: Method,
    generated: bool,
    seed: int | None,
    limits: Limits,
) -> SamplePart:
    """`sample_table`, but all parts of a large sample except the last go to `receive`, if given.

    They go only after the snapshot has ended, so a slow receiver holds nothing on the server.
    """
    k, seed = whole_number(option("k", flag="-n"), k, 0, MAX_ROWS), choose_seed(seed)
    if method not in get_args(Method):
        raise UsageError(f"{option('method')} must be uniform or two-stage, not {method!r}.")
    names = column_names(table, columns)

    def work(reader: Reader) -> tuple[TableSample, int, Iterable[TextRows]]:
        files.close()  # that of an attempt which a standby cancelled
        chosen = choose_columns(reader.table, names)
        if not (generated or names):
            chosen = [column for column in chosen if not column.generated]
        if isinstance(reader, ShardedReader):
            reader.check_columns(chosen)
        else:
            reader = PortableReader(reader.snapshot, reader.table)
        slices = sample_rows_of(reader, k, seed, method)
        all_rows = sum(len(part.items) for part in slices) if chosen else 0
        parts = read_text_parts(reader, slices, chosen, files, in_one=receive is None)
        heading = TableSample(
            table=reader.table.display_name,
            seed=seed,
            method=method,
            pages=reader.table.pages,
            pages_read=reader.pages_read,
            columns=tuple(column.name for column in chosen),
            rows=(),
        )
        return heading, all_rows, parts

    with ExitStack() as files:
        heading, all_rows, parts = read_shards(source, table, work, limits)
        before = 0
        for rows in parts:
            part = SamplePart(replace(heading, rows=tuple(rows)), before, all_rows)
            before += len(rows)
            if receive and not part.is_last:
                receive(part)
    return part
