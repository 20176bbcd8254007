"""A scan's faulty columns, ranked by the harm that they may do."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.column_sample import CountedColumn
from pgsample.diagnosis.columns.diagnosis import fault_in
from pgsample.diagnosis.database.results import TableResult
from pgsample.diagnosis.database.statistics_sets import StatisticsSet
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
    harm : the rank: log2 of the error, times the root of the pages, times 4 for a key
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
    root: str
    partitions: tuple["Finding", ...] = ()


def finding_for(
    statistics_set: StatisticsSet, column: CountedColumn, report: ColumnReport
) -> Finding:
    table, members = statistics_set.table, column.column.members or [column.column]
    indexed, foreign_key = all(c.indexed for c in members), all(c.foreign_key for c in members)
    error = report.impact.severity if report.impact else report.error
    doublings = math.log2(max(error or 0, FAULT_FACTOR))
    weight = _KEY_WEIGHT if indexed or foreign_key else 1
    return Finding(
        **vars(report),
        table=table.display_name,
        column=report.name,
        inherited=statistics_set.inherited,
        rows=round(column.rows),
        indexed=indexed,
        foreign_key=foreign_key,
        harm=round(doublings * math.sqrt(column.table.pages) * weight, 1),
        root=statistics_set.root.display_name,
    )


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The most harmful first and those with no remedy last, a partitioned table's together."""
    together: dict[tuple[str, str, bool], list[Finding]] = defaultdict(list)
    for finding in sorted(
        findings, key=lambda f: (not f.worth_acting_on, f.table != f.root, -f.harm)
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
        )
        for first, *others in together.values()
    )
    return tuple(sorted(merged, key=lambda finding: (not finding.worth_acting_on, -finding.harm)))


def faults_of(
    result: TableResult, *, next_analyze: bool
) -> Iterator[tuple[CountedColumn, ColumnReport | None]]:
    """Each column, with its report unless it is healthy.

    A table with no statistics at all has that fault once, on a key if it can be.
    """
    for column in sorted(result.columns, key=lambda c: (not c.is_key, c.column.number)):
        fault = fault_in(column, next_analyze=next_analyze)
        next_analyze |= bool(fault and "no_statistics" in fault.causes and not result.analyzed)
        yield column, fault
