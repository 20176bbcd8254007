"""What ANALYZE would make of a modelled column, at any sample size."""

import math

import numpy as np

from pgsample.arrays import Reals
from pgsample.estimation.analyze.n_distinct import as_count, haas_stokes, sample_n_distinct
from pgsample.estimation.forecast.population import Population
from pgsample.estimation.runs import Runs
from pgsample.estimation.spread import spread_of


def sampling_rates(sample_size: int, pages: int, rows: float) -> tuple[float, float]:
    """The share of the pages that ANALYZE reads, and the share of their rows that it keeps."""
    page_rate = min(1.0, sample_size / max(pages, 1))
    return page_rate, min(1.0, sample_size / (page_rate * max(rows, 1)))


def predict(
    population: Population,
    sample_size: int,
    rng: np.random.Generator,
    runs: int,
    *,
    two_stage: bool = True,
    uncompared: float = 0.0,
    group: bool = False,
) -> Runs:
    """Simulated runs of ANALYZE, in which pages, and then rows, are drawn independently.

    `uncompared` is the share of values that ANALYZE takes to be unique without looking. A `group`
    of columns gets the formula of extended statistics, which has no special cases.
    """
    total = max(population.total_rows, 1)
    page_rate, row_rate = sampling_rates(
        sample_size, population.total_pages if two_stage else 1, total
    )
    never, once, mean_rows = _chances(population, page_rate, row_rate)
    again = np.clip(1 - never - once, 0, 1)

    values = np.round(population.values * (1 - uncompared)).astype(np.int64)
    # A sample of every row leaves nothing to chance, so one run stands for all.
    drawn = 1 if page_rate == row_rate == 1 else runs
    repeated = rng.binomial(values, again, (drawn, len(values)))
    single = rng.binomial(values - repeated, once / np.maximum(never + once, 1e-300)).sum(axis=1)
    non_null = population.non_null_rows
    single += rng.binomial(round(uncompared * non_null), page_rate * row_rate, drawn)
    further_rows = round(float(values @ np.maximum(mean_rows - once - 2 * again, 0)))
    nulls = round(max(total - non_null, 0) * page_rate * row_rate)

    def figure(twice: int, alone: int) -> float:
        rows = alone + 2 * twice + (further_rows if twice else 0)
        if not rows:
            return 0
        if group:
            return haas_stokes(rows, twice + alone, alone, total)
        return as_count(sample_n_distinct(rows + nulls, nulls, twice, alone, total), total)

    figures = np.sort(list(map(figure, repeated.sum(axis=1).tolist(), single.tolist())))
    figures = figures.repeat(runs // drawn)
    # Values that share a page are missed together, which the draws above leave out.
    fills = np.arange(len(population.pages_by_fill))
    all_null = _all_of(1 - page_rate * (1 - (1 - row_rate) ** fills), population.pages_by_fill)
    figures[: round(all_null * runs)] = 0
    missed = 1 - _all_of(1 - never, population.values.astype(float))
    counts = tuple(np.rint(figures).astype(np.int64).tolist())
    return Runs(counts, spread_of(figures).rounded(), all_null, missed)


def _chances(
    population: Population, page_rate: float, row_rate: float
) -> tuple[Reals, Reals, Reals]:
    """For a value of each kind: the chances of no sampled row and of one, and the mean number."""
    rows, shares, pages = population.rows, population.row_shares, population.pages
    none_on_page = np.clip(1 - page_rate * (1 - shares @ (1 - row_rate) ** rows), 0, 1)
    one_on_page = page_rate * shares @ (rows * row_rate * (1 - row_rate) ** (rows - 1))
    once = pages * one_on_page * none_on_page ** (pages - 1)
    return none_on_page**pages, once, pages * page_rate * row_rate * (shares @ rows)


def _all_of(chances: Reals, times: Reals) -> float:
    """The chance that independent events all happen, each `times` over."""
    return math.exp(float(times @ np.log(np.maximum(chances, 1e-300))))
