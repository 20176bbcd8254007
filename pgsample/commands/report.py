"""`report`: which distinct counts are wrong, by how much, and why."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack

from pgsample import defaults
from pgsample.arguments import as_list, choose_seed, whole_number
from pgsample.diagnosis.columns.column_report import ColumnReport, column_report
from pgsample.diagnosis.columns.column_sample import survey
from pgsample.diagnosis.columns.judged_columns import JudgedColumn, choose_judged_columns
from pgsample.diagnosis.columns.pictures import Pictures, pictures_of, worth_picturing
from pgsample.diagnosis.columns.sampler_runs import ColumnRuns, run_samplers
from pgsample.diagnosis.distinct.real_counts import check_truth, real_counts
from pgsample.estimation.distinct.counts import known_count
from pgsample.postgres.catalog.selection import ColumnNames
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.sources import Source, TableName
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader


@dataclass(frozen=True)
class Report:
    command: ClassVar[str] = "report"

    database: str
    table: str
    seed: int
    inherited: bool
    rows: int
    pages: int
    pages_read: int
    sample_size: int
    target: int | None
    runs: int
    columns: tuple[ColumnReport, ...]
    pictures: tuple[Pictures, ...]


def report(
    source: Source,
    table: TableName,
    *,
    columns: ColumnNames = None,
    groups: Iterable[ColumnNames] = (),
    target: int | None = None,
    seed: int | None = None,
    runs: int = defaults.RUNS,
    truth: defaults.Truth = defaults.TRUTH,
    pages: int = defaults.PAGES,
    pictures: bool = False,
    **limits: Unpack[LimitOptions],
) -> Report:
    """Set the stored distinct counts beside ANALYZE's sampler, uniform samples and the real count.

    `target` asks what would happen with that default_statistics_target. Groups of columns that have
    extended statistics are included unless `columns` or `groups` is given. `pictures` also gathers
    what the HTML page draws. Nothing is written.
    """
    seed, runs = choose_seed(seed), whole_number("runs", runs, 1, defaults.MAX_RUNS)
    check_truth(truth, pages)
    columns, groups = as_list(columns), as_list(groups)

    def work(reader: Reader) -> Report:
        chosen = choose_judged_columns(reader, columns, groups, what_if=bool(target))
        return _report(reader, chosen, target, seed, runs, truth, pages, pictures)

    with connect(source, Limits(**limits)) as server:
        return read_table(server, table, work, target)


def _report(
    reader: Reader,
    subjects: Sequence[JudgedColumn],
    target: int | None,
    seed: int,
    runs: int,
    truth: defaults.Truth,
    budget: int,
    pictures: bool,
) -> Report:
    table = reader.table
    countable = [s.column for s in subjects if s.column.type.has_equality]
    reports = {}
    with run_samplers(reader, countable, runs, budget, seed) as (sampled, rows):
        real = {c: known_count(s.counted) for c, s in sampled.items() if s.counted is not None}
        real |= real_counts(reader, [c for c in countable if c not in real], truth, budget, seed)
        real = {column: count.having_seen(sampled[column].seen) for column, count in real.items()}
        for subject in subjects:
            found = sampled.get(subject.column, ColumnRuns())
            reports[subject] = column_report(
                subject,
                table,
                rows,
                real.get(subject.column),
                two_stage=found.two_stage().spread,
                uniform=found.uniform().spread,
                all_null_share=found.two_stage().all_null_share,
                null_frac=found.null_share,
                wide_rows=found.wide_share * rows,
            )
    drawn = tuple(_pictures(reader, reports, sampled, budget, seed)) if pictures else ()
    return Report(
        database=table.database,
        table=table.display_name,
        seed=seed,
        inherited=table.inherited,
        rows=round(rows),
        pages=table.pages,
        pages_read=reader.pages_read,
        sample_size=table.sample_size(),
        target=target,
        runs=runs,
        columns=tuple(reports.values()),
        pictures=drawn,
    )


def _pictures(
    reader: Reader,
    reports: dict[JudgedColumn, ColumnReport],
    sampled: dict[Column, ColumnRuns],
    pages: int,
    seed: int,
) -> Iterator[Pictures]:
    """Targets and the page map come from a page sample of their own; the runs are the report's."""
    by_name = {subject.column.name: subject for subject in reports}
    subjects = [by_name[column.name] for column in worth_picturing(reports.values())]
    for seen in survey(reader, subjects, "estimate", pages, seed, lambda column, estimate: False):
        runs = sampled[seen.subject.column]
        yield replace(
            pictures_of(replace(seen, count=reports[seen.subject].distinct or seen.count)),
            two_stage_runs=runs.two_stage().figures,
            uniform_runs=runs.uniform().figures,
        )
