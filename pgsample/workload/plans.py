"""The planner's choice for a user's statement, which is never executed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pgsample.errors import AccessError, ServerError
from pgsample.postgres.connection.server import Server
from pgsample.postgres.connection.session import Query, Session
from pgsample.workload.statements import Statement

# These messages name an object. Others may quote a constant of the statement.
_NAMING_STATES = ("42P01", "42703", "42702", "42883", "42501", "3F000")
_PARAMETERS = "It has parameters; put typical values in their place."
_PROBLEMS = {
    "42601": "It has a syntax error; end each statement with ; and fill in any placeholders.",
    "08P01": _PARAMETERS,
    "42P02": _PARAMETERS,
    "42P18": _PARAMETERS,
    "25006": "Planning it calls a function that writes.",
}


@dataclass(frozen=True)
class PlanNode:
    """One step of a plan. Conditions and aliases are left out, since they can hold data values.

    Attributes
    ----------
    depth : the number of steps above it; 0 for the top one
    operation : what it does, such as "Seq Scan" or "Hash Join (Left)"
    table : the table that it reads or writes, if any
    index : the index that it reads, if any
    rows : the rows that the planner expects from it
    cost : its total cost, in the planner's units
    """

    depth: int
    operation: str
    table: str | None
    index: str | None
    rows: int
    cost: float


@dataclass(frozen=True)
class Plan:
    """The planner's choice for one statement.

    Attributes
    ----------
    nodes : the steps, in EXPLAIN's order; none if there is a problem
    problem : why the statement could not be planned, or None
    """

    nodes: tuple[PlanNode, ...] = ()
    problem: str | None = None


def plan_statements(session: Session, statements: Sequence[Statement]) -> list[Plan]:
    """The plans. The open transaction turns read-only: planning may call functions."""
    session.script(["SET TRANSACTION READ ONLY", "SAVEPOINT unlocked"])
    return [_plan(session, statement) for statement in statements]


def _plan(session: Session, statement: Statement) -> Plan:
    if not statement.can_be_planned:
        return Plan(problem="It does not begin as a query does, so it was not sent.")
    try:
        # After options in parentheses the grammar admits no ANALYZE, and `fetch` uses the
        # extended protocol, which admits no second statement.
        [([found, *_],)] = session.fetch(Query(f"EXPLAIN (FORMAT JSON) {statement.sql}"))
    except (ServerError, AccessError) as error:
        if error.sqlstate in _NAMING_STATES:
            return Plan(problem=str(error))
        unknown = f"The server cannot plan it (SQLSTATE {error.sqlstate}); try it in psql."
        return Plan(problem=_PROBLEMS.get(error.sqlstate or "", unknown))
    except ValueError:
        found = None
    if not isinstance(found, dict):
        return Plan(problem="A rule rewrites it to nothing that has a plan.")
    return Plan(tuple(_nodes(found["Plan"], 0)))


def _nodes(node: dict[str, Any], depth: int) -> Iterator[PlanNode]:
    operation = node["Node Type"]
    if operation == "ModifyTable":
        operation = node["Operation"]
    elif node.get("Join Type", "Inner") != "Inner":
        operation += f" ({node['Join Type']})"
    elif node.get("Strategy", "Plain") != "Plain":
        operation += f" ({node['Strategy']})"
    yield PlanNode(
        depth=depth,
        operation="Parallel " * node.get("Parallel Aware", False) + operation,
        table=node.get("Relation Name"),
        index=node.get("Index Name"),
        rows=round(node["Plan Rows"]),
        cost=node["Total Cost"],
    )
    for child in node.get("Plans", ()):
        yield from _nodes(child, depth + 1)


def current_plans(server: Server, statements: Sequence[Statement]) -> list[Plan]:
    with server.session.transaction(["BEGIN READ ONLY", *server.session.safe_settings(own=False)]):
        return plan_statements(server.session, statements)
