"""Turns trials into Markdown tables."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median

from scripts.accuracy.generated import GENERATED
from scripts.accuracy.peers import PEERS
from scripts.accuracy.trials import NATIVE, OURS, SHARES, Trial
from scripts.datasets.registry import DATASETS, HELD_OUT

ESTIMATORS = (OURS, *PEERS, NATIVE)
GROUPS: dict[str, Callable[[str], bool]] = {
    "held out": lambda table: table in HELD_OUT,
    "trained on": lambda table: table in DATASETS and table not in HELD_OUT,
    "generated": lambda table: table in GENERATED,
}


def log_error(trial: Trial) -> float:
    """The logarithm of the q-error, max(estimate / real, real / estimate)."""
    return abs(math.log(max(trial.estimate, 1) / trial.real))


def select(trials: Iterable[Trial], share: float, estimator: str) -> list[Trial]:
    return [trial for trial in trials if (trial.share, trial.estimator) == (share, estimator)]


def typical_errors(trials: Iterable[Trial]) -> dict[str, float]:
    """Each column's median q-error."""
    errors = defaultdict(list)
    for trial in trials:
        errors[f"{trial.table}.{trial.column}"].append(log_error(trial))
    return {column: math.exp(median(logs)) for column, logs in errors.items()}


def summarize(trials: Sequence[Trial]) -> str:
    errors = [["columns", "pages", *ESTIMATORS]]
    intervals = [["columns", "pages", "log error / best peer's", "coverage", "high/low", "worst"]]
    for group, holds in GROUPS.items():
        members = [trial for trial in trials if holds(trial.table)]
        for share in SHARES if members else ():
            chosen = {estimator: select(members, share, estimator) for estimator in ESTIMATORS}
            means = {name: fmean(map(log_error, some)) for name, some in chosen.items()}
            typical = {name: typical_errors(some) for name, some in chosen.items()}
            label = [f"{len(typical[OURS])} {group}", f"{100 * share:g}%"]
            cells = [f"{math.exp(means[e]):.3f} ({max(typical[e].values()):.2f})" for e in means]
            errors.append(label + cells)
            ratio = means.pop(OURS) / min(means.values())
            worst = max(typical[OURS], key=typical[OURS].__getitem__)
            intervals.append([*label, f"{ratio:.2f}", *_interval_cells(chosen[OURS]), worst])
    return (
        f"Geometric mean q-error (the worst column's median):\n\n{_markdown(errors)}\n\n"
        f"pgsample against the best peer, and its 95% intervals:\n\n{_markdown(intervals)}"
    )


def _interval_cells(trials: Sequence[Trial]) -> list[str]:
    bounds = [(trial.low or 0, trial.real, trial.high or 0) for trial in trials]
    coverage = fmean(low <= real <= high for low, real, high in bounds)
    return [f"{coverage:.1%}", f"{median(high / max(low, 1) for low, _, high in bounds):.2f}"]


def _markdown(rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
