"""How a count's budget of pages is spent: on rounds of a uniform sample, and on chosen pages."""

from collections.abc import Iterator

import numpy as np

from pgsample.arrays import Integers
from pgsample.diagnosis.distinct.chosen_pages import ChosenPages, allowance_in
from pgsample.diagnosis.samples.page_draws import draw_rounds
from pgsample.estimation.distinct.page_plan import further_pages
from pgsample.postgres.heap.reader import Reader, joined

_SHARE_WORTH_A_ROUND = 0.06


class PageSpending:
    """Every batch of a table's columns gets the same rounds."""

    def __init__(
        self,
        reader: Reader,
        budget: int,
        fewest_pages: int,
        rng: np.random.Generator,
        *,
        by_position: bool,
    ) -> None:
        self._total, self._budget, self._rng = reader.table.pages, budget, rng
        self.chosen = ChosenPages(reader.table, allowance_in(min(budget, self._total)))
        # A budget for the whole table covers the chosen pages too.
        drawn = budget - self.chosen.left if budget < self._total else budget
        self._rounds = draw_rounds(
            reader, drawn, rng, fewest_pages=fewest_pages, by_position=by_position
        )
        self._rest: list[Integers] = []

    def rounds(self) -> Iterator[Integers]:
        """The last may be what was kept back for chosen pages and not needed."""
        yield from self._rounds
        left = self.chosen.left
        if self._budget < self._total and left > _SHARE_WORTH_A_ROUND * self._budget:
            self.chosen.left = 0
            read = np.sort(joined(self._rounds))
            self._rest.append(further_pages(self._total, read, left, self._rng))
        yield from self._rest
