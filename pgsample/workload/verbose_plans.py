"""The full plans of statements that the user handed over as SQL. None is executed."""

from collections.abc import Sequence
from typing import Any

from pgsample.errors import AccessError, ServerError
from pgsample.postgres.connection.server import Server
from pgsample.postgres.connection.session import Query
from pgsample.workload.statements import Statement

_FIRST_WITH_GENERIC_PLAN = 16
_PARAMETER_STATES = ("08P01", "42P02", "42P18")
# Only these messages of the server's name an object, and never quote a constant.
_NAMING_STATES = ("42P01", "42703", "42702", "42883", "42501", "3F000")


def verbose_plans(server: Server, statements: Sequence[Statement]) -> list[dict[str, Any] | str]:
    """Each statement's plan, or a sentence on why it has none."""
    opening = ["BEGIN READ ONLY", *server.session.safe_settings(own=False), "SAVEPOINT unlocked"]
    with server.session.transaction(opening):
        return [_plan(server, statement) for statement in statements]


def _plan(server: Server, statement: Statement) -> dict[str, Any] | str:
    if not statement.can_be_planned:
        return "It does not begin as a query does, so it was not sent."
    try:
        found = _explained(server, statement.sql)
    except (ServerError, AccessError) as error:
        if error.sqlstate in _NAMING_STATES:
            return str(error)
        if error.sqlstate in _PARAMETER_STATES:
            return "It has parameters; put typical values in their place."
        return f"The server cannot plan it (SQLSTATE {error.sqlstate}); try it in psql."
    if not (found and isinstance(found[0], dict)):
        return "A rule rewrites it to nothing that has a plan."
    return found[0]


def _explained(server: Server, sql: str) -> Any:
    session = server.session
    try:
        # After options in parentheses the grammar admits no ANALYZE, and `fetch` uses the extended
        # protocol, which admits no second statement.
        return session.fetch(Query(f"EXPLAIN (VERBOSE, FORMAT JSON) {sql}"))[0][0]
    except ServerError as error:
        is_able = server.major_version >= _FIRST_WITH_GENERIC_PLAN
        if not is_able or error.sqlstate not in _PARAMETER_STATES or ";" in sql:
            raise
    # Only the simple protocol leaves parameters unbound. With no semicolon, it is one statement.
    try:
        return session.script([f"EXPLAIN (VERBOSE, GENERIC_PLAN, FORMAT JSON) {sql}"])[0][0]
    finally:
        session.script(["ROLLBACK TO unlocked"])
