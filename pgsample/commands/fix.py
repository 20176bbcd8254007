"""`fix`: the SQL that corrects wrong distinct counts, and its undo."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Unpack, get_args

from pgsample import defaults
from pgsample.arguments import as_list
from pgsample.diagnosis.database.overrides import OverrideProblem
from pgsample.diagnosis.database.results import TableCheck
from pgsample.diagnosis.fixes.proposal import Proposal, Request, propose
from pgsample.diagnosis.fixes.reanalysis import Reanalyzed
from pgsample.diagnosis.fixes.remedies import Correction, Declined, is_close
from pgsample.diagnosis.fixes.undo_file import default_undo_file, save_undo
from pgsample.diagnosis.settings import Settings
from pgsample.errors import UsageError
from pgsample.estimation.analyze.n_distinct import as_count
from pgsample.estimation.verdict import proves_fault
from pgsample.option_names import option
from pgsample.postgres.catalog.selection import ColumnNames, choose_columns
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.server import Server, connect
from pgsample.postgres.connection.sources import Source, TableName
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.maintenance.applying import (
    changed,
    check_may_change,
    fits_one_transaction,
    read_back,
)
from pgsample.postgres.maintenance.changes import (
    ANALYZE_ONLY_VERSION,
    ColumnChange,
    as_script,
    fix_statements,
    run_settings,
    setting_statements,
    undo_statements,
)
from pgsample.workload.plans import Plan, current_plans, plan_statements
from pgsample.workload.statements import Queries, Statement, statements_of


@dataclass(frozen=True)
class QueryPlans:
    """One statement's plan before and after the fix.

    Attributes
    ----------
    line : where the statement starts; its text is left out, since it may hold data values
    before : the plan today
    after : the plan with the fix in place
    changed : whether they differ in more than their estimates
    """

    line: int
    before: Plan
    after: Plan
    changed: bool


@dataclass(frozen=True)
class Fix:
    """The result of `fix`. `script` and `undo_script` give its statements as runnable SQL.

    Attributes
    ----------
    database : the database's name
    table : the table's name; None for a whole database
    narrowed : whether columns were named
    columns : their names
    form : the form of overrides that was asked for
    truth : how the real counts were found
    target : the default_statistics_target to analyze with, if one was given
    seed : repeats the run
    applied : whether the fix was to be committed
    tried : whether it was to be run and rolled back
    complete : whether all was checked, whatever was run is verified, and `apply` declined nothing
    atomic : whether it is one transaction, which takes room in the server's lock table
    pages : the size of the tables
    pages_read : the pages of all looks at them
    lock_timeout : the longest wait for a lock, in seconds
    corrections : the remedy for each faulty column
    declined : the faulty columns that are left as they are
    never_analyzed : the tables that get their first ANALYZE
    overrides : the options that are mended with no ANALYZE
    reanalyzed : the healthy columns that its ANALYZE renews
    not_checked : the tables that could not be read
    statements : the SQL of the fix
    undo : the SQL that takes it back
    undo_file : where this run saved the undo
    plans : the plans of the queries that were given
    """

    command: ClassVar[str] = "fix"

    database: str
    table: str | None
    narrowed: bool
    columns: tuple[str, ...]
    form: defaults.Form
    truth: defaults.Truth
    target: int | None
    seed: int
    applied: bool
    tried: bool
    complete: bool
    atomic: bool
    pages: int
    pages_read: int
    lock_timeout: float
    corrections: tuple[Correction, ...]
    declined: tuple[Declined, ...]
    never_analyzed: tuple[str, ...]
    overrides: tuple[OverrideProblem, ...]
    reanalyzed: tuple[Reanalyzed, ...]
    not_checked: tuple[TableCheck, ...]
    statements: tuple[str, ...]
    undo: tuple[str, ...]
    undo_file: str | None
    plans: tuple[QueryPlans, ...]

    @property
    def script(self) -> str:
        return as_script(
            self.statements, run_settings(self.lock_timeout, self.target), atomic=self.atomic
        )

    @property
    def undo_script(self) -> str:
        return as_script(self.undo, run_settings(self.lock_timeout), atomic=self.atomic)


def fix(
    source: Source,
    table: "TableName | None" = None,
    *,
    columns: ColumnNames = None,
    form: defaults.Form = "auto",
    apply: bool = False,
    trial: bool = False,
    queries: Queries | None = None,
    undo_file: str | os.PathLike[str] | None = None,
    target: int | None = None,
    seed: int | None = None,
    truth: defaults.Truth = defaults.TRUTH,
    pages: int = defaults.PAGES,
    **limits: Unpack[LimitOptions],
) -> Fix:
    """Work out the cure for each faulty column of a table and its partitions, or of a database.

    Only `apply` and `trial` write. `apply` first saves the undo, to `undo_file` or to a new file
    in the working folder. `trial` rolls back. Either shows the plans of `queries`, which is SQL
    text or a Path, before and after. `pages` is the most that one look at a table reads. `target`
    is the default_statistics_target to analyze with, and to keep every column right under.
    """
    settings, columns = Settings.validated(seed, truth, pages, target), as_list(columns)
    _check_request(table, columns, form, apply, trial, queries)
    statements = [] if queries is None else statements_of(queries)
    with connect(source, Limits(**limits)) as server:
        before = _plans_today(server, statements)
        named = None if table is None else read_table(server, table, lambda reader: reader.table)
        names = [c.name for c in choose_columns(named, columns)] if named and columns else []
        if named and (apply or trial):
            check_may_change(server, [named])
        # A script or a migration may be run on an older server than this one.
        only = (apply or trial) and server.major_version >= ANALYZE_ONLY_VERSION
        found = propose(server, Request(named, names, form, only, settings))
        changes = found.changes
        tables = list({change.table.oid: change.table for change in changes}.values())
        result = Fix(
            database=server.session.connection.info.dbname,
            table=found.table,
            narrowed=bool(names),
            columns=tuple(names),
            form=form,
            truth=truth,
            target=settings.target,
            seed=settings.seed,
            applied=apply,
            tried=trial,
            complete=not (found.not_checked or (apply and found.declined)),
            atomic=fits_one_transaction([*tables, named] if named else tables),
            pages=found.pages,
            pages_read=found.pages_read,
            lock_timeout=server.limits.lock_timeout,
            corrections=tuple(correction for correction, _ in found.cures),
            declined=tuple(found.declined),
            never_analyzed=tuple(dict.fromkeys(c.table.display_name for c in found.first_analyses)),
            overrides=tuple(problem for problem, _ in found.idle_options),
            reanalyzed=tuple(column for column, _ in found.reanalyzed),
            not_checked=tuple(found.not_checked),
            statements=tuple(fix_statements(changes, only=found.only)),
            undo=tuple(undo_statements(server, changes, only=found.only)),
            undo_file=None,
            plans=_compared(statements, before, before),
        )
        runs = bool(changes) and (apply or trial)
        if runs:
            check_may_change(server, tables)
        with ExitStack() as if_rolled_back:
            if undo_file is not None or (runs and apply):
                path = default_undo_file() if undo_file is None else Path(undo_file)
                is_new = not os.path.lexists(path)
                if save_undo(path, result.undo_script):
                    result = replace(result, undo_file=str(path))
                if is_new and runs:
                    # The undo of a fix that never happened would stand in the next one's way.
                    if_rolled_back.callback(path.unlink, missing_ok=True)
            if not runs:
                return result
            opening, _ = setting_statements(
                run_settings(result.lock_timeout, result.target), local=True
            )
            with changed(server, [*opening, *result.statements], commit=apply):
                result = _verified(server, result, found)
                after = plan_statements(server.session, statements) if statements else []
                if_rolled_back.pop_all()
        return replace(result, plans=_compared(statements, before, after))


def _check_request(
    table: object, columns: object, form: str, apply: bool, trial: bool, queries: object
) -> None:
    if form not in get_args(defaults.Form):
        raise UsageError(f"{option('form')} must be auto, fraction or count, not {form!r}.")
    if apply and trial:
        raise UsageError(
            f"{option('trial', True)} rolls back and {option('apply', True)} commits; choose one."
        )
    if queries is not None and not (apply or trial):
        raise UsageError(
            f"Plans after a fix need it to be run; add {option('trial', True)}, which rolls back."
        )
    if columns and table is None:
        raise UsageError(f"Columns belong to a table; name one, or leave out {option('columns')}.")


def _plans_today(server: Server, statements: Sequence[Statement]) -> list[Plan]:
    plans = current_plans(server, statements) if statements else []
    if plans and not any(plan.nodes for plan in plans):
        line, plan = next(
            (s.line, p) for s, p in zip(statements, plans, strict=True) if s.can_be_planned
        )
        raise UsageError(f"The query on line {line} has no plan. {plan.problem}")
    return plans


def _verified(server: Server, result: Fix, found: Proposal) -> Fix:
    corrections = tuple(_corrected(server, *each) for each in found.cures)
    reanalyzed = tuple(_still_healthy(server, *each) for each in found.reanalyzed)
    sound = all(c.verified for c in corrections) and all(r.verified for r in reanalyzed)
    return replace(
        result, corrections=corrections, reanalyzed=reanalyzed, complete=result.complete and sound
    )


def _corrected(server: Server, correction: Correction, change: ColumnChange) -> Correction:
    after, real = _stored_now(server, change, correction.rows), correction.diagnosis.distinct
    verified = after is not None and real is not None and is_close(real.estimate, after)
    return replace(correction, after=after, verified=verified)


def _still_healthy(server: Server, column: Reanalyzed, change: ColumnChange) -> Reanalyzed:
    after, real = _stored_now(server, change, column.rows), column.distinct
    # A group's figure is hidden from some roles that may analyze.
    unseen = after is None and column.stored is None
    verified = unseen or not proves_fault(after or 0, real.low, real.high)
    return replace(column, after=after, verified=verified)


def _stored_now(server: Server, change: ColumnChange, rows: int) -> int | None:
    stored = read_back(server, change)
    if stored.n_distinct is None:
        return None
    return round(as_count(stored.n_distinct, stored.rows or rows))


def _compared(
    statements: Sequence[Statement], before: Sequence[Plan], after: Sequence[Plan]
) -> tuple[QueryPlans, ...]:
    def shape(plan: Plan) -> list[object]:
        return [replace(node, rows=0, cost=0) for node in plan.nodes]

    return tuple(
        QueryPlans(statement.line, was, now, shape(was) != shape(now))
        for statement, was, now in zip(statements, before, after, strict=True)
    )
