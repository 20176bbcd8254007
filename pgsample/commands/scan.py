"""`scan`: a database's wrong distinct counts, the most harmful first."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Unpack

from pgsample import defaults
from pgsample.arguments import as_list, choose_seed
from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.column_sample import ColumnSample
from pgsample.diagnosis.columns.judged_columns import choose_judged_columns
from pgsample.diagnosis.columns.pictures import MOST_PICTURED, Pictures, pictures_of
from pgsample.diagnosis.database.database_scan import (
    DatabaseScan,
    TableCheck,
    Visit,
    rules_out_fault,
    status_of,
)
from pgsample.diagnosis.database.overrides import (
    OverrideProblem,
    problem_in_data,
    problems_in_catalog,
)
from pgsample.diagnosis.database.statistics_sets import StatisticsSet, statistics_sets
from pgsample.diagnosis.distinct.real_counts import check_truth
from pgsample.errors import UsageError
from pgsample.estimation.verdict import FAULT_FACTOR, factor_outside
from pgsample.postgres.catalog.description import checked_target
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.catalog.inventory import (
    CatalogTable,
    list_overrides,
    list_tables,
    matching,
    select_tables,
)
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.sources import Source, TableName, table_name

_KEY_WEIGHT = 4
_TIGHT_RATIO = 1.25
# So far off, and no wider than this, an interval leaves no doubt about the fault or its cause.
_CLEAR_FACTOR = 3


@dataclass(frozen=True)
class Finding(ColumnReport):
    """The two-stage and uniform figures are modelled.

    A column that is wrong in several parts of one partitioned table is a single finding. It is
    about the whole if that is wrong, else about the worst part, and lists the others.
    """

    table: str
    column: str
    inherited: bool
    rows: int
    indexed: bool
    foreign_key: bool
    harm: float
    root: str  # the partitioned table that `table` is part of, or else `table`
    partitions: tuple["Finding", ...] = ()


@dataclass(frozen=True)
class SampledColumn:
    """A column that looked healthy on some of its table's pages; the others may hold a fault."""

    table: str
    column: str
    judged: int


@dataclass(frozen=True)
class Scan:
    command: ClassVar[str] = "scan"

    database: str
    seed: int
    dry_run: bool
    complete: bool
    pages: int
    expected_pages: int  # for the first look at every table
    most_pages: int
    pages_read: int
    findings: tuple[Finding, ...]
    uncertain: tuple[Finding, ...]
    sampled: tuple[SampledColumn, ...]
    overrides: tuple[OverrideProblem, ...]
    never_analyzed: tuple[str, ...]
    not_checked: tuple[TableCheck, ...]
    tables: tuple[TableCheck, ...]
    pictures: tuple[Pictures, ...]


@dataclass(frozen=True)
class _Note:
    finding: Finding | None
    override: OverrideProblem | None
    pictures: Pictures | None
    sampled: SampledColumn | None


def scan(
    source: Source,
    tables: "Iterable[TableName] | TableName | None" = (),
    *,
    schemas: Iterable[str] | str | None = (),
    exclude: "Iterable[TableName] | TableName | None" = (),
    thorough: bool = False,
    dry_run: bool = False,
    target: int | None = None,
    seed: int | None = None,
    truth: defaults.Truth = defaults.TRUTH,
    pages: int = defaults.SCAN_PAGES,
    pictures: bool = False,
    announce: Callable[[Scan], None] | None = None,
    **limits: Unpack[LimitOptions],
) -> Scan:
    """Rank the wrong distinct counts of a database, or of the tables that match psql patterns.

    `pages` is the budget for all tables together. `thorough` reads more of each, and also those
    that the catalog clears. `announce` gets the dry run's result before a page is read. Nothing
    is written.
    """
    seed, target = choose_seed(seed), checked_target(target)
    check_truth(truth, pages)
    wanted, unwanted = (list(map(table_name, as_list(given))) for given in (tables, exclude))
    in_schemas = as_list(schemas)
    if not all(isinstance(schema, str) for schema in in_schemas):
        raise UsageError(f"schemas must be names or patterns, not {schemas!r}.")

    def note(candidate: StatisticsSet, seen: ColumnSample) -> _Note:
        status = status_of(seen)
        finding = None if status == "healthy" else _finding(candidate, seen)
        drawn = pictures_of(seen) if pictures and status == "faulty" else None
        sampled = None
        if status == "healthy" and truth == "estimate" and seen.sample.share < 1:
            name = candidate.listed.display_name
            sampled = SampledColumn(name, seen.subject.column.name, round(seen.judged))
        return _Note(finding, problem_in_data(seen), drawn, sampled)

    with connect(source, Limits(**limits)) as server:
        database = server.session.connection.info.dbname
        everything = list_tables(server)
        inheritance = Inheritance(everything)
        chosen = _choose(inheritance, everything, wanted, in_schemas, unwanted)
        overrides = list_overrides(server, chosen)
        sweep = DatabaseScan(server, note, _enough, seed, truth, target, pages, glance=not thorough)
        sweep.choose = partial(choose_judged_columns, what_if=bool(target))
        visits = sweep.plan(statistics_sets(inheritance, chosen), thorough=thorough or bool(target))
        planned = _planned(database, sweep, visits)
        if dry_run:
            return planned
        if announce:
            announce(planned)
        server.make_way_if_busy()
        sweep.run(visits)

    notes = [(visit.candidate, note) for visit in visits for note in visit.notes.values()]
    found = [note.finding for _, note in notes if note.finding]
    with_rows = {c.listed for c, _ in notes}
    names = {table.display_name for table in chosen}
    problems = [note.override for _, note in notes if note.override]
    problems += [
        p for p in problems_in_catalog(inheritance, overrides, with_rows) if p.table in names
    ]
    checks = tuple(visit.check() for visit in visits)
    not_checked = tuple(check for check in checks if check.state == "not_checked")
    findings = _ranked(f for f in found if f.status == "faulty")
    drawn = {(n.pictures.table, n.pictures.column): n.pictures for _, n in notes if n.pictures}
    return replace(
        planned,
        dry_run=False,
        complete=not not_checked,
        pages_read=sum(check.pages_read for check in checks),
        findings=findings,
        uncertain=_ranked(f for f in found if f.status == "uncertain"),
        sampled=tuple(note.sampled for _, note in notes if note.sampled),
        overrides=tuple(problems),
        never_analyzed=tuple(
            dict.fromkeys(v.check().table for v in visits if v.notes and not v.analyzed)
        ),
        not_checked=not_checked,
        tables=checks,
        pictures=tuple(drawn[f.table, f.column] for f in findings[:MOST_PICTURED] if pictures),
    )


def _choose(
    inheritance: Inheritance,
    tables: Sequence[CatalogTable],
    patterns: Sequence[str],
    schemas: Sequence[str],
    exclude: Sequence[str],
) -> list[CatalogTable]:
    unwanted = set(
        inheritance.with_descendants(t for text in exclude for t in matching(tables, text))
    )
    wanted = inheritance.with_descendants(select_tables(tables, patterns, schemas))
    return [table for table in wanted if table not in unwanted]


def _planned(database: str, sweep: DatabaseScan[_Note], visits: Sequence[Visit[_Note]]) -> Scan:
    to_read = [visit.candidate for visit in visits if not visit.skipped]
    expected = most = sum(map(sweep.first_pages, to_read))
    if sweep.truth == "estimate":
        closer = (min(c.pages, sweep.most_pages) for c in to_read if c.pages > sweep.first_pages(c))
        expected, most = min(expected, sweep.pages_left), min(most + sum(closer), sweep.pages_left)
    return Scan(
        database=database,
        seed=sweep.seed,
        dry_run=True,
        complete=True,
        pages=sum(visit.candidate.pages for visit in visits if not visit.candidate.inherited),
        expected_pages=expected,
        most_pages=most,
        pages_read=0,
        findings=(),
        uncertain=(),
        sampled=(),
        overrides=(),
        never_analyzed=(),
        not_checked=(),
        tables=tuple(visit.check(planned=True) for visit in visits),
        pictures=(),
    )


def _enough(judged: float, low: float, high: float) -> bool:
    clear = factor_outside(judged, low, high) >= _CLEAR_FACTOR and high <= _CLEAR_FACTOR * low
    return clear or high <= _TIGHT_RATIO * low or rules_out_fault(judged, low, high)


def _finding(candidate: StatisticsSet, seen: ColumnSample) -> Finding:
    column, listed = seen.subject.column, candidate.listed
    numbers = {member.number for member in column.members or [column]}
    indexed, foreign_key = numbers <= set(listed.indexed), numbers <= set(listed.foreign_keys)
    doublings = math.log2(max(seen.report.error or 0, FAULT_FACTOR))
    harm = doublings * math.sqrt(seen.table.pages) * (_KEY_WEIGHT if indexed or foreign_key else 1)
    return Finding(
        **vars(seen.report),
        table=listed.display_name,
        column=column.name,
        inherited=candidate.inherited,
        rows=round(seen.rows),
        indexed=indexed,
        foreign_key=foreign_key,
        harm=round(harm, 1),
        root=candidate.root.display_name,
    )


def _ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    together: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda f: (f.table != f.root, -f.harm)):
        together[finding.root, finding.column].append(finding)
    # Harm goes with the square root of size, so the parts add up as one table of their size would.
    merged = (
        replace(
            first,
            partitions=tuple(others),
            harm=round(max(first.harm, math.hypot(*(part.harm for part in others))), 1),
        )
        for first, *others in together.values()
    )
    return tuple(sorted(merged, key=lambda finding: -finding.harm))
