"""A statement's plan, beside what the planner would pay to avoid its loops or its hashed groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pgsample.postgres.connection.server import Server
from pgsample.postgres.connection.session import Query
from pgsample.workload.origins_tree import Node, plan_tree
from pgsample.workload.plans import as_the_user, current_plans
from pgsample.workload.statements import Statement

_HASH_BYTES = """
SELECT pg_catalog.pg_size_bytes(pg_catalog.current_setting('work_mem'))::pg_catalog.float8,
       pg_catalog.current_setting('hash_mem_multiplier')::pg_catalog.float8"""


@dataclass(frozen=True)
class CostedPlan:
    """The other costs are None where no plan has fewer such steps."""

    root: Node
    cost_without_loops: float | None
    cost_without_hashed_groups: float | None
    hash_bytes: float  # what a hash table may take before it spills


def is_loop(node: Node) -> bool:
    return node.kind == "Nested Loop"


def is_hashed_group(node: Node) -> bool:
    return node.kind == "Aggregate" and node.text("Strategy") == "Hashed"


def costed_plans(server: Server, statements: Sequence[Statement]) -> list[CostedPlan | None]:
    """None for a statement that cannot be planned."""

    def roots_of(chosen: Sequence[Statement], switch_off: str | None = None) -> list[Node | None]:
        plans = current_plans(server, chosen, switch_off=switch_off) if chosen else []
        return [plan_tree(each.explained) if each.explained else None for each in plans]

    def costs_without(setting: str, is_such: Callable[[Node], bool]) -> dict[int, float]:
        counts = {at: sum(map(is_such, root.walk())) for at, root in enumerate(roots) if root}
        having = [at for at, count in counts.items() if count]
        others = roots_of([statements[at] for at in having], setting)
        return {
            at: other.cost
            for at, other in zip(having, others, strict=True)
            if other and sum(map(is_such, other.walk())) < counts[at]
        }

    roots = roots_of(statements)
    unlooped = costs_without("enable_nestloop", is_loop)
    unhashed = costs_without("enable_hashagg", is_hashed_group)
    with as_the_user(server) as session:
        [(work_mem, multiplier)] = session.fetch(Query(_HASH_BYTES))
    return [
        CostedPlan(root, unlooped.get(at), unhashed.get(at), work_mem * multiplier)
        if root
        else None
        for at, root in enumerate(roots)
    ]
