"""Timings, and results as Markdown tables, ready for the docs."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from statistics import median

Row = tuple[object, ...]
Work = Callable[[], object]


def medians(
    *works: Work, repeats: int = 9, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    works[0]()  # compiles, imports, and fills the page cache
    times: list[list[float]] = [[] for _ in works]
    turns = deque(zip(works, times, strict=True))
    for _ in range(repeats):
        turns.rotate()  # whoever runs first finds the caches in another state
        for work, taken in turns:
            start = clock()
            work()
            taken.append(clock() - start)
    return list(map(median, times))


def compared(ours: float, theirs: float, *others: float) -> Row:
    ours_ms, theirs_ms, *others_ms = (f"{1000 * t:,.0f} ms" for t in (ours, theirs, *others))
    return ours_ms, theirs_ms, f"{theirs / ours:.2f}x", *others_ms


def print_table(headers: str, rows: Iterable[Row]) -> None:
    """`headers` are separated by bars. Each row is printed as soon as it is measured."""
    names = tuple(headers.split("|"))
    for lines in ([names, ("---",) * len(names)], rows):
        for line in lines:
            print(f"| {' | '.join(map(str, line))} |", flush=True)
    print()
