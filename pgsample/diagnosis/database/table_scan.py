"""One look at one table: read its columns until each can be judged, or the pages run out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pgsample.diagnosis.columns.column_model import judged_count
from pgsample.diagnosis.columns.column_sample import CountedColumn, has_high_figure
from pgsample.diagnosis.columns.diagnosis import fault_in, may_need_statistics
from pgsample.diagnosis.columns.examination import examine_columns
from pgsample.diagnosis.columns.judged_columns import JudgedColumn, choose_judged_columns
from pgsample.diagnosis.database.findings import reported_before
from pgsample.diagnosis.database.page_budget import pages_to_meet_changes
from pgsample.diagnosis.database.results import TableResult
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.distinct.page_estimate import PageEstimate
from pgsample.estimation.verdict import FAULT_FACTOR, factor_apart, is_plainly_right, proves_too_low
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.reader import Reader

# Whether an interval, given the figure under judgement, needs no further pages.
Enough = Callable[[float, float, float], bool]

_FEWEST_PAGES_FOR_A_FAULT = 300
# A column in which this many pages hold no value is taken to hold none worth finding.
_PAGES_FOR_ALL_NULL = 1500
# A short look cannot tell on which side of 2x a gain within this factor of it lies.
_GAIN_MARGIN = 1.35
_NARROW_RATIO = 1.6
_AMPLE_SHARE = 0.15  # of a table's budget; the last round but one reaches it


@dataclass(frozen=True)
class ScanMethod:
    """Which columns of each table are read, and how closely."""

    settings: Settings
    enough: Enough
    choose: Callable[[Reader], Sequence[JudgedColumn]] = choose_judged_columns
    next_analyze: bool = False  # judge what ANALYZE would store, not what is stored
    two_looks: bool = False  # a short look first, then a full one at the columns in doubt
    with_page_map: bool = False
    only_findings: bool = False  # a column that can give none needs no model


def look_at_table(
    reader: Reader, before: TableResult, method: ScanMethod, pages: int
) -> TableResult:
    """A second look reads only the columns in doubt, and replaces what the first found of them."""
    chosen = method.choose(reader)
    wanted = [column for column in chosen if _worth_reading(before, column, method)]
    is_last = bool(before.in_doubt) or not method.two_looks
    figures = {
        c.column: before.in_doubt.get(c.column.name)
        or c.as_count(c.n_distinct_to_judge(next_analyze=method.next_analyze), 0)
        for c in wanted
    }

    def settled(figure: float | None, low: float, high: float) -> bool:
        if not low:
            # With no value seen, `high` is about 3 full pages over the share that was read.
            slots = reader.table.pages * reader.table.max_rows_per_page
            return high <= (0 if figure else 3 * slots / _PAGES_FOR_ALL_NULL)
        # With nothing stored yet, the interval has to serve whatever ANALYZE would say.
        return method.enough(high * FAULT_FACTOR if figure is None else figure, low, high)

    def good_enough(column: Column, estimate: PageEstimate) -> bool:
        figure = figures[column]
        is_settled = estimate.seen == figure == 1 or settled(figure, estimate.low, estimate.high)
        if figure and not is_last:
            is_settled |= is_plainly_right(figure, estimate)
        if column.name in before.to_read_fully:
            return False
        if (
            is_last
            and method.only_findings
            and reader.pages_read >= _AMPLE_SHARE * method.settings.pages
        ):
            # Four times the pages would add little to a narrow interval, and nothing to a proof.
            is_narrow = estimate.high < _NARROW_RATIO * estimate.low
            return is_settled or is_narrow or proves_too_low(figure, estimate.low)
        return is_settled and column.name not in before.close_calls

    found = [column for column in before.columns if column.column.name not in before.in_doubt]
    analyzed = any(column.is_analyzed for column in chosen)

    def may_await_analyze(column: CountedColumn) -> bool:
        return method.only_findings and (
            not may_need_statistics(column) or (not analyzed and reported_before(column, found))
        )

    in_doubt, to_read_fully, close_calls = {}, set(), set()
    for column in examine_columns(
        reader,
        wanted,
        replace(method.settings, pages=pages),
        good_enough,
        model_all=method.next_analyze,
        with_page_map=method.with_page_map,
        with_constraints=is_last,
        only_to_clear=not is_last,
        fewest_pages=pages_to_meet_changes(before.statistics_set),
        may_await_analyze=may_await_analyze,
    ):
        found.append(column)
        if is_last or column.is_unique or column.pages_sampled == column.table.pages:
            continue
        name, real = column.column.name, column.count
        figure = judged_count(column, column.n_distinct_to_judge(next_analyze=method.next_analyze))
        is_open = has_high_figure(column, real.estimate) or not (
            settled(figure, real.low, real.high)
            or (real.all_recur and is_plainly_right(figure, real))
        )
        fault = (
            None
            if is_open
            else fault_in(column, next_analyze=method.next_analyze or column.stored is None)
        )
        if fault and fault.impact and factor_apart(fault.impact.gain, FAULT_FACTOR) < _GAIN_MARGIN:
            close_calls.add(name)
        if column.values_in_doubt or (fault and _may_be_traded(column)):
            to_read_fully.add(name)
        if (
            is_open
            or name in to_read_fully | close_calls
            or (fault and column.pages_sampled < _FEWEST_PAGES_FOR_A_FAULT)
        ):
            in_doubt[name] = figure
    return replace(
        before,
        table=reader.table,
        analyzed=analyzed,
        columns=tuple(found),
        in_doubt=in_doubt,
        to_read_fully=frozenset(to_read_fully),
        close_calls=frozenset(close_calls),
    )


def _worth_reading(before: TableResult, judged: JudgedColumn, method: ScanMethod) -> bool:
    column = judged.column
    if before.in_doubt:
        return column.name in before.in_doubt
    is_right = column.unique and judged.table.partitioned and judged.n_distinct == -1
    known_unique = is_right or (judged.is_unique and judged.n_distinct is not None)
    # The planner goes on using a figure that ANALYZE no longer renews.
    has_figure = (
        bool(column.target or column.members)
        or judged.n_distinct_to_judge(next_analyze=method.next_analyze) is not None
    )
    return has_figure and not known_unique


def _may_be_traded(column: CountedColumn) -> bool:
    """Whether an override below the real count may be right, which takes many pages to tell."""
    return bool(column.override) and (column.stored or 0) < column.count.low
