"""Variations on the real tables that are not held out: other orders, parts and page sizes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model.decimals import as_integers
from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.session import Query
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.identity import identity_cell, is_float, keeps_distances
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader, integers
from pgsample.postgres.heap.slices import pages_at
from scripts.estimator.chance import Rng, log_uniform, pick
from scripts.estimator.tables import GeneratedTable, count_values, page_bounds

_MOST_PAGES = 24_000
_NULL = -1
_FEWEST_ROWS = 5000
_MOST_ROWS = 1_200_000
_COLUMNS_A_VARIATION = 4


@dataclass(frozen=True)
class RealColumn:
    """Each row's rank, or _NULL; and each rank's number, if the estimator gets to see that."""

    ranks: Integers
    numbers: Integers | None

    def values_of(self, rows: Integers) -> Integers:
        """Those of NULLs mean nothing."""
        ranks = self.ranks[rows]
        return ranks.astype(np.int64) if self.numbers is None else self.numbers[ranks]


@dataclass(frozen=True)
class RealTable:
    bounds: Integers
    columns: dict[str, RealColumn]

    @classmethod
    def load(cls, path: Path) -> "RealTable":
        arrays = dict(np.load(path))
        names = [key.removeprefix("ranks ") for key in arrays if key.startswith("ranks ")]
        columns = {n: RealColumn(arrays[f"ranks {n}"], arrays.get(f"numbers {n}")) for n in names}
        return cls(arrays["bounds"], columns)


def export(dsn: str, name: str, path: Path) -> None:
    """Save the table's first pages in the form that `RealTable.load` reads."""

    def work(reader: Reader) -> None:
        pages = np.arange(min(reader.table.pages, _MOST_PAGES))
        arrays = {}
        for column in filter(identity_cell, reader.table.columns):
            counts, [codes] = read_codes(reader, "", pages_at(reader.table.heaps, pages), [column])
            identities, ranks = np.unique(codes.values[~codes.null], return_inverse=True)
            if not len(identities):
                continue
            numbers, order = _numbers_and_order(reader, column, identities, len(pages))
            every = np.full(len(codes.values), _NULL, np.int32)
            every[~codes.null] = np.argsort(order)[ranks]
            arrays |= {"bounds": np.append(0, np.cumsum(counts)), f"ranks {column.name}": every}
            if numbers is not None:
                arrays[f"numbers {column.name}"] = numbers[order]
        np.savez(path, allow_pickle=False, **arrays)

    with connect(dsn, Limits(statement_timeout=600)) as server:
        read_table(server, name, work)


def _numbers_and_order(
    reader: Reader, column: Column, identities: Integers, pages: int
) -> tuple[Integers | None, Integers]:
    """The identities as numbers, if they are any, and their indexes in the order of the values."""
    if keeps_distances(column):
        return identities, np.arange(len(identities))
    if is_float(column):
        one_page = PageSample(
            1, np.zeros(1, np.int64), np.array([len(identities)]), identities, False
        )
        whole = as_integers(one_page)
        return whole.values if whole.ordered else None, np.argsort(identities.view(np.float64))
    cell, [heap] = identity_cell(column), reader.table.heaps
    assert cell
    [(packed,)] = reader.snapshot.fetch(
        Query(
            f"SELECT string_agg({cell.sql}, '') FROM (SELECT DISTINCT {column.sql} "
            f"FROM {heap.relation_sql} WHERE ctid < '({pages},0)' AND {column.sql} IS NOT NULL "
            "ORDER BY 1) AS ascending",
            settings={"work_mem": "1GB"},
        )
    )
    return None, np.searchsorted(identities, integers(packed, cell.width))


def variations(rng: Rng, table: RealTable, count: int) -> Iterator[GeneratedTable]:
    """A few columns in each of `count` arrangements; those of many values more often."""
    columns = list(table.columns.values())
    chances = np.array([min(int(column.ranks.max()) + 1, 2000) for column in columns], float)
    for _ in range(count):
        rows, bounds = _arranged(rng, table)
        for at in rng.choice(len(columns), _COLUMNS_A_VARIATION, p=chances / chances.sum()):
            column, other = columns[at], columns[rng.integers(len(columns))]
            filled = column.ranks[rows] != _NULL
            if not filled.any():
                continue
            values, ordered = _derived(rng, column, other, rows[filled])
            own_bounds = np.append(0, np.cumsum(filled))[bounds]
            yield GeneratedTable(
                values, own_bounds, count_values(values), ordered and rng.random() < 0.88
            )


def _derived(
    rng: Rng, column: RealColumn, other: RealColumn, rows: Integers
) -> tuple[Integers, bool]:
    """The column's values or, as there are too few real columns, what a query might make of them.

    Also tells whether they are numbers.
    """
    values, is_number = column.values_of(rows), column.numbers is not None
    kinds = {"same": 55, "pair": 12, "coarser": 13}
    if is_number and other.numbers is not None and other is not column:
        kinds |= {"ratio": 25, "sum": 20, "product": 12}
    kind = pick(rng, kinds)
    if kind == "same":
        return values, is_number
    if kind == "pair":
        return column.ranks[rows].astype(np.int64) << 32 | other.ranks[rows] + 1, False
    if kind == "coarser":
        unit = _unit(values) * int(rng.choice([2, 5, 10, 60, 100]))
        return values // unit, is_number
    others = other.values_of(rows)
    one, two = values / _unit(values), others / _unit(others)
    if kind == "sum":
        derived = one + rng.choice([-1, 1]) * two
    else:
        derived = (
            one * two
            if kind == "product"
            else one / (np.abs(one) * rng.integers(2) + np.abs(two) + 1)
        )
        typical = np.abs(derived[:: 1 + len(rows) // 1000]).mean() + 1e-9
        derived *= 10.0 ** (rng.integers(2, 6) - np.rint(np.log10(typical)))
    return np.rint(np.clip(derived, -1e15, 1e15)).astype(np.int64), True


def _unit(values: Integers) -> int:
    return max(int(np.gcd.reduce(values[:: 1 + len(values) // 1000] - values[0])), 1)


def _arranged(rng: Rng, table: RealTable) -> tuple[Integers, Integers]:
    """Some of the rows in some order, and the pages that they fall on."""
    columns, total = list(table.columns.values()), int(table.bounds[-1])
    if rng.random() < 0.12:
        return np.arange(total), table.bounds
    most = min(total, _MOST_ROWS)
    size = pick(rng, {most: 2, int(log_uniform(rng, min(most / 10, 50_000), most)): 3})
    rows = np.arange(size) + rng.integers(total - size + 1)
    if rng.random() < 0.25:  # as another application might have it: only some users, say
        ranks = columns[rng.integers(len(columns))].ranks
        kept = np.flatnonzero((rng.random(ranks.max() + 2) < log_uniform(rng, 0.1, 0.8))[ranks])
        rows = kept[:_MOST_ROWS] if len(kept) >= _FEWEST_ROWS else rows
    if rng.random() < 0.2 and len(rows) > 10 * _FEWEST_ROWS:
        rows = rows[rng.random(len(rows)) < rng.uniform(0.1, 0.7)]
    for _ in range(pick(rng, {0: 10, 1: 6, 2: 3})):
        ranks = columns[rng.integers(len(columns))].ranks[rows].astype(np.int64)
        rows = rows[np.sort((ranks + 1) << 32 | np.arange(len(rows))) & 0xFFFFFFFF]
    if rng.random() < 0.05:
        rows = rng.permutation(rows)
    per_page = log_uniform(rng, 20, 230)
    even = np.append(
        np.cumsum(
            np.append(
                0, rng.normal(per_page, per_page * rng.uniform(0, 0.05), int(len(rows) / per_page))
            )
        ),
        len(rows),
    )
    if rng.random() < 0.3:
        return rows, page_bounds(rng, len(rows))
    return rows, np.unique(np.minimum(even, len(rows)).astype(np.int64))
