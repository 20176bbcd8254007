"""A scan's faulty columns, ranked by the workload's time at stake, and then by their harm."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.column_sample import CountedColumn
from pgsample.diagnosis.columns.diagnosis import fault_in
from pgsample.diagnosis.database.results import TableResult
from pgsample.diagnosis.database.workload import Workload
from pgsample.estimation.verdict import FAULT_FACTOR

_KEY_WEIGHT = 4


@dataclass(frozen=True)
class Finding(ColumnReport):
    """A column that is or may be wrong. Its two-stage and uniform figures are modelled.

    A column that is wrong in several parts of one partitioned table is a single finding. It is
    about the whole if that is wrong, else about the worst part, and lists the others.

    Attributes
    ----------
    table : the table's name, as SQL would write it
    column : the same as `name`
    inherited : whether the figures cover the table's children or partitions too
    rows : the table's rows
    indexed : whether the column is in an index other than GIN
    foreign_key : whether it is in a foreign key
    harm : log2 of the error, times the root of the pages, times 4 for a key; it ranks equal stakes
    stake : the rank: the seconds in pg_stat_statements, or the given queries' cost, that the fault
        may account for; None without a workload
    queries : the workload's statements that use the column, the highest stake first
    root : the partitioned table that `table` is part of, or else `table`
    partitions : the findings for the same column in the other parts of `root`
    """

    table: str
    column: str
    inherited: bool
    rows: int
    indexed: bool
    foreign_key: bool
    harm: float
    stake: float | None
    queries: tuple[str, ...]
    root: str
    partitions: tuple["Finding", ...] = ()


def finding_for(
    result: TableResult,
    column: CountedColumn,
    report: ColumnReport,
    workload: Workload | None,
) -> Finding:
    statistics_set = result.statistics_set
    table, members = statistics_set.table, column.column.members or [column.column]
    indexed, foreign_key = all(c.indexed for c in members), all(c.foreign_key for c in members)
    error = report.impact.severity if report.impact else report.error
    doublings = math.log2(max(error or 0, FAULT_FACTOR))
    weight = _KEY_WEIGHT if indexed or foreign_key else 1
    stakes = None
    if workload and workload.summary.statements:
        is_blank = "no_statistics" in report.causes and not result.analyzed
        stakes = workload.stakes(column, report, whole_table=is_blank)
    return Finding(
        **vars(report),
        table=table.display_name,
        column=report.name,
        inherited=statistics_set.inherited,
        rows=round(column.rows),
        indexed=indexed,
        foreign_key=foreign_key,
        harm=round(doublings * math.sqrt(column.table.pages) * weight, 1),
        stake=None if stakes is None else round(sum(stakes.values()), 6),
        queries=tuple(stakes or ()),
        root=statistics_set.root.display_name,
    )


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The highest stake first and those with no remedy last, a partitioned table's together."""
    together: dict[tuple[str, str, bool], list[Finding]] = defaultdict(list)
    for finding in sorted(
        findings, key=lambda f: (not f.worth_acting_on, f.table != f.root, *_rank(f))
    ):
        # A plain parent's statistics for its own rows are no part of its inherited ones.
        own_rows = finding.table == finding.root and not finding.inherited
        together[finding.root, finding.column, own_rows].append(finding)
    # Harm goes with the square root of size, so the parts add up as one table of their size would.
    merged = (
        replace(
            first,
            partitions=tuple(others),
            harm=round(max(first.harm, math.hypot(*(part.harm for part in others))), 1),
            stake=None if first.stake is None else sum(f.stake or 0 for f in (first, *others)),
            queries=tuple(dict.fromkeys(label for f in (first, *others) for label in f.queries)),
        )
        for first, *others in together.values()
    )
    return tuple(sorted(merged, key=lambda f: (not f.worth_acting_on, *_rank(f))))


def _rank(finding: Finding) -> tuple[float, bool, float]:
    return -(finding.stake or 0), not finding.queries, -finding.harm


def faults_of(
    result: TableResult, *, next_analyze: bool
) -> Iterator[tuple[CountedColumn, ColumnReport | None]]:
    """Each column, with its report unless it is healthy.

    A table with no statistics at all has that fault once, on a key if it can be.
    """
    for column in sorted(result.columns, key=_keys_first):
        fault = fault_in(column, next_analyze=next_analyze)
        next_analyze |= bool(fault and "no_statistics" in fault.causes and not result.analyzed)
        yield column, fault


def reported_before(column: CountedColumn, others: Iterable[CountedColumn]) -> bool:
    """Whether `faults_of` puts a table's lack of any statistics on one of the other columns."""
    earlier = (other for other in others if _keys_first(other) < _keys_first(column))
    faults = map(fault_in, earlier)
    return any(fault and "no_statistics" in fault.causes for fault in faults)


def _keys_first(column: CountedColumn) -> tuple[bool, int]:
    return not column.is_key, column.column.number
