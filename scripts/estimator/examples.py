"""Training examples: descriptions of page samples, each with the right answer."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model.description import describe_sample
from pgsample.estimation.distinct.page_model.sightings import find_sightings
from pgsample.estimation.distinct.page_model.sort_order import ranked_rows
from pgsample.estimation.distinct.page_plan import page_rounds
from scripts.estimator.chance import Rng, log_uniform, pick
from scripts.estimator.oddities import with_oddity
from scripts.estimator.tables import GeneratedTable, count_values, page_bounds, random_table

_TABLES_PER_SHARD = 1000
_MOST_ROWS = 250_000
_ODD_SHARE = 0.14
_ODD_FLAG_SHARE = 0.02
_RANKED_SHARE = 0.8


def generated_tables(rng: Rng) -> Iterator[GeneratedTable]:
    for _ in range(_TABLES_PER_SHARD):
        table = random_table(rng)
        yield with_oddity(rng, table) if rng.random() < _ODD_SHARE else table


def flag_tables(rng: Rng) -> Iterator[GeneratedTable]:
    """Columns of one, two or three values, which are common in databases and rare above."""
    for _ in range(_TABLES_PER_SHARD // 4):
        rows, count = int(log_uniform(rng, 1e4, 1e6)), pick(rng, {1: 3, 2: 1, 3: 1})
        values = (count * rng.random(rows) ** rng.uniform(1, 4)).astype(np.int64)
        table = GeneratedTable(values, page_bounds(rng, rows), count, rng.random() < 0.5)
        if rng.random() < _ODD_FLAG_SHARE:
            yield with_oddity(rng, table)
        else:
            yield replace(table, thinned=pick(rng, {1: 1, log_uniform(rng, 1e-5, 0.5): 2}))


def heaped_tables(rng: Rng) -> Iterator[GeneratedTable]:
    """Amounts that are mostly round, with some finer ones among them."""
    for _ in range(_TABLES_PER_SHARD // 2):
        rows, unit = int(log_uniform(rng, 5e4, 8e5)), 10 ** int(rng.integers(1, 7))
        amounts = rng.random(rows) ** rng.uniform(1, 4) * log_uniform(rng, 5, 5000)
        is_fine = rng.random(rows) < log_uniform(rng, 0.002, 0.4)
        values = np.where(is_fine, amounts * unit, np.rint(amounts) * unit).astype(np.int64)
        yield GeneratedTable(values, page_bounds(rng, rows), count_values(values), ordered=True)


def write_examples(rng: Rng, tables: Iterable[GeneratedTable], samples: int, path: Path) -> None:
    """So many `samples` of each table."""
    features, guesses, answers = [], [], []
    for table in tables:
        for _ in range(samples):
            sample = table.sample(_random_pages(rng, table))
            if not len(sample.values):
                continue
            if not sample.ordered and rng.random() < _RANKED_SHARE:
                sample = replace(sample, ranked=ranked_rows(sample, sample.values))
            description = describe_sample(sample, find_sightings(sample))
            features.append(description.features)
            guesses.append(description.guesses)
            answers.append(math.log(table.distinct / description.seen))
    np.savez(path, features=features, guesses=guesses, answers=np.float32(answers))


def _random_pages(rng: Rng, table: GeneratedTable) -> Integers:
    held = len(table.bounds) - 1
    room = held / table.spacing if table.thinned < 1 else _MOST_ROWS * held / table.bounds[-1]
    most = min(room, 30_000, table.pages - 1)
    if table.pages > held:
        budget = log_uniform(rng, most / pick(rng, {3: 1, 30: 2, 500: 1}), most)
    else:
        shares = {log_uniform(rng, 0.005, 0.15): 62, log_uniform(rng, 5e-4, 0.01): 26}
        shares |= {rng.uniform(0.15, 0.9): 9, 1 - log_uniform(rng, 5e-4, 0.1): 3}
        budget = min(pick(rng, shares) * held, most)
    size = max(1, int(budget))
    # Through the ring, pages are drawn one by one. Its first round may still be spread evenly.
    spread = size
    if size >= 200 and size >= 0.01 * table.pages:
        spread = pick(rng, {size: 5, 0: 3, size // 5: 2})
    pages = np.concatenate([np.empty(0, np.int64), *page_rounds(table.pages, spread, rng)])
    return np.union1d(pages, rng.choice(table.pages, size - spread, replace=False))
