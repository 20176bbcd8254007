"""A column's distinct count from every row of some of its pages.

docs/distinct-estimator.md explains the method and its limits.
"""

import math
from dataclasses import dataclass

import numpy as np

from pgsample.estimation.distinct.page_model.description import describe_sample
from pgsample.estimation.distinct.page_model.network import trained_network
from pgsample.estimation.distinct.page_model.sample import PageSample

# Real tables are less regular than the generated ones that the network learned its intervals from.
_WIDENING = 1.15
_TIGHT_RATIO = 1.1
_SEVERAL_PAGES = 3


@dataclass(frozen=True)
class PageEstimate:
    """A count from some pages. `low` and `high` span 95%, and `seen` values are certain."""

    estimate: float
    low: float
    high: float
    seen: int
    all_recur: bool = False  # every value was seen on several pages


def estimate_distinct(sample: PageSample) -> PageEstimate:
    """The pages must be spread over the whole table, as those of `page_rounds` are."""
    if len(sample.pages) >= sample.total_pages:
        ascending = np.sort(sample.values)
        seen = len(ascending) and 1 + int(np.count_nonzero(ascending[1:] != ascending[:-1]))
        return PageEstimate(seen, seen, seen, seen)
    if not len(sample.values):
        return PageEstimate(0, 0, _most_pages_missed(sample), 0)

    description = describe_sample(sample)
    [predicted] = trained_network().predict(description.features[None], description.guesses[None])
    middle = float(predicted[1])
    low, estimate, high = (
        description.seen * math.exp(max(middle + _WIDENING * (quantile - middle), 0))
        for quantile in predicted.tolist()
    )
    all_recur = description.fewest_pages >= _SEVERAL_PAGES
    return PageEstimate(estimate, low, high, description.seen, all_recur)


def is_tight(estimate: PageEstimate) -> bool:
    """Whether further pages would add too little to be worth reading."""
    return estimate.high < max(_TIGHT_RATIO * estimate.low, estimate.low + 1)


def _most_pages_missed(sample: PageSample) -> float:
    """How many pages could hold a value, if 1 sample in 20 would still meet none of them."""
    if not len(sample.pages):
        return sample.total_pages
    return max(math.log(0.05) / math.log1p(-sample.share), 1)
