"""One look at one table: read its columns until each can be judged, or the pages run out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pgsample.diagnosis.columns.column_model import fault_in, judged_count, model_column
from pgsample.diagnosis.columns.column_sample import CountedColumn, sample_columns
from pgsample.diagnosis.columns.judged_columns import JudgedColumn, choose_judged_columns
from pgsample.diagnosis.database.page_budget import pages_to_meet_changes
from pgsample.diagnosis.database.results import TableResult
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.distinct.page_estimate import PageEstimate
from pgsample.estimation.verdict import FAULT_FACTOR, is_plainly_right
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.reader import Reader

# Whether an interval, given the figure under judgement, needs no further pages.
Enough = Callable[[float, float, float], bool]

_FEWEST_PAGES_FOR_A_FAULT = 300
# A column in which this many pages hold no value is taken to hold none worth finding.
_PAGES_FOR_ALL_NULL = 1500


@dataclass(frozen=True)
class ScanMethod:
    """Which columns of each table are read, and how closely."""

    settings: Settings
    enough: Enough
    choose: Callable[[Reader], Sequence[JudgedColumn]] = choose_judged_columns
    next_analyze: bool = False  # judge what ANALYZE would store, not what is stored
    two_looks: bool = False  # a short look first, then a full one at the columns in doubt
    with_layout: bool = False

    def n_distinct_to_judge(self, column: JudgedColumn) -> float | None:
        """The n_distinct to judge; None for the next ANALYZE's."""
        return column.n_distinct_to_judge(next_analyze=self.next_analyze)


def look_at_table(
    reader: Reader, before: TableResult, method: ScanMethod, pages: int
) -> TableResult:
    """A second look reads only the columns in doubt, and replaces what the first found of them."""
    chosen = method.choose(reader)
    wanted = [column for column in chosen if _worth_reading(before, column, method)]
    is_last = bool(before.in_doubt) or not method.two_looks
    figures = {
        c.column: before.in_doubt.get(c.column.name) or c.as_count(method.n_distinct_to_judge(c), 0)
        for c in wanted
    }

    def settled(figure: float | None, low: float, high: float) -> bool:
        if not low:
            # With no value seen, `high` is about 3 over the share of the pages that were read.
            return high <= (0 if figure else 3 * reader.table.pages / _PAGES_FOR_ALL_NULL)
        # With nothing stored yet, the interval has to serve whatever ANALYZE would say.
        return method.enough(high * FAULT_FACTOR if figure is None else figure, low, high)

    def good_enough(column: Column, estimate: PageEstimate) -> bool:
        is_constant = estimate.seen == figures[column] == 1
        return is_constant or settled(figures[column], estimate.low, estimate.high)

    def is_in_doubt(column: CountedColumn, figure: float) -> bool:
        real = column.count
        if not settled(figure, real.low, real.high):
            return not (real.all_recur and is_plainly_right(figure, real))
        is_short = column.pages_sampled < _FEWEST_PAGES_FOR_A_FAULT
        return is_short and fault_in(column, method.n_distinct_to_judge(column)) is not None

    found = [column for column in before.columns if column.column.name not in before.in_doubt]
    in_doubt = {}
    for column, sample in sample_columns(
        reader,
        wanted,
        replace(method.settings, pages=pages),
        good_enough,
        with_constraints=is_last,
        fewest_pages=pages_to_meet_changes(before.statistics_set),
    ):
        if _needs_model(column, method):
            seed, with_layout = method.settings.seed, method.with_layout
            column = model_column(reader, column, sample, seed, with_layout=with_layout)
        figure = judged_count(column, method.n_distinct_to_judge(column))
        found.append(column)
        if not is_last and sample.share < 1 and is_in_doubt(column, figure):
            in_doubt[column.column.name] = figure
    analyzed = any(column.n_distinct is not None for column in chosen)
    return replace(before, analyzed=analyzed, columns=tuple(found), in_doubt=in_doubt)


def _needs_model(column: CountedColumn, method: ScanMethod) -> bool:
    figures = [method.n_distinct_to_judge(column), *([column.override] if column.override else [])]
    return not all(map(column.is_plainly_right, figures))


def _worth_reading(before: TableResult, judged: JudgedColumn, method: ScanMethod) -> bool:
    column, table = judged.column, before.statistics_set.table
    if before.in_doubt:
        return column.name in before.in_doubt
    indexes_hold = table.partitioned or not before.statistics_set.inherited
    known_unique = indexes_hold and column.number in table.unique_keys and judged.n_distinct == -1
    # The planner goes on using a figure that ANALYZE no longer renews.
    has_figure = (
        bool(column.target or column.members) or method.n_distinct_to_judge(judged) is not None
    )
    return has_figure and not known_unique
