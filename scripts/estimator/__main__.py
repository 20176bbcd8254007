"""Train the distinct estimator's two networks, and write their weights into the package."""

import argparse
import zlib
from pathlib import Path

import numpy as np

from pgsample.estimation.distinct.page_model.description import PROFILE_FEATURES, PROFILE_GUESSES
from pgsample.estimation.distinct.page_model.network import PROFILE_WEIGHTS, WEIGHTS
from scripts.datasets import DATASETS, HELD_OUT, load
from scripts.estimator.examples import flag_tables, generated_tables, heaped_tables, write_examples
from scripts.estimator.real_tables import RealTable, export, variations
from scripts.estimator.training import load_examples, train

_GENERATORS = [*[generated_tables] * 28, flag_tables, flag_tables, heaped_tables]  # a shard each
_SAMPLES_OF_GENERATED = 10
_ARRANGEMENTS = 250
_SAMPLES_OF_REAL = 6
_HIDDEN = (192, 192, 128)
_PROFILE_HIDDEN = (96, 64)


def generated_shard(seed: int, cache: Path) -> Path:
    path = cache / f"generated-{seed}.npz"
    if not path.exists():
        rng = np.random.default_rng(seed)
        write_examples(rng, _GENERATORS[seed](rng), _SAMPLES_OF_GENERATED, path)
    return path


def real_shard(dsn: str, name: str, cache: Path) -> Path:
    path, exported = cache / f"real-{name}.npz", cache / "table.npz"
    if not path.exists():
        load(dsn, name)
        export(dsn, name, exported)
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        tables = variations(rng, RealTable.load(exported), _ARRANGEMENTS)
        write_examples(rng, tables, _SAMPLES_OF_REAL, path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.estimator", description=__doc__)
    parser.add_argument("cache", type=Path, help="folder for examples; those in it are reused")
    parser.add_argument("-d", "--dsn", default="", help="where the real tables are, or will be")
    parser.add_argument("--steps", type=int, default=24_000)
    args = parser.parse_args()

    args.cache.mkdir(parents=True, exist_ok=True)
    shards = [generated_shard(seed, args.cache) for seed in range(len(_GENERATORS))]
    shards += [real_shard(args.dsn, name, args.cache) for name in DATASETS if name not in HELD_OUT]
    features, guesses, answers = load_examples(shards)
    first = features[:, :PROFILE_FEATURES], guesses[:, :PROFILE_GUESSES]
    train(*first, answers, _PROFILE_HIDDEN, args.steps // 2).save(PROFILE_WEIGHTS)
    train(features, guesses, answers, _HIDDEN, args.steps).save(WEIGHTS)


if __name__ == "__main__":
    main()
