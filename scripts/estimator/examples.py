"""Training examples: descriptions of page samples, each with the right answer."""

import math
from pathlib import Path

import numpy as np

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model.description import describe_sample
from pgsample.estimation.distinct.page_plan import page_rounds
from scripts.estimator.chance import Rng, log_uniform, pick
from scripts.estimator.tables import GeneratedTable, random_table

TABLES_PER_SHARD = 2000
_SAMPLES_PER_TABLE = 8
_MOST_ROWS = 250_000


def write_shard(seed: int, path: Path) -> None:
    rng = np.random.default_rng(seed)
    features, guesses, answers = [], [], []
    for _ in range(TABLES_PER_SHARD):
        table = random_table(rng)
        for _ in range(_SAMPLES_PER_TABLE):
            sample = table.sample(_random_pages(rng, table))
            if len(sample.values):
                description = describe_sample(sample)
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
        shares = {log_uniform(rng, 0.005, 0.15): 66, log_uniform(rng, 5e-4, 0.01): 16}
        shares |= {rng.uniform(0.15, 0.9): 14, 1 - log_uniform(rng, 5e-4, 0.1): 4}
        budget = min(pick(rng, shares) * held, most)
    rounds = page_rounds(table.pages, max(1, int(budget)), rng)
    return np.sort(np.concatenate(list(rounds)))
