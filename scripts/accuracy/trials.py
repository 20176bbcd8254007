"""Runs every estimator on one table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import psycopg
from psycopg import sql

import pgsample
from pgsample.estimation.analyze.n_distinct import as_count
from pgsample.postgres.catalog.tables import ROWS_PER_TARGET, Table
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.slices import PageSlice
from pgsample.postgres.maintenance.trial_analyze import trial_analyze
from scripts.accuracy.peers import PEERS, page_profile

OURS = "pgsample"
NATIVE = "ANALYZE"
SHARES = (0.08, 0.01, 0.001)


@dataclass(frozen=True)
class Trial:
    """Only pgsample gives an interval."""

    table: str
    column: str
    real: int
    share: float
    estimator: str
    estimate: float
    low: float | None = None
    high: float | None = None


def run_trials(dsn: str, name: str, seeds: int, fewest_values: int) -> Iterator[Trial]:
    with connect(dsn, Limits()) as server:
        table = read_table(server, name, lambda reader: reader.table)
        rows, counts = _real_counts(dsn, table)
        real = {column: count for column, count in counts.items() if count >= fewest_values}
        for share in SHARES:
            pages = max(1, round(share * table.pages))
            found = []
            for seed in range(seeds):
                ours = pgsample.distinct(dsn, name, columns=list(real), pages=pages, seed=seed)
                assert ours.pages_read <= pages
                for column in ours.columns:
                    count = column.distinct
                    assert count is not None
                    assert count.method == "pages", "the benchmark's tables must have no indexes"
                    found.append((column.name, OURS, count.estimate, count.low, count.high))
                found += read_table(server, name, _Peers(list(real), pages, seed))
            # The lowest target still reads 300 pages, which on a small table is more than its due.
            target = max(1, round(pages / ROWS_PER_TARGET))
            for stats in trial_analyze(server, table, seeds, target):
                found += [(c, NATIVE, as_count(stats[c].n_distinct, rows)) for c in real]
            yield from (Trial(name, c, real[c], share, *figures) for c, *figures in found)


def _real_counts(dsn: str, table: Table) -> tuple[int, dict[str, int]]:
    with psycopg.connect(dsn) as conn:

        def count(what: str) -> int:
            query = sql.SQL("SELECT count({}) FROM {}")
            [(found,)] = conn.execute(query.format(sql.SQL(what), sql.SQL(table.display_name)))
            return int(found)

        conn.execute("SET LOCAL work_mem = '1GB'")
        return count("*"), {c.name: count(f"DISTINCT {c.sql}") for c in table.columns}


@dataclass(frozen=True)
class _Peers:
    """Every peer's estimate from the same uniformly drawn pages."""

    names: list[str]
    pages: int
    seed: int

    def __call__(self, reader: Reader) -> list[tuple[str, str, float]]:
        [heap] = reader.table.heaps
        columns = [column for column in reader.table.columns if column.name in self.names]
        pages = np.random.default_rng(self.seed).choice(heap.pages, self.pages, replace=False)
        counts, codes = read_codes(reader, "Reading", [PageSlice(heap, np.sort(pages))], columns)
        page_of_row = np.repeat(np.arange(self.pages), counts)
        found = []
        for column, code in zip(columns, codes, strict=True):
            profile = page_profile(page_of_row[~code.null], code.values[~code.null])
            for peer, formula in PEERS.items():
                estimate = formula(profile, self.pages / heap.pages) if profile.any() else 0
                found.append((column.name, peer, float(max(estimate, profile.sum()))))
        return found
