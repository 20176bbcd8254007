"""Read the tables, and decide on every change that a fix is to make."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from pgsample import defaults
from pgsample.diagnosis.columns.column_model import ModelledColumn
from pgsample.diagnosis.columns.column_sample import CountedColumn
from pgsample.diagnosis.columns.judged_columns import choose_judged_columns
from pgsample.diagnosis.database.database_scan import scan_tables
from pgsample.diagnosis.database.overrides import OverrideProblem
from pgsample.diagnosis.database.results import TableCheck, TableResult, unread_results
from pgsample.diagnosis.database.statistics_sets import statistics_sets
from pgsample.diagnosis.database.table_scan import ScanMethod
from pgsample.diagnosis.fixes.idle_options import mend_idle_options
from pgsample.diagnosis.fixes.reanalysis import (
    AnalyzeScope,
    ColumnKey,
    Reanalyzed,
    harmful_changes,
    renewed_columns,
    scan_renewed_columns,
)
from pgsample.diagnosis.fixes.remedies import (
    Correction,
    Declined,
    change_for,
    choose_protection,
    choose_remedy,
)
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.verdict import proves_fault, rules_out_fault
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.catalog.inventory import list_tables
from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.connection.server import Server
from pgsample.postgres.maintenance.changes import ColumnChange, option_name

# Reading on to here leaves room within 1.2x for the 1 interval in 20 that misses.
_AIM_RATIO = 1.15


@dataclass(frozen=True)
class Request:
    """What a fix was asked for."""

    table: Table | None  # None for the whole database
    columns: Sequence[str]  # empty for all
    form: defaults.Form
    only: bool  # the statements may say ANALYZE ONLY
    settings: Settings


@dataclass
class Proposal:
    """The changes that a fix is to make, each with its reason, and what it leaves undone."""

    table: str | None
    pages: int
    only: set[int]  # the parents whose ANALYZE is kept from going on to their children
    pages_read: int = 0
    cures: list[tuple[Correction, ColumnChange]] = field(default_factory=list)
    first_analyses: list[ColumnChange] = field(default_factory=list)
    idle_options: list[tuple[OverrideProblem, ColumnChange]] = field(default_factory=list)
    reanalyzed: list[tuple[Reanalyzed, ColumnChange]] = field(default_factory=list)
    declined: list[Declined] = field(default_factory=list)
    not_checked: list[TableCheck] = field(default_factory=list)

    @property
    def changes(self) -> list[ColumnChange]:
        cures = (change for _, change in self.cures)
        return [*self.first_analyses, *cures, *(change for _, change in self.idle_options)]

    def count_in(self, results: Sequence[TableResult]) -> None:
        self.pages_read += sum(result.pages_read for result in results)
        known = {(check.table, check.inherited) for check in self.not_checked}
        failed = (result.check() for result in results if result.failure)
        self.not_checked += [c for c in failed if (c.table, c.inherited) not in known]


def propose(server: Server, request: Request) -> Proposal:
    named, target = request.table, request.settings.target
    tables = list_tables(server, named.oid if named else None)
    inheritance = Inheritance(tables)
    name, sets = named.display_name if named else None, statistics_sets(inheritance, tables)
    if named and not named.inherited and len(sets) > 1:
        sets = [each for each in sets if each.table.oid == named.oid and not each.inherited]
        name = sets[0].sql_name
    method = ScanMethod(
        request.settings,
        _enough,
        partial(choose_judged_columns, names=request.columns),
        next_analyze=bool(target),
        two_looks=named is None,
        with_layout=True,
    )
    if named is None:
        server.make_way_if_busy()
    unread = unread_results(sets, thorough=bool(named or target))
    results = scan_tables(server, unread, method, strict=named is not None)

    only = {parent for table in tables for parent in table.parents if request.only}
    found = Proposal(name, sum(each.pages for each in sets if not each.inherited), only)
    found.count_in(results)
    decided: set[ColumnKey] = set()
    for result in results:
        root, columns = result.statistics_set.root.oid, result.checked_columns
        for column in columns:
            if cure := _cure(column, request):
                decided.add((column.table.oid, column.table.inherited, column.column.name))
                if isinstance(cure, Correction):
                    found.cures.append((cure, change_for(root, column, cure)))
                else:
                    found.declined.append(cure)
        if columns and not result.analyzed:
            found.first_analyses += _first_analysis(root, columns[0].table, request.columns)
    scope = AnalyzeScope(inheritance, server.major_version, request.only)
    renewed = scan_renewed_columns(
        server, method, scope, found.changes, decided, strict=named is not None
    )
    _protect(found, scope, renewed, request.form)
    failed = {check.table for check in found.not_checked}
    readable = [s for s in sets if not s.locked and s.table.display_name not in failed]
    found.idle_options += mend_idle_options(
        server, inheritance, readable, request.columns, found.changes
    )
    return found


def _cure(column: CountedColumn, request: Request) -> Correction | Declined | None:
    """With another target, both the stored figure and the next one have to be right."""
    cure = choose_remedy(column, request.form)
    if cure or not request.settings.target or column.column.own_target == 0:
        return cure
    assert isinstance(column, ModelledColumn)
    return choose_protection(column, request.form)


def _enough(judged: float, low: float, high: float) -> bool:
    surely_wrong = proves_fault(judged, low, high)
    return (surely_wrong and high <= _AIM_RATIO * low) or rules_out_fault(judged, low, high)


def _first_analysis(root: int, table: Table, names: Sequence[str]) -> list[ColumnChange]:
    columns = (c for c in table.columns if c.target and (not names or c.name in names))
    return [ColumnChange(table, root, column, option_name(table.inherited)) for column in columns]


def _protect(
    found: Proposal, scope: AnalyzeScope, results: Sequence[TableResult], form: defaults.Form
) -> None:
    """Keep right what ANALYZE renews on its way, or else give up the change that leads there."""
    found.count_in(results)
    renewed = list(renewed_columns(results, form))
    unread = {result.statistics_set.table.oid for result in results if result.failure}
    harmful = harmful_changes(scope, found.changes, renewed, unread)
    found.declined += [
        Declined(cure.table, cure.column, cure.inherited, cure.diagnosis, "harms_others")
        for cure, change in found.cures
        if change in harmful
    ]
    found.cures = [(cure, change) for cure, change in found.cures if change not in harmful]
    found.first_analyses = [change for change in found.first_analyses if change not in harmful]
    reached = scope.columns(found.changes)
    for column in renewed:
        outcome, change = column.outcome, column.change
        if isinstance(outcome, Declined):
            found.declined.append(outcome)
        elif reached.get(change.table.oid, set()).issuperset(change.column_names):
            if isinstance(outcome, Correction):
                found.cures.append((outcome, change))
            else:
                found.reanalyzed.append((outcome, change))
