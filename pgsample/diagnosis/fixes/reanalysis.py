"""What a fix's ANALYZE reaches beyond the columns that it corrects, and how to keep that right."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pgsample.defaults import Form
from pgsample.diagnosis.columns.column_model import ModelledColumn, fault_in
from pgsample.diagnosis.columns.judged_columns import JudgedColumn, choose_judged_columns
from pgsample.diagnosis.database.database_scan import scan_tables
from pgsample.diagnosis.database.results import TableResult, unread_results
from pgsample.diagnosis.database.statistics_sets import StatisticsSet, statistics_sets
from pgsample.diagnosis.database.table_scan import ScanMethod
from pgsample.diagnosis.fixes.remedies import Correction, Declined, change_for, choose_protection
from pgsample.estimation.distinct.counts import DistinctCount
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.connection.server import Server
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.maintenance.changes import (
    ANALYZE_ONLY_VERSION,
    ColumnChange,
    analyzed_columns,
)

ColumnKey = tuple[int, bool, str]  # a table's OID, `inherited`, and a column's name


@dataclass(frozen=True)
class Reanalyzed:
    """A healthy column whose statistics the fix's ANALYZE renews on its way.

    Attributes
    ----------
    table : the table's name, as SQL would write it
    column : the column's name
    inherited : whether the figure covers the table's children or partitions too
    rows : the table's rows
    stored : the planner's count before the fix
    distinct : the real count
    after : the count that was stored, once the fix was tried or applied
    verified : whether that is still within 2x
    """

    table: str
    column: str
    inherited: bool
    rows: int
    stored: int | None
    distinct: DistinctCount
    after: int | None = None
    verified: bool | None = None


@dataclass(frozen=True)
class RenewedColumn:
    """A column that ANALYZE renews. It is Declined if that would spoil it, and nothing helps."""

    outcome: Correction | Declined | Reanalyzed
    change: ColumnChange


@dataclass(frozen=True)
class AnalyzeScope:
    """Which tables and columns the ANALYZE statements of a fix go on to."""

    inheritance: Inheritance
    version: int
    only: bool  # the statements say ANALYZE ONLY

    def tables(self, oid: int) -> list[int]:
        table = self.inheritance.by_oid[oid]
        # ANALYZE goes on to partitions always, and to plain children since it has had ONLY.
        if self.only or not (table.partitioned or self.version >= ANALYZE_ONLY_VERSION):
            return [oid]
        return [reached.oid for reached in self.inheritance.with_descendants([table])]

    def columns(self, changes: Sequence[ColumnChange]) -> dict[int, set[str]]:
        """The names of the columns that are analyzed, by table."""
        reached = defaultdict(set)
        for oid, names in analyzed_columns(changes).items():
            for table in self.tables(oid):
                reached[table].update(names)
        return dict(reached)


def scan_renewed_columns(
    server: Server,
    method: ScanMethod,
    scope: AnalyzeScope,
    changes: Sequence[ColumnChange],
    decided: Collection[ColumnKey],
    *,
    strict: bool,
) -> list[TableResult]:
    """Read again the columns that the changes renew but do not correct.

    An interval that was narrow enough to clear a figure is too wide to set an override by.
    """
    reached = scope.columns(changes)
    with_groups = {change.table.oid for change in changes if change.table.has_extended_statistics}

    def is_open(statistics_set: StatisticsSet) -> bool:
        oid, inherited = statistics_set.table.oid, statistics_set.inherited
        return oid in with_groups or any((oid, inherited, n) not in decided for n in reached[oid])

    def choose(reader: Reader) -> list[JudgedColumn]:
        table = reader.table
        return [
            judged
            for judged in choose_judged_columns(reader)
            if (table.oid, table.inherited, judged.column.name) not in decided
            and all(
                column.target and column.name in reached[table.oid]
                for column in (judged.statistics.columns if judged.statistics else [judged.column])
            )
        ]

    sets = statistics_sets(scope.inheritance, (scope.inheritance.by_oid[oid] for oid in reached))
    method = replace(method, choose=choose, next_analyze=True, two_looks=False)
    unread = unread_results(filter(is_open, sets), thorough=True)
    return scan_tables(server, unread, method, strict=strict)


def renewed_columns(results: Iterable[TableResult], form: Form) -> Iterator[RenewedColumn]:
    """What each needs. One that is faulty already, and that nothing can cure, is left out."""
    for result in results:
        for column in result.checked_columns:
            assert isinstance(column, ModelledColumn)
            cure = choose_protection(column, form)
            change = change_for(result.statistics_set.root.oid, column, cure)
            if cure:
                yield RenewedColumn(cure, change)
            elif not fault_in(column, column.n_distinct):
                named = column.table.display_name, column.column.name, column.table.inherited
                healthy = Reanalyzed(*named, round(column.rows), column.stored, column.count)
                yield RenewedColumn(healthy, change)


def harmful_changes(
    scope: AnalyzeScope,
    changes: Sequence[ColumnChange],
    renewed: Iterable[RenewedColumn],
    unread: Collection[int],
) -> set[ColumnChange]:
    """Those whose ANALYZE reaches a figure that it would spoil, or a table that is `unread`."""
    at_risk: dict[int, set[str]] = defaultdict(set)
    for column in renewed:
        if isinstance(column.outcome, Declined):
            at_risk[column.change.table.oid].update(column.change.column_names)
    return {
        change
        for change in changes
        for oid in scope.tables(change.table.oid)
        if oid in unread or at_risk[oid].intersection(change.column_names)
    }
