"""What a statement asks of the statistics. Apart from `usage.py`, so that it needs no parser."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pgsample.postgres.catalog.relations import Relation

# "equal": to a constant or `$n`, or IN a list. "unknown": equal to what only the run can tell, such
# as a subquery's result. "range": any other filter, which goes by the histogram and the list.
UseKind = Literal["equal", "unknown", "range", "join", "group"]


@dataclass(frozen=True)
class Use:
    """One estimate that the planner makes from a column, or from several together."""

    relation: Relation
    columns: tuple[str, ...]
    kind: UseKind
    partners: tuple[tuple[Relation, str], ...] = ()  # what each column of a join is equal to
    outline: tuple[str, ...] = ()  # of the expression around the column, if there is one
    constants: tuple[str, ...] = field(default=(), repr=False)  # if it is equal to nothing else


@dataclass(frozen=True)
class Usage:
    """A statement's tables, its uses of them, and the column that each `$n` is compared with."""

    relations: tuple[Relation, ...]
    uses: tuple[Use, ...]
    parameters: Mapping[int, tuple[Relation, str]]
