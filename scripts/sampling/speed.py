"""Time the library beside its peers: `python -m scripts.sampling.speed [items|file]`.

Ours and the peer's runs alternate, and each figure is the median. Needs the bench group.
"""

import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import datasketches
import more_itertools
import numpy as np

import pgsample
from pgsample import sampling
from scripts.sampling.tables import Row, compared, medians, print_table

ITEMS = 10_000_000
FILE_BYTES = 2 * 10**9
SIZES = (100, 30_000)


def on_iterators(k: int, items: list[int], weights: list[float]) -> Iterator[Row]:
    sources: dict[str, Callable[[], Iterator[int]]] = {
        "iter(list)": lambda: iter(items),
        "iter(range)": lambda: iter(range(ITEMS)),
        "generator": lambda: (item for item in items),
    }

    def run(sample: Any, source: Callable[[], Iterator[int]], weighted: bool) -> None:
        sample(source(), k, weights=iter(weights) if weighted else None)

    def drain(items: Iterator[int], k: int, weights: Iterator[float] | None) -> None:
        for iterator in (items, weights or ()):
            more_itertools.consume(iterator)

    for weighted in (False, True):
        for name, source in sources.items():
            samplers = (pgsample.sample, more_itertools.sample, drain)
            works = (partial(run, sample, source, weighted) for sample in samplers)
            yield f"{k:,}", name + ", weighted" * weighted, *compared(*medians(*works))


def on_arrays(k: int, items: list[int], weights: list[float]) -> Iterator[Row]:
    item_array, weight_array = np.array(items), np.array(weights)
    chances = weight_array / weight_array.sum()  # outside NumPy's time
    choice = partial(np.random.default_rng().choice, item_array, k, replace=False, p=chances)
    ours = partial(pgsample.sample, item_array, k, weight_array)
    yield f"{k:,}", "`sample` and NumPy's `choice`", *compared(*medians(ours, choice))

    def batch(kind: Any) -> None:
        sampler = kind(k)
        sampler.extend(item_array, weight_array)
        assert sampler.sample

    def one_by_one(kind: Any) -> None:
        """DataSketches takes no batches; this is its fastest feed, on ready-made lists."""
        deque(map(kind(k).update, items, weights), maxlen=0)

    for kind, peer in [
        (sampling.VarOpt, datasketches.var_opt_sketch),
        (sampling.EBPPS, datasketches.ebpps_sketch),
    ]:
        times = medians(partial(batch, kind), partial(one_by_one, peer), repeats=3)
        yield f"{k:,}", f"`{kind.__name__}` and DataSketches' `{peer.__name__}`", *compared(*times)


def on_a_file() -> Iterator[Row]:
    lengths = np.random.default_rng(0).integers(20, 130, 100_000)
    block = b"".join(b"x" * length + b"\n" for length in lengths)
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    with tempfile.NamedTemporaryFile() as file:
        file.writelines([block] * -(-FILE_BYTES // len(block)))
        file.flush()
        for k in SIZES:
            commands = ([Path(sys.executable).with_name("pgsample"), "sample"], ["shuf"])
            works = (partial(run, [*command, "-n", str(k), file.name]) for command in commands)
            yield f"{k:,}", *compared(*medians(*works, repeats=3))


def main() -> None:
    parts = sys.argv[1:] or ["items", "file"]
    if "items" in parts:
        data = list(range(ITEMS)), np.random.default_rng(0).random(ITEMS).tolist()
        rows = (row for k in SIZES for row in on_iterators(k, *data))
        print_table("k|input|pgsample|more_itertools|speed-up|draining the input alone", rows)
        rows = (row for k in SIZES for row in on_arrays(k, *data))
        print_table("k|weighted, on arrays|pgsample|peer|speed-up", rows)
    if "file" in parts:
        print_table("k|pgsample sample -n|shuf -n|speed-up", on_a_file())


if __name__ == "__main__":
    main()
