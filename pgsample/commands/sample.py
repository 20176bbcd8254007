"""`sample --table`: rows of a table, or of all its shards."""

from dataclasses import dataclass
from typing import ClassVar, Unpack, get_args

from pgsample.arguments import as_list, choose_seed, whole_number
from pgsample.diagnosis.distinct.shards import Sources, read_shards
from pgsample.diagnosis.samples.table_rows import MAX_ROWS, Method, sample_rows_of
from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.postgres.catalog.selection import ColumnNames, choose_columns
from pgsample.postgres.connection.failures import table_changed
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.sources import TableName
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.shards import PortableReader, ShardedReader
from pgsample.postgres.heap.values import read_text_rows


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
    k, seed = whole_number(option("k", flag="-n"), k, 0, MAX_ROWS), choose_seed(seed)
    if method not in get_args(Method):
        raise UsageError(f"{option('method')} must be uniform or two-stage, not {method!r}.")
    names = as_list(columns)

    def work(reader: Reader) -> TableSample:
        chosen = choose_columns(reader.table, names)
        if not (generated or names):
            chosen = [column for column in chosen if not column.generated]
        if isinstance(reader, ShardedReader):
            reader.check_columns(chosen)
        else:
            reader = PortableReader(reader.snapshot, reader.table)
        slices = sample_rows_of(reader, k, seed, method)
        rows = read_text_rows(reader, slices, chosen)
        if chosen and len(rows) != sum(len(part.items) for part in slices):
            raise table_changed()
        return TableSample(
            table=reader.table.display_name,
            seed=seed,
            method=method,
            pages=reader.table.pages,
            pages_read=reader.pages_read,
            columns=tuple(column.name for column in chosen),
            rows=tuple(rows),
        )

    return read_shards(source, table, work, Limits(**limits))
