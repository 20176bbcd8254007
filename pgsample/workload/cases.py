"""A statement together with values for its parameters."""

from dataclasses import dataclass
from typing import Literal

from pgsample.workload.statements import Statement

ValuesKind = Literal["generic", "frequent", "middling", "rare"]

_GENERIC_PLAN_VERSION = 16


@dataclass(frozen=True)
class Case:
    """One way to plan a statement. `kind` is None if it has no parameters, or none to be had."""

    statement: Statement
    kind: ValuesKind | None = None
    values: tuple[str | None, ...] = ()  # bound as text, and never shown


def without_values(statement: Statement, version: int) -> Case:
    """The statement as it stands. With parameters it is generic, if the server can show that."""
    most = max(statement.parameters(), default=0)
    if most and version >= _GENERIC_PLAN_VERSION:
        return Case(statement, "generic", (None,) * most)
    return Case(statement)
