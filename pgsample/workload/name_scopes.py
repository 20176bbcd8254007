"""Which table's column a name in a statement stands for."""

from dataclasses import dataclass, field

from sqlglot import exp

from pgsample.postgres.catalog.relations import Relation
from pgsample.workload.syntax_tree import bare, name_of


@dataclass(frozen=True)
class Origin:
    """A column of one mention of a table. A self-join has two mentions."""

    relation: Relation
    mention: int
    column: str


# A result's columns in order, each with the columns that it passes on: several after a UNION.
Outputs = list[tuple[str, tuple[Origin, ...]]]


@dataclass
class Scope:
    """The FROM items and the CTEs of one level of a query."""

    outer: "Scope | None" = None
    sources: list[tuple[str, Outputs]] = field(default_factory=list)
    ctes: dict[str, Outputs] = field(default_factory=dict)

    def cte(self, name: str) -> Outputs | None:
        return self.ctes.get(name, self.outer.cte(name) if self.outer else None)

    def columns(self, alias: str = "") -> Outputs:
        """What `alias.*` stands for, or `*`."""
        return [each for name, outputs in self.sources if alias in ("", name) for each in outputs]

    def origins(self, node: exp.Expression) -> tuple[Origin, ...]:
        """Empty unless the node is a table's column, as it is stored."""
        column = bare(node)
        if not isinstance(column, exp.Column):
            return ()
        alias, wanted = name_of(column.args.get("table")), name_of(column.this)
        for name, origins in self.columns(alias):
            if name == wanted:
                return origins
        is_hidden = bool(alias) and any(name == alias for name, _ in self.sources)
        return self.outer.origins(column) if self.outer and not is_hidden else ()


def renamed(outputs: Outputs, node: exp.Expression) -> Outputs:
    """The outputs under the names of `AS alias (a, b)`, if the node has such a list."""
    alias = node.args.get("alias")
    names = list(map(name_of, alias.columns)) if isinstance(alias, exp.TableAlias) else []
    origins = [origins for _, origins in outputs] + [()] * len(names)
    return [*zip(names, origins, strict=False), *outputs[len(names) :]]


def alias_of(node: exp.Expression) -> str:
    alias = node.args.get("alias")
    return name_of(alias.this if isinstance(alias, exp.TableAlias) else alias)
