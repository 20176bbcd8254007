"""`fix`: the SQL that improves the planner's estimates, and its undo."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Unpack, get_args

from pgsample import defaults
from pgsample.arguments import as_list
from pgsample.diagnosis.columns.judged_columns import named_columns
from pgsample.diagnosis.database.overrides import OverrideProblem
from pgsample.diagnosis.database.results import TableCheck
from pgsample.diagnosis.fixes.corrections import (
    DELIBERATE_REASONS,
    Correction,
    Declined,
    Reanalyzed,
)
from pgsample.diagnosis.fixes.deciding import Request, propose
from pgsample.diagnosis.fixes.listing import corrections_of, declined_of, reanalyzed_of
from pgsample.diagnosis.fixes.proposal import Proposal
from pgsample.diagnosis.fixes.reanalysis import ColumnKey, key_of
from pgsample.diagnosis.fixes.remedies import Decision, Policy
from pgsample.diagnosis.fixes.undo_file import default_undo_file, save_undo
from pgsample.diagnosis.fixes.verification import Measurement, harmed, measure_stored
from pgsample.diagnosis.settings import Settings
from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.postgres.catalog.selection import ColumnNames
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.server import Server, connect
from pgsample.postgres.connection.sources import Source, TableName
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.maintenance.applying import (
    changed,
    check_may_change,
    fits_one_transaction,
)
from pgsample.postgres.maintenance.changes import (
    as_script,
    fix_statements,
    run_settings,
    setting_statements,
    undo_statements,
)
from pgsample.workload.plans import Plan, current_plans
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
    remedy : "auto", or "override" if the real count was asked for
    replace_overrides : whether overrides that are in effect could be changed
    form : the form of overrides that was asked for
    truth : how the real counts were found
    target : the default_statistics_target to analyze with, if one was given
    seed : repeats the run
    applied : whether the fix was to be committed
    tried : whether it was to be run and rolled back
    complete : whether all was checked, what was run is verified, and `apply` met no obstacle
    atomic : whether it is one transaction, which takes room in the server's lock table
    pages : the size of the tables
    pages_read : the pages of all looks at them
    lock_timeout : the longest wait for a lock, in seconds
    corrections : the remedy for each faulty column
    declined : the faulty columns that are left as they are
    never_analyzed : the tables that get their first ANALYZE
    overrides : the options that are mended with no ANALYZE
    reanalyzed : the other columns that its ANALYZE renews
    not_checked : the tables that could not be read
    plain_parents : the tables read that have two sets of statistics, one of them `inherited`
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
    remedy: defaults.RemedyChoice
    replace_overrides: bool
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
    plain_parents: tuple[str, ...]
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
    remedy: defaults.RemedyChoice = "auto",
    replace_overrides: bool = False,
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

    Each gets the cheapest remedy that improves the planner's estimates nearly as much as any, and
    spoils none. `remedy="override"` writes the real count instead, whatever that does to look-ups.
    An override in effect is kept, unless its column is named or `replace_overrides` is given.

    Only `apply` and `trial` write. `apply` first saves the undo, to `undo_file` or to a new file
    in the working folder. `trial` rolls back. Either shows the plans of `queries`, which is SQL
    text or a Path, before and after. `pages` is the most that one look at a table reads. `target`
    is the default_statistics_target to analyze with, and to keep every column right under.
    """
    settings, columns = Settings.validated(seed, truth, pages, target), as_list(columns)
    _check_request(table, columns, remedy, form, apply, trial, queries)
    statements = [] if queries is None else statements_of(queries)
    with connect(source, Limits(**limits)) as server:
        before = _plans_today(server, statements)
        named = None if table is None else read_table(server, table, lambda reader: reader.table)
        names = [c.name for c in named_columns(named, columns)] if named else []
        if named and (apply or trial):
            check_may_change(server, [named])
        policy = Policy(names, remedy, replace_overrides)
        found = propose(server, Request(named, form, policy, settings))
        changes = found.changes()
        tables = list({change.table.oid: change.table for change in changes}.values())
        atomic = fits_one_transaction([*tables, named] if named else tables)
        result = Fix(
            database=server.session.connection.info.dbname,
            table=found.table,
            narrowed=bool(names),
            columns=tuple(names),
            remedy=remedy,
            replace_overrides=replace_overrides,
            form=form,
            truth=truth,
            target=settings.target,
            seed=settings.seed,
            applied=apply,
            tried=trial,
            atomic=atomic,
            pages=found.pages,
            pages_read=found.pages_read,
            lock_timeout=server.limits.lock_timeout,
            not_checked=tuple(found.not_checked),
            plain_parents=tuple(
                t.display_name for t in found.read if t.inherited and not t.partitioned
            ),
            undo=tuple(undo_statements(server, changes, atomic=atomic)),
            undo_file=None,
            plans=_compared(statements, before, before),
            **_decided(found, apply, atomic=atomic),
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
            return _run(server, result, found, statements, if_rolled_back) if runs else result


def _decided(
    found: Proposal,
    apply: bool,
    measured: Mapping[Decision, Measurement] | None = None,
    rolled_back: Mapping[ColumnKey, Measurement] | None = None,
    *,
    atomic: bool = True,
) -> dict[str, Any]:
    """The fields of `Fix` that follow from the decisions, and from what they were seen to do."""
    corrections, declined = (
        corrections_of(found, measured or {}),
        declined_of(found, rolled_back or {}),
    )
    reanalyzed = reanalyzed_of(found, measured or {})
    obstacles = apply and any(each.reason not in DELIBERATE_REASONS for each in declined)
    unverified = False in (*(c.verified for c in corrections), *(r.verified for r in reanalyzed))
    return {
        "complete": not (found.not_checked or obstacles or unverified or rolled_back),
        "corrections": corrections,
        "declined": declined,
        "never_analyzed": tuple(dict.fromkeys(t.display_name for t in found.never_analyzed)),
        "overrides": tuple(problem for problem, _ in found.idle_options),
        "reanalyzed": reanalyzed,
        "statements": tuple(fix_statements(found.changes(), atomic=atomic)),
    }


class _TurnedOutHarmfulError(Exception):
    """Ends the fix's transaction without a commit."""


def _run(
    server: Server,
    result: Fix,
    found: Proposal,
    queries: Sequence[Statement],
    if_rolled_back: ExitStack,
) -> Fix:
    """Run the fix and measure it. What turns out harmful is rolled back, and the rest run again."""
    opening, _ = setting_statements(run_settings(result.lock_timeout, result.target), local=True)
    rolled_back: dict[ColumnKey, Measurement] = {}
    while result.statements:
        try:
            with changed(server, [*opening, *result.statements], commit=result.applied):
                measured = measure_stored(server, [*found.cures, *found.renewed])
                if worse := harmed(found, measured):
                    raise _TurnedOutHarmfulError
                result = replace(result, **_decided(found, result.applied, measured, rolled_back))
                after = plan_statements(server.session, queries) if queries else []
                if_rolled_back.pop_all()
            return replace(
                result, plans=_compared(queries, [p.before for p in result.plans], after)
            )
        except _TurnedOutHarmfulError:
            rolled_back |= {key_of(each.column): measured[each] for each in worse}
            found.give_up(worse, (), "turned_out_harmful")
            found.keep_reached()
            result = replace(result, **_decided(found, result.applied, None, rolled_back))
    return replace(result, undo=(), undo_file=None)


def _check_request(
    table: object,
    columns: object,
    remedy: str,
    form: str,
    apply: bool,
    trial: bool,
    queries: object,
) -> None:
    if form not in get_args(defaults.Form):
        raise UsageError(f"{option('form')} must be auto, fraction or count, not {form!r}.")
    if remedy not in get_args(defaults.RemedyChoice):
        raise UsageError(f"{option('remedy')} must be auto or override, not {remedy!r}.")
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


def _compared(
    statements: Sequence[Statement], before: Sequence[Plan], after: Sequence[Plan]
) -> tuple[QueryPlans, ...]:
    def shape(plan: Plan) -> list[object]:
        return [replace(node, rows=0, cost=0) for node in plan.nodes]

    return tuple(
        QueryPlans(statement.line, was, now, shape(was) != shape(now))
        for statement, was, now in zip(statements, before, after, strict=True)
    )
