"""`distinct`: just the distinct counts, as fast as possible."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Unpack

from pgsample import defaults
from pgsample.arguments import as_list
from pgsample.diagnosis.distinct.real_counts import real_counts
from pgsample.diagnosis.distinct.shards import Sources, check_countable, read_shards
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.distinct.counts import DistinctCount
from pgsample.postgres.catalog.selection import ColumnNames, choose_countables
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.names import TableName, column_names, group_names
from pgsample.postgres.heap.reader import Reader


@dataclass(frozen=True)
class ColumnCount:
    """The count of one column, group or expression.

    Attributes
    ----------
    name : the column's name, a group as "(city, zip)", or the expression as given
    distinct : its count; None for a type with no equality
    """

    name: str
    distinct: DistinctCount | None


@dataclass(frozen=True)
class DistinctCounts:
    """The result of `distinct`.

    Attributes
    ----------
    table : its name, as SQL would write it
    seed : repeats the run
    pages : the table's size
    pages_read : how many of them were read
    columns : the columns, then the groups, then the expressions
    """

    command: ClassVar[str] = "distinct"

    table: str
    seed: int
    pages: int
    pages_read: int
    columns: tuple[ColumnCount, ...]


def distinct(
    source: Sources,
    table: TableName,
    *,
    columns: ColumnNames = None,
    groups: Iterable[ColumnNames] | None = (),
    expressions: Iterable[str] | str = (),
    truth: defaults.Truth = defaults.TRUTH,
    pages: int = defaults.PAGES,
    seed: int | None = None,
    **limits: Unpack[LimitOptions],
) -> DistinctCounts:
    """Count the values of columns, of groups of columns and of SQL expressions.

    Each is what count(DISTINCT ...) would give, so NULL is no value except inside a group. An
    estimate reads at most `pages` pages; "sketch" and "exact" read them all. Nothing is written.
    A list of sources names shards, and a value on several of them counts once.
    """
    settings = Settings.validated(seed, truth, pages)
    columns, groups = column_names(table, columns), group_names(table, groups)
    expressions = as_list(expressions)

    def work(reader: Reader) -> DistinctCounts:
        chosen = choose_countables(reader.snapshot, reader.table, columns, groups, expressions)
        check_countable(reader, chosen, truth)
        counts = real_counts(reader, chosen, settings)
        return DistinctCounts(
            table=reader.table.display_name,
            seed=settings.seed,
            pages=reader.table.pages,
            pages_read=reader.pages_read,
            columns=tuple(ColumnCount(column.name, counts.get(column)) for column in chosen),
        )

    return read_shards(source, table, work, Limits(**limits))
