"""Read the tables, and decide on every change that a fix is to make."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pgsample import defaults
from pgsample.diagnosis.columns.column_sample import ColumnSample
from pgsample.diagnosis.columns.judged_columns import choose_judged_columns
from pgsample.diagnosis.database.database_scan import (
    DatabaseScan,
    TableCheck,
    Visit,
    rules_out_fault,
)
from pgsample.diagnosis.database.overrides import OverrideProblem
from pgsample.diagnosis.database.statistics_sets import StatisticsSet, statistics_sets
from pgsample.diagnosis.distinct.real_counts import MAX_PAGES
from pgsample.diagnosis.fixes.idle_options import mend_idle_options
from pgsample.diagnosis.fixes.reanalysis import (
    AnalyzeScope,
    Key,
    Reanalyzed,
    harmful_changes,
    judge_renewed_columns,
)
from pgsample.diagnosis.fixes.remedies import (
    Correction,
    Declined,
    change_for,
    choose_protection,
    choose_remedy,
)
from pgsample.estimation.verdict import FAULT_FACTOR, factor_outside
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.catalog.inventory import list_tables
from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.connection.server import Server
from pgsample.postgres.maintenance.changes import ColumnChange

# Reading on to here leaves room within 1.2x for the 1 interval in 20 that misses.
_AIM_RATIO = 1.15

_Note = tuple[Correction | Declined | None, ColumnChange]


@dataclass(frozen=True)
class Request:
    table: Table | None  # None for the whole database
    columns: Sequence[str]  # empty for all
    form: defaults.Form
    only: bool  # the statements may say ANALYZE ONLY
    target: int | None
    seed: int
    truth: defaults.Truth
    pages: int


@dataclass
class Proposal:
    table: str | None
    pages: int
    only: set[int]  # the parents whose ANALYZE is kept from going on to their children
    pages_read: int = 0
    cures: list[tuple[Correction, ColumnChange]] = field(default_factory=list)
    first_analyses: list[ColumnChange] = field(default_factory=list)
    tidied: list[tuple[OverrideProblem, ColumnChange]] = field(default_factory=list)
    reanalyzed: list[tuple[Reanalyzed, ColumnChange]] = field(default_factory=list)
    declined: list[Declined] = field(default_factory=list)
    not_checked: list[TableCheck] = field(default_factory=list)

    @property
    def changes(self) -> list[ColumnChange]:
        cures = (change for _, change in self.cures)
        return [*self.first_analyses, *cures, *(change for _, change in self.tidied)]

    def count_in(self, visits: Sequence[Visit[Any]]) -> None:
        self.pages_read += sum(visit.pages_read for visit in visits)
        known = {(check.table, check.inherited) for check in self.not_checked}
        failed = (visit.check() for visit in visits if visit.failure)
        self.not_checked += [c for c in failed if (c.table, c.inherited) not in known]


def propose(server: Server, request: Request) -> Proposal:
    named, target = request.table, request.target
    tables = list_tables(server, named.oid if named else None)
    inheritance = Inheritance(tables)
    name, candidates = named.display_name if named else None, statistics_sets(inheritance, tables)
    if named and not named.inherited and len(candidates) > 1:
        candidates = [c for c in candidates if c.listed.oid == named.oid and not c.inherited]
        name = candidates[0].sql_name
    note = partial(_note, request.form)
    sweep = DatabaseScan(
        server, note, _enough, request.seed, request.truth, target, MAX_PAGES, request.pages
    )
    sweep.choose = partial(choose_judged_columns, names=request.columns, what_if=bool(target))
    sweep.glance = named is None
    visits = sweep.plan(candidates, thorough=bool(named or target))
    if named is None:
        server.make_way_if_busy()
    sweep.run(visits, strict=named is not None)

    only = {parent for table in tables for parent in table.parents if request.only}
    found = Proposal(name, sum(c.pages for c in candidates if not c.inherited), only)
    found.count_in(visits)
    decided: set[Key] = set()
    for visit in visits:
        notes = [] if visit.failure else [note for _, note in sorted(visit.notes.items())]
        for verdict, change in notes:
            if verdict:
                decided.add((change.table.oid, change.table.inherited, change.column.name))
            if isinstance(verdict, Correction):
                found.cures.append((verdict, change))
            elif verdict:
                found.declined.append(verdict)
        if notes and not visit.analyzed:
            found.first_analyses += _first_analysis(notes[0][1], request.columns)
    _protect(
        found,
        sweep,
        AnalyzeScope(inheritance, server.major_version, request.only),
        decided,
        request,
    )
    unread = {check.table for check in found.not_checked}
    readable = [c for c in candidates if not c.locked and c.listed.display_name not in unread]
    found.tidied += mend_idle_options(server, inheritance, readable, request.columns, found.changes)
    return found


def _enough(judged: float, low: float, high: float) -> bool:
    surely_wrong = factor_outside(judged, low, high) >= FAULT_FACTOR
    return (surely_wrong and high <= _AIM_RATIO * low) or rules_out_fault(judged, low, high)


def _note(form: defaults.Form, candidate: StatisticsSet, seen: ColumnSample) -> _Note:
    """With another target, both the stored figure and the next one have to be right."""
    other_target = seen.subject.what_if and seen.subject.column.own_target != 0
    seen = replace(seen, subject=replace(seen.subject, what_if=False))
    cure = choose_remedy(seen, form) or (choose_protection(seen, form) if other_target else None)
    return cure, change_for(candidate, seen, cure if isinstance(cure, Correction) else None)


def _first_analysis(any_change: ColumnChange, names: Sequence[str]) -> list[ColumnChange]:
    table = any_change.table
    columns = (c for c in table.columns if c.target and (not names or c.name in names))
    return [ColumnChange(table, any_change.root, column, any_change.option) for column in columns]


def _protect(
    found: Proposal,
    sweep: DatabaseScan[_Note],
    reach: AnalyzeScope,
    decided: set[Key],
    request: Request,
) -> None:
    """Keep right what ANALYZE renews on its way, or else give up the change that leads there."""
    strict = request.table is not None
    visits = judge_renewed_columns(
        sweep, reach, found.changes, decided, request.form, strict=strict
    )
    found.count_in(visits)
    harmful = harmful_changes(reach, found.changes, visits)
    found.declined += [
        Declined(cure.table, cure.column, cure.inherited, cure.diagnosis, "harms_others")
        for cure, change in found.cures
        if change in harmful
    ]
    found.cures = [(cure, change) for cure, change in found.cures if change not in harmful]
    found.first_analyses = [change for change in found.first_analyses if change not in harmful]
    reached = reach.columns(found.changes)
    for note in (n for v in visits if not v.failure for _, n in sorted(v.notes.items()) if n):
        verdict, change = note.verdict, note.change
        if isinstance(verdict, Declined):
            found.declined.append(verdict)
        elif reached.get(change.table.oid, set()).issuperset(change.column_names):
            if isinstance(verdict, Correction):
                found.cures.append((verdict, change))
            else:
                found.reanalyzed.append((verdict, change))
