"""Train the distinct estimator's network on generated tables, and write its weights."""

import argparse
from pathlib import Path

from pgsample.estimation.distinct.page_model.network import WEIGHTS
from scripts.estimator.examples import write_shard
from scripts.estimator.training import train

# Those behind the weights in the package; any others would do as well.
SEEDS = [*range(19), *range(28, 37)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.estimator", description=__doc__)
    parser.add_argument("cache", type=Path, help="folder for examples; those in it are reused")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS, help="2,000 tables each")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS)
    args = parser.parse_args()

    args.cache.mkdir(parents=True, exist_ok=True)
    shards = [args.cache / f"{seed}.npz" for seed in args.seeds]
    for seed, shard in zip(args.seeds, shards, strict=True):
        if not shard.exists():
            write_shard(seed, shard)
            print(f"wrote {shard}", flush=True)
    train(shards, args.epochs).save(args.output)


if __name__ == "__main__":
    main()
