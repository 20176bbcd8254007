"""A fix: what it changes and why, and what came of running it."""

from collections.abc import Iterator, Sequence
from typing import Any

from pgsample.commands.fix import Fix, QueryPlans
from pgsample.diagnosis.database.overrides import OverrideProblem
from pgsample.diagnosis.database.results import TableCheck
from pgsample.diagnosis.fixes.reanalysis import Reanalyzed
from pgsample.diagnosis.fixes.remedies import CLOSE_FACTOR, Correction, Declined
from pgsample.output.document import Code, Command, Document, Footer, Grid, Heading, Line, Paragraph
from pgsample.output.records import RecordTable, flattened
from pgsample.output.views.report import cause_text, error_text
from pgsample.output.views.scan import not_checked_blocks
from pgsample.output.wording import count, count_range, plural, shell_word
from pgsample.postgres.catalog.tables import ROWS_PER_TARGET
from pgsample.postgres.maintenance.changes import option_name
from pgsample.workload.plans import Plan

_MOST_EXPLAINED = 30
_MOST_PLAN_LINES = 30
_LOCKS = (
    "The fix holds a SHARE UPDATE EXCLUSIVE lock on each table until its transaction ends. Reads "
    "and writes go on; VACUUM, ANALYZE and DDL wait."
)
_STEP_BY_STEP = (
    "One transaction could take over a quarter of the server's lock table, so each statement "
    "commits on its own, and --apply and --try are refused. Run this outside any transaction "
    "block, on a direct connection. If it stops midway, run it again, or run the undo."
)
_LEFT_BEHIND = (
    "The rollback restored the column options, targets and statistics. What ANALYZE writes outside "
    "the transaction stays: the tables' fresh row and page counts, and their analyze counts and "
    "times."
)


def view(fix: Fix) -> Document:
    document = reasons(fix)
    if fix.statements:
        document.append(Code(fix.script.splitlines()[: -1 if fix.tried else None]))
    if fix.corrections and (fix.applied or fix.tried):
        headers = ("table", "column", "before", "after", "real count", f"within {CLOSE_FACTOR}x")
        document.append(Grid(headers, [_outcome(c) for c in fix.corrections], numeric=(2, 3, 4)))
    document += _reanalyzed(fix.reanalyzed)
    for plans in fix.plans:
        document += plan_blocks(plans, f"The query on line {plans.line}")
    return document + next_steps(fix)


def records(fix: Fix) -> RecordTable:
    """A row for each thing that the fix does or leaves undone; `kind` is its list in the JSON."""
    lists: dict[str, tuple[type, Sequence[Any]]] = {
        "corrections": (Correction, fix.corrections),
        "declined": (Declined, fix.declined),
        "overrides": (OverrideProblem, fix.overrides),
        "reanalyzed": (Reanalyzed, fix.reanalyzed),
        "not_checked": (TableCheck, fix.not_checked),
    }
    header: dict[str, None] = {}
    rows = [{"kind": "never_analyzed", "table": table} for table in fix.never_analyzed]
    for name, (kind, items) in lists.items():
        names, cells = flattened(kind, [({"kind": name}, item) for item in items], ["kind"])
        header |= dict.fromkeys(names)
        rows += [dict(zip(names, row, strict=True)) for row in cells]
    return list(header), [[row.get(name) for name in header] for row in rows]


def reasons(fix: Fix) -> Document:
    done = "corrected" if fix.applied else "tried, then rolled back" if fix.tried else "to correct"
    amounts = {
        "distinct count": len(fix.corrections),
        "column option": len(fix.overrides),
        "unanalyzed table": len(fix.never_analyzed),
    }
    what = " and ".join(plural(amount, noun) for noun, amount in amounts.items() if amount)
    summary = f"{what} {done}" if what else "nothing to correct"
    if fix.declined:
        summary += f", {len(fix.declined):,} declined"
    document: Document = [Heading(f"{fix.table or f'Database {fix.database}'}: {summary}")]
    for index, correction in enumerate(fix.corrections):
        text = _cure(correction)
        if index < _MOST_EXPLAINED:
            found = correction.diagnosis
            text = " ".join([*(cause_text(cause, found) for cause in found.causes), text])
        document.append(Paragraph(f"{_figures(correction)} {text}", _lead(correction)))
    document += [Paragraph(_idle_option(each), _lead(each)) for each in fix.overrides]
    document += [
        Paragraph("It has rows and no statistics. Run ANALYZE.", f"{table}:")
        for table in fix.never_analyzed
    ]
    document += [Paragraph(_refusal(each), _lead(each), "doubtful") for each in fix.declined]
    if fix.statements and not fix.atomic:
        document.append(Paragraph(_STEP_BY_STEP, "Not one transaction.", "doubtful"))
    return document + not_checked_blocks(fix.not_checked)


def next_steps(fix: Fix) -> Document:
    table = f" {shell_word(fix.table)}" if fix.table else ""
    may_apply = bool(fix.statements) and fix.atomic and not fix.applied
    document: Document = [Paragraph(_LOCKS)] if may_apply else []
    if fix.statements and fix.tried:
        document.append(Paragraph(_LEFT_BEHIND))
    footer = f"Read {plural(fix.pages_read, 'page')}. ANALYZE is modelled. Seed {fix.seed}."
    document.append(Footer(footer))
    if any(declined.reason == "interval_too_wide" for declined in fix.declined):
        document.append(Command(f"pgsample fix{table} --truth sketch", "To be sure:"))
    if fix.statements and fix.undo_file and not fix.tried:
        undo = f"psql -v ON_ERROR_STOP=1 -f {shell_word(fix.undo_file)}"
        document.append(Command(undo, "To undo:"))
    flags = "".join(f" -c {shell_word(name)}" for name in fix.columns)
    flags += f" --target {fix.target}" if fix.target else ""
    flags += "" if fix.form == "auto" else f" --form {fix.form}"
    flags += "" if fix.truth == "estimate" else f" --truth {fix.truth}"
    if may_apply and not fix.tried:
        trial = f"pgsample fix{table}{flags} --try --query FILE"
        document.append(Command(trial, "To see the plans first:"))
    if may_apply:
        document.append(Command(f"pgsample fix{table}{flags} --apply"))
    return document


def plan_blocks(plans: QueryPlans, name: str) -> Document:
    if problem := plans.before.problem or plans.after.problem:
        return [Paragraph(problem, f"{name} has no plan.", "doubtful")]
    verdict = "The plan changes." if plans.changed else "The plan stays the same."
    lines = ["before", *_plan_lines(plans.before), "after", *_plan_lines(plans.after)]
    return [Paragraph(verdict, f"{name}:"), Code(lines)]


def _plan_lines(plan: Plan) -> Iterator[str]:
    for node in plan.nodes[:_MOST_PLAN_LINES]:
        target = (f" using {node.index}" if node.index else "") + (
            f" on {node.table}" if node.table else ""
        )
        figures = f"rows {node.rows:,}, cost {node.cost:,.0f}"
        yield f"{'  ' * (node.depth + 1)}{node.operation}{target}  ({figures})"
    if hidden := plan.nodes[_MOST_PLAN_LINES:]:
        yield f"  ... and {plural(len(hidden), 'more step')}"


def _lead(about: Correction | Declined | OverrideProblem | Reanalyzed) -> str:
    return f"{about.table}, {about.column}:"


def _figures(about: Correction | Declined) -> str:
    found, real = about.diagnosis, about.diagnosis.distinct
    assert real is not None
    whose = "ANALYZE would count" if found.stored is None else "The planner counts"
    if found.stored not in (None, found.judged):
        verb = "would" if found.override else "could"
        whose += f" {count(found.stored)}, but the next ANALYZE {verb} store"
    return (
        f"{whose} {count(found.judged)}, and the real count is "
        f"{count_range(real.estimate, real.low, real.high)}: {error_text(found)}."
    )


def _cure(correction: Correction) -> str:
    expected, value = correction.forecast, correction.n_distinct
    if value is not None:
        option, share = option_name(correction.inherited), correction.first_half_share
        form = (
            f"Set {option} to a fraction of all {count(correction.rows)} rows"
            + (", NULLs included" if correction.diagnosis.null_frac >= 0.005 else "")
            if value < 0
            else f"Set {option} to a fixed count"
        )
        if share is None:
            return f"{form}, as asked."
        growth = "grow with the table" if value < 0 else "do not grow with the table"
        return f"{form}, since the values {growth}: its first half holds {share:.0%} of them."
    if expected is None:
        return "Its n_distinct option is right, and takes effect with ANALYZE."
    reset = "Reset the option and " if correction.resets_override else ""
    action = f"raise the target to {correction.target}" if correction.target else "run ANALYZE"
    forecast = count_range(expected.median, expected.low, expected.high)
    text = f"{reset + action if reset else action[0].upper() + action[1:]}; expect {forecast}."
    if correction.target:
        rows = count(ROWS_PER_TARGET * correction.target)
        text += f" Every later ANALYZE of the table then samples up to {rows} rows."
    return text


def _refusal(declined: Declined) -> str:
    doubt = f"is not within {CLOSE_FACTOR}x of the estimate"
    if declined.diagnosis.status == "uncertain":
        doubt = "leaves open whether the error reaches 2x"
    why = f"That interval {doubt}; --truth sketch reads the whole table once and settles it."
    if declined.reason == "no_target_suffices":
        kind = (
            "A group takes no override" if declined.diagnosis.members else "An override is no cure"
        )
        why = f"{kind}, and no statistics target is forecast within {CLOSE_FACTOR}x."
    if declined.reason == "target_zero":
        why = (
            "Its statistics target is 0, so ANALYZE skips it and would store no override; run "
            "ALTER TABLE ... ALTER COLUMN ... SET STATISTICS -1, and then fix it again."
        )
    if declined.reason == "harms_others":
        why = "Its ANALYZE could spoil another count, which is listed as declined or not checked."
    if declined.helpful_target:
        why += f" From a target of {declined.helpful_target}, ANALYZE would at least see values."
    return f"Left as it is. {_figures(declined)} {why}"


def _idle_option(problem: OverrideProblem) -> str:
    if problem.problem == "wrong_option":
        return f"ANALYZE never reads {problem.option} on such a table. Reset it."
    return f"It is empty, and lacks its siblings' {problem.option}. Give it the newest one's."


def _reanalyzed(columns: Sequence[Reanalyzed]) -> Document:
    document: Document = [
        Paragraph(
            f"ANALYZE reached it too and stored {count(column.after)}, while the real count is "
            f"{count(column.distinct.estimate)}; run pgsample fix again.",
            _lead(column),
            "bad",
        )
        for column in columns
        if column.verified is False
    ]
    if healthy := sum(bool(column.verified) for column in columns):
        document.append(Paragraph(f"ANALYZE also renewed {plural(healthy, 'count')}, within 2x."))
    return document


def _outcome(correction: Correction) -> Line:
    found = correction.diagnosis
    figures = found.stored, correction.after, found.distinct.estimate if found.distinct else None
    cells = [correction.table, correction.column, *map(count, figures)]
    return Line([*cells, "yes"], "good") if correction.verified else Line([*cells, "NO"], "bad")
