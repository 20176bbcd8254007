"""`sample --table`: rows of a table, or of all its shards."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Unpack, get_args

import numpy as np

from pgsample.arguments import as_list, whole_number
from pgsample.diagnosis.session import choose_seed
from pgsample.diagnosis.shards import Sources, read_shards
from pgsample.diagnosis.uniform import uniform_rows
from pgsample.errors import UsageError
from pgsample.postgres.failures import table_changed
from pgsample.postgres.limits import LimitOptions, Limits
from pgsample.postgres.positions import count_rows, locate_through
from pgsample.postgres.reader import Reader
from pgsample.postgres.selection import ColumnNames, choose_columns
from pgsample.postgres.shards import PortableReader, ShardedReader
from pgsample.postgres.slices import RowSlice, pages_at
from pgsample.postgres.sources import TableName
from pgsample.postgres.values import read_text_rows

Method = Literal["uniform", "two-stage"]

MAX_ROWS = 1_000_000


@dataclass(frozen=True)
class TableSample:
    """Rows are in physical order. A value is the text that the server prints, or None for NULL."""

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
    k, seed = whole_number("The sample size", k, 0, MAX_ROWS), choose_seed(seed)
    if method not in get_args(Method):
        raise UsageError(f"method must be uniform or two-stage, not {method!r}.")
    names = as_list(columns)

    def work(reader: Reader) -> TableSample:
        chosen = choose_columns(reader.table, names)
        if not (generated or names):
            chosen = [column for column in chosen if not column.generated]
        if isinstance(reader, ShardedReader):
            reader.check_columns(chosen)
        else:
            reader = PortableReader(reader.snapshot, reader.table)
        slices = choose_rows(reader, k, seed, method)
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


def choose_rows(reader: Reader, k: int, seed: int, method: Method = "uniform") -> list[RowSlice]:
    table = reader.table
    if not k or not table.pages:
        return []
    if method == "two-stage":
        return _two_stage_rows(reader, k, seed)
    # Too high a guess costs another attempt; too low a guess could list every row of the table.
    expected = table.planner_rows or table.pages * table.max_rows_per_page / 2
    return uniform_rows(reader, k, np.random.default_rng(seed), max(expected, table.pages))


def _two_stage_rows(reader: Reader, k: int, seed: int) -> list[RowSlice]:
    """All pages count as one heap: ANALYZE's quotas for members go unfilled on small ones."""
    from pgsample.sampling import generators, two_stage  # loads Numba

    table = reader.table
    sources = generators.sampler_sources(seed, reader.snapshot.server.major_version)
    pages = pages_at(table.heaps, two_stage.choose_blocks(next(sources), k, table.pages))
    counted = count_rows(reader, [part for part in pages if len(part.items)])
    rows = two_stage.choose_rows(next(sources), k, sum(part.rows for part in counted))
    return locate_through(reader, counted, rows)
