"""The settings that an empty partition should take from the others, for `scan` and `fix`.

Only what suits a partition of any size is handed on: a higher target, and an override that is a
fraction of the rows and holds for the first of them too. A count would be wrong for a long time.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pgsample.diagnosis.database.overrides import OverrideProblem
from pgsample.errors import PgsampleError
from pgsample.estimation.verdict import FAULT_FACTOR, factor_apart
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.catalog.inventory import CatalogTable, list_overrides, list_targets
from pgsample.postgres.catalog.selection import find_column
from pgsample.postgres.connection.server import Server
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.slices import pages_at
from pgsample.postgres.maintenance.changes import ColumnChange

logger = logging.getLogger(__name__)

_YOUNG_SHARE = 1 / 30  # a month's first day
_MOST_YOUNG_PAGES = 300
# Short of a fault, as a still younger partition is further off.
_YOUNG_FACTOR = 1.5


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


@dataclass
class Recipes:
    """Finds what empty partitions lack. If `strict`, a partition that is not read is an error."""

    server: Server
    inheritance: Inheritance
    strict: bool = False
    pages_read: int = 0

    def lacks(
        self, tables: Collection[CatalogTable], changes: Sequence[ColumnChange] = ()
    ) -> list[Lack]:
        """What the empty partitions among `tables` lack, once `changes` are made.

        One with rows is judged by its own count, and so is never said to lack anything.
        """
        empty: dict[tuple[CatalogTable, ...], list[CatalogTable]] = defaultdict(list)
        nearest = cache(partial(_nearest_with_rows, self.inheritance))
        for table in filter(is_empty_child, tables):
            if filled := nearest(table.parents[0]):
                empty[filled].append(table)
        return [
            lack
            for filled, partitions in empty.items()
            for column, held in _settings(self.server, [*filled, *partitions], changes).items()
            for lack in self._of_column(column, held, filled, partitions)
        ]

    def _of_column(
        self,
        column: str,
        held: dict[int, Recipe],
        filled: Sequence[CatalogTable],
        empty: Sequence[CatalogTable],
    ) -> Iterator[Lack]:
        raised = [t for t in filled if held[t.oid].target and held[t.oid].is_raised]
        usual = Recipe(target=held[raised[0].oid].target if 2 * len(raised) > len(filled) else None)
        if model := _newest_with_usual_fraction(held, filled):
            its = held[model.oid]
            is_needed = any(held[table.oid].n_distinct is None for table in empty)
            if is_needed and self._held_when_young(model, column, -(its.n_distinct or 0)):
                # The override was weighed together with that target, and may do harm without it.
                usual = its if model in raised else replace(usual, n_distinct=its.n_distinct)
        for table in empty:
            own = held[table.oid]
            lacking = Recipe(
                usual.n_distinct if own.n_distinct is None else None,
                usual.target if own.target is None else None,
            )
            if lacking != Recipe():
                yield Lack(table, column, lacking)

    def _held_when_young(self, table: CatalogTable, column: str, share: float) -> bool:
        """Whether the fraction is right for the first pages, which no seed changes."""

        def holds(reader: Reader) -> bool:
            pages = min(math.ceil(_YOUNG_SHARE * reader.table.pages), _MOST_YOUNG_PAGES)
            first = pages_at(reader.table.heaps, np.arange(pages))
            wanted = [find_column(reader.table, column)]
            _, [codes] = read_codes(reader, "Reading a partition's first rows", first, wanted)
            self.pages_read += reader.pages_read
            count, rows = len(np.unique(codes.values[~codes.null])), len(codes.values)
            return bool(count) and factor_apart(count, share * rows) < _YOUNG_FACTOR

        try:
            return read_table(self.server, table.display_name, holds)
        except PgsampleError as error:
            if self.strict:
                raise
            logger.info("The fraction of %s is not handed on: %s", table.display_name, error)
            return False


def _nearest_with_rows(inheritance: Inheritance, parent_oid: int) -> tuple[CatalogTable, ...]:
    """The partitions with rows under that parent, or else under its parent, the newest first."""
    parent = inheritance.by_oid.get(parent_oid)
    if not (parent and parent.partitioned):
        return ()
    filled = [t for t in inheritance.with_descendants([parent]) if t.pages and not t.partitioned]
    if not filled and parent.parents:
        return _nearest_with_rows(inheritance, parent.parents[0])
    return tuple(sorted(filled, key=lambda table: -table.oid))


def _settings(
    server: Server, tables: Sequence[CatalogTable], changes: Sequence[ColumnChange]
) -> dict[str, dict[int, Recipe]]:
    """By column, and then by table; one with no settings gives an empty recipe."""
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


def _newest_with_usual_fraction(
    held: dict[int, Recipe], newest_first: Sequence[CatalogTable]
) -> CatalogTable | None:
    """The newest partition with a fraction, if most have one like it. An odd one is no pattern."""
    fractions = {t: n for t in newest_first if (n := held[t.oid].n_distinct or 0) < 0}
    if not fractions:
        return None
    newest, its = next(iter(fractions.items()))
    alike = sum(1 / FAULT_FACTOR < other / its < FAULT_FACTOR for other in fractions.values())
    return newest if 2 * alike > len(newest_first) else None
