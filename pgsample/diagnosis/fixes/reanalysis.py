"""What a fix's ANALYZE reaches beyond the columns that it corrects, and how to keep that right."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pgsample.defaults import Form
from pgsample.diagnosis.columns.column_sample import ColumnSample
from pgsample.diagnosis.columns.judged_columns import JudgedColumn, choose_judged_columns
from pgsample.diagnosis.database.database_scan import DatabaseScan, Visit, status_of
from pgsample.diagnosis.database.statistics_sets import StatisticsSet, statistics_sets
from pgsample.diagnosis.fixes.remedies import Correction, Declined, change_for, choose_protection
from pgsample.estimation.distinct.counts import DistinctCount
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.maintenance.changes import (
    ANALYZE_ONLY_VERSION,
    ColumnChange,
    analyzed_columns,
)

Key = tuple[int, bool, str]  # a table's OID, `inherited`, and a column's name


@dataclass(frozen=True)
class Reanalyzed:
    """A healthy column that ANALYZE renews on its way. `verified`: it is still within 2x."""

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
    """`verdict` is Declined if ANALYZE would spoil the figure and nothing can prevent that."""

    verdict: Correction | Declined | Reanalyzed
    change: ColumnChange


@dataclass(frozen=True)
class AnalyzeScope:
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
        """By table."""
        reached = defaultdict(set)
        for oid, names in analyzed_columns(changes).items():
            for table in self.tables(oid):
                reached[table].update(names)
        return dict(reached)


def judge_renewed_columns(
    sweep: DatabaseScan[Any],
    reach: AnalyzeScope,
    changes: Sequence[ColumnChange],
    decided: Collection[Key],
    form: Form,
    *,
    strict: bool,
) -> list[Visit[RenewedColumn | None]]:
    """They are read again: an interval that clears a figure is too wide to set an override by."""
    reached = reach.columns(changes)
    with_groups = {change.table.oid for change in changes if change.table.has_extended_statistics}

    def is_open(candidate: StatisticsSet) -> bool:
        oid = candidate.listed.oid
        names = (name for name in reached[oid] if (oid, candidate.inherited, name) not in decided)
        return oid in with_groups or any(names)

    def choose(reader: Reader) -> list[JudgedColumn]:
        table = reader.table
        return [
            subject
            for subject in choose_judged_columns(reader, what_if=True)
            if (table.oid, table.inherited, subject.column.name) not in decided
            and all(
                column.target and column.name in reached[table.oid]
                for column in (
                    subject.statistics.columns if subject.statistics else [subject.column]
                )
            )
        ]

    def note(candidate: StatisticsSet, seen: ColumnSample) -> RenewedColumn | None:
        seen = replace(seen, subject=replace(seen.subject, what_if=False))
        cure = choose_protection(seen, form)
        change = change_for(candidate, seen, cure if isinstance(cure, Correction) else None)
        if cure:
            return RenewedColumn(cure, change)
        if status_of(seen) != "healthy":
            return None
        named = seen.table.display_name, seen.subject.column.name, seen.table.inherited
        return RenewedColumn(Reanalyzed(*named, round(seen.rows), seen.stored, seen.count), change)

    second: DatabaseScan[RenewedColumn | None] = replace(
        sweep, note=note, choose=choose, glance=False
    )
    candidates = statistics_sets(
        reach.inheritance, (reach.inheritance.by_oid[oid] for oid in reached)
    )
    visits = second.plan(list(filter(is_open, candidates)), thorough=True)
    second.run(visits, strict=strict)
    return visits


def harmful_changes(
    reach: AnalyzeScope,
    changes: Sequence[ColumnChange],
    visits: Sequence[Visit[RenewedColumn | None]],
) -> set[ColumnChange]:
    """Those whose ANALYZE reaches a figure that it would spoil, or one that could not be read."""
    unread = {visit.candidate.listed.oid for visit in visits if visit.failure}
    at_risk: dict[int, set[str]] = defaultdict(set)
    for visit in visits:
        for note in visit.notes.values():
            if note and isinstance(note.verdict, Declined):
                at_risk[note.change.table.oid].update(note.change.column_names)
    return {
        change
        for change in changes
        for oid in reach.tables(change.table.oid)
        if oid in unread or at_risk[oid].intersection(change.column_names)
    }
