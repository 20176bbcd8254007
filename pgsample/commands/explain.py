"""`explain`: where a query's row estimates go wrong, and whether the statistics are to blame."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Unpack

from pgsample import defaults
from pgsample.diagnosis.queries.evidence import Evidence
from pgsample.diagnosis.queries.misestimates import find_misestimates
from pgsample.diagnosis.queries.results import Misestimate, NotChecked
from pgsample.diagnosis.settings import Settings
from pgsample.errors import NotFoundError, UsageError
from pgsample.option_names import option
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.sources import Source
from pgsample.text_files import read_text
from pgsample.workload.origins import tables_of
from pgsample.workload.plan_reader.reading import is_plan, read_plans
from pgsample.workload.statements import Statement, split_statements, within_limit
from pgsample.workload.verbose_plans import verbose_plans

MAX_INPUT_BYTES = 50_000_000


@dataclass(frozen=True)
class Explanation:
    """The result of `explain`.

    Attributes
    ----------
    database : the database's name
    seed : repeats the run
    queries : how many statements or plans were handed over
    pages_read : of all the tables together
    misestimates : each step at which an error of 4x or more begins, the worst first
    not_checked : the statements and conditions whose real rows are not known
    """

    command: ClassVar[str] = "explain"

    database: str
    seed: int
    queries: int
    pages_read: int
    misestimates: tuple[Misestimate, ...]
    not_checked: tuple[NotChecked, ...]


def explain(
    source: Source,
    query: str | os.PathLike[str],
    *,
    seed: int | None = None,
    pages: int = defaults.PAGES,
    **limits: Unpack[LimitOptions],
) -> Explanation:
    """Find the misestimates of SQL, of EXPLAIN's output or of an auto_explain log, with causes.

    `query` is the text, or a Path to it. SQL is planned and never run. Text from a plan or a log is
    only parsed.
    """
    settings = Settings.validated(seed, defaults.TRUTH, pages)
    text = read_text(Path(query), MAX_INPUT_BYTES) if isinstance(query, os.PathLike) else query
    if not isinstance(text, str):
        raise UsageError("The query must be SQL, a plan or a log as text, or a Path to one.")
    text = text.removeprefix("\ufeff")
    statements = [] if is_plan(text) else _statements(text)
    plans: list[dict[str, Any] | str] = [] if statements else [*read_plans(text)]
    with connect(source, Limits(**limits)) as server, ExitStack() as stack:
        database = server.session.connection.info.dbname
        if statements:
            plans = verbose_plans(server, statements)
            _check_planned(statements, plans, database)
        evidence = Evidence(stack.enter_context(server.snapshot()), settings, stack)
        misestimates, not_checked = find_misestimates(dict(enumerate(plans, 1)), evidence)
        if not statements:
            _check_database(plans, evidence, database)
        return Explanation(
            database=database,
            seed=settings.seed,
            queries=len(plans),
            pages_read=evidence.pages_read,
            misestimates=misestimates,
            not_checked=not_checked,
        )


def _statements(text: str) -> list[Statement]:
    statements = list(split_statements(text))
    # A log without plans begins otherwise, and the statements in it are not the user's own.
    first_words = ("set", "begin", "start", "reset")
    begins_as_sql = statements and (
        statements[0].can_be_planned or statements[0].sql.lower().startswith(first_words)
    )
    if "\0" in text or not (begins_as_sql and any(each.can_be_planned for each in statements)):
        raise UsageError(
            "The input is no query, plan or auto_explain log; hand over a SELECT, or what "
            "EXPLAIN ANALYZE printed."
        )
    return within_limit(statements, "The input")


def _check_planned(
    statements: Sequence[Statement], plans: Sequence[dict[str, Any] | str], database: str
) -> None:
    """One bad statement stops no other, but if none that reads a table is left, nor is a result."""
    failed = [
        f"Line {statement.line}: {plan}"
        for statement, plan in zip(statements, plans, strict=True)
        if statement.can_be_planned and isinstance(plan, str)
    ]
    if failed and not any(_tables(plans)):
        raise UsageError(f"No query could be checked in the database {database}. {failed[0]}")


def _check_database(
    plans: Sequence[dict[str, Any] | str], evidence: Evidence, database: str
) -> None:
    if any(_tables(plans)) and not any(evidence.has_table(*each) for each in _tables(plans)):
        raise NotFoundError(
            f"None of the plan's tables is in the database {database}; give the one that ran it "
            f"with {option('source')}. Another session's temporary tables cannot be read."
        )


def _tables(plans: Sequence[dict[str, Any] | str]) -> Iterator[tuple[str | None, str]]:
    return (table for plan in plans if isinstance(plan, dict) for table in tables_of(plan))
