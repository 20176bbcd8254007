"""Every row of some of a table's pages, for one column."""

from dataclasses import dataclass

import numpy as np

from pgsample.arrays import Integers


@dataclass(frozen=True)
class PageSample:
    """`counts` are the non-NULL rows of each of the ascending `pages`, `values` those rows.

    Values are hashes or ranks or, if `ordered`, the integers, dates or timestamps themselves.
    """

    total_pages: int
    pages: Integers
    counts: Integers
    values: Integers
    ordered: bool

    @property
    def share(self) -> float:
        return len(self.pages) / self.total_pages

    @property
    def first_rows(self) -> Integers:
        """Where each page that has any values starts in `values`."""
        filled = self.counts[self.counts > 0]
        return np.cumsum(filled) - filled
