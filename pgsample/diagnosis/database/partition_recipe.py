"""The settings that an empty partition should take from the others, for `scan` and `fix`.

Only what does not depend on a partition's size is handed on: a higher target, and an override that
is a fraction of the rows. A count would be wrong until the partition had filled.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from pgsample.diagnosis.database.overrides import OverrideProblem
from pgsample.estimation.verdict import FAULT_FACTOR
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.catalog.inventory import CatalogTable, list_overrides, list_targets
from pgsample.postgres.connection.server import Server
from pgsample.postgres.maintenance.changes import ColumnChange


@dataclass(frozen=True)
class Recipe:
    """A column's n_distinct option and statistics target; None where it has none."""

    n_distinct: float | None = None
    target: int | None = None
    is_raised: bool = True  # whether that target is above the default


@dataclass(frozen=True)
class Lack:
    """What one column of an empty partition is to be given."""

    table: CatalogTable
    column: str
    recipe: Recipe

    def problem(self) -> OverrideProblem:
        option = "n_distinct" if self.recipe.n_distinct else "statistics"
        value = float(self.recipe.n_distinct or self.recipe.target or 0)
        name = self.table.display_name
        return OverrideProblem(name, self.column, "missing_on_partition", option, value)


def is_empty_child(table: CatalogTable) -> bool:
    return bool(table.parents) and not (table.partitioned or table.pages or table.locked)


def lacks_of_empty_partitions(
    server: Server,
    inheritance: Inheritance,
    tables: Collection[CatalogTable],
    changes: Sequence[ColumnChange] = (),
) -> Iterator[Lack]:
    """What the empty partitions among `tables` lack, once `changes` are made.

    One with rows is judged by its own count, and so is never said to lack anything.
    """
    empty: dict[int, list[CatalogTable]] = defaultdict(list)
    for table in filter(is_empty_child, tables):
        empty[table.parents[0]].append(table)
    for parent, partitions in empty.items():
        if not (filled := _nearest_with_rows(inheritance, parent)):
            continue
        for column, held in _settings(server, [*filled, *partitions], changes).items():
            usual = _usual([held.get(table.oid, Recipe()) for table in filled])
            for table in partitions:
                own = held.get(table.oid, Recipe())
                lacking = Recipe(
                    usual.n_distinct if own.n_distinct is None else None,
                    usual.target if own.target is None else None,
                )
                if lacking != Recipe():
                    yield Lack(table, column, lacking)


def _nearest_with_rows(inheritance: Inheritance, parent_oid: int) -> list[CatalogTable]:
    """The partitions with rows under that parent, or else under its parent, the newest first."""
    parent = inheritance.by_oid.get(parent_oid)
    if not (parent and parent.partitioned):
        return []
    filled = [t for t in inheritance.with_descendants([parent]) if t.pages and not t.partitioned]
    if not filled and parent.parents:
        return _nearest_with_rows(inheritance, parent.parents[0])
    return sorted(filled, key=lambda table: -table.oid)


def _settings(
    server: Server, tables: Sequence[CatalogTable], changes: Sequence[ColumnChange]
) -> dict[str, dict[int, Recipe]]:
    """By column, and then by table."""
    found: dict[str, dict[int, Recipe]] = defaultdict(lambda: defaultdict(Recipe))
    for override in list_overrides(server, tables):
        if not override.inherited:
            found[override.column][override.table] = Recipe(override.value)
    for target in list_targets(server, tables):
        held, oid = found[target.column], target.table
        held[oid] = replace(held[oid], target=target.value, is_raised=target.is_raised)
    for change in changes:
        if change.column.members or change.column.index:
            continue
        held, oid = found[change.column.name], change.table.oid
        if change.n_distinct is not None and change.option == "n_distinct":
            held[oid] = replace(held[oid], n_distinct=change.n_distinct or None)
        if change.target:
            held[oid] = replace(held[oid], target=change.target, is_raised=True)
    return found


def _usual(newest_first: Sequence[Recipe]) -> Recipe:
    """What most partitions have, with the newest one's figures. An odd one sets no pattern."""
    fractions = [(-n, each) for each in newest_first if (n := each.n_distinct or 0) < 0]
    raised = [each for each in newest_first if each.target and each.is_raised]
    target = raised[0].target if 2 * len(raised) > len(newest_first) else None
    if fractions:
        share, newest = fractions[0]
        alike = sum(1 / FAULT_FACTOR < other / share < FAULT_FACTOR for other, _ in fractions)
        if 2 * alike > len(newest_first):
            # The override was weighed together with that target, and may do harm without it.
            return Recipe(-share, newest.target if newest in raised else target)
    return Recipe(target=target)
