"""`report`: which distinct counts are wrong, by how much, and why."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack

from pgsample import defaults
from pgsample.arguments import as_list, whole_number
from pgsample.diagnosis.columns.column_model import model_column
from pgsample.diagnosis.columns.column_report import ColumnReport, column_report
from pgsample.diagnosis.columns.column_sample import sample_columns
from pgsample.diagnosis.columns.judged_columns import JudgedColumn, choose_judged_columns
from pgsample.diagnosis.columns.pictures import Pictures, pictures_of, worth_picturing
from pgsample.diagnosis.columns.sampler_runs import run_samplers
from pgsample.diagnosis.distinct.real_counts import real_counts
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.distinct.counts import known_count
from pgsample.estimation.runs import SamplerRuns
from pgsample.option_names import option
from pgsample.postgres.catalog.selection import ColumnNames
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.limits import LimitOptions, Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.sources import Source, TableName
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader


@dataclass(frozen=True)
class Report:
    """The result of `report`.

    Attributes
    ----------
    database : the database's name
    table : the table's name, as SQL would write it
    seed : repeats the run
    inherited : whether the figures cover the table's children or partitions too
    rows : the table's rows, estimated unless every page was read
    pages : the table's size
    pages_read : how many of them were read
    sample_size : the rows that ANALYZE samples
    target : the default_statistics_target that was asked about, if any
    runs : how often each sampler was run
    columns : the diagnosis of each column and group
    pictures : what the HTML page draws, if that was asked for
    """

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
    groups: Iterable[ColumnNames] | None = (),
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
    settings = Settings.validated(seed, truth, pages, target)
    runs = whole_number(option("runs"), runs, 1, defaults.MAX_RUNS)
    columns, groups = as_list(columns), as_list(groups)

    def work(reader: Reader) -> Report:
        chosen = choose_judged_columns(reader, columns, groups)
        return _report(reader, chosen, settings, runs, pictures)

    with connect(source, Limits(**limits)) as server:
        return read_table(server, table, work, settings.target)


def _report(
    reader: Reader, chosen: Sequence[JudgedColumn], settings: Settings, runs: int, pictures: bool
) -> Report:
    table = reader.table
    countable = [c.column for c in chosen if c.column.type.has_equality]
    with run_samplers(reader, countable, runs, settings) as (drawn, rows):
        real = {c: known_count(d.counted) for c, d in drawn.items() if d.counted is not None}
        real |= real_counts(reader, [c for c in countable if c not in real], settings)
        real = {column: count.having_seen(drawn[column].seen) for column, count in real.items()}
        finished = {column: each.wait() for column, each in drawn.items()}
    reports = {
        c: column_report(
            c,
            rows,
            real.get(c.column),
            finished.get(c.column, SamplerRuns()),
            c.n_distinct_to_judge(next_analyze=bool(settings.target)),
        )
        for c in chosen
    }
    pictured = tuple(_pictures(reader, reports, finished, settings)) if pictures else ()
    return Report(
        database=table.database,
        table=table.display_name,
        seed=settings.seed,
        inherited=table.inherited,
        rows=round(rows),
        pages=table.pages,
        pages_read=reader.pages_read,
        sample_size=table.sample_size(),
        target=settings.target,
        runs=runs,
        columns=tuple(reports.values()),
        pictures=pictured,
    )


def _pictures(
    reader: Reader,
    reports: dict[JudgedColumn, ColumnReport],
    runs: dict[Column, SamplerRuns],
    settings: Settings,
) -> Iterator[Pictures]:
    """Targets and the page map come from a page sample of their own; the runs are the report's."""
    by_name = {judged.column.name: judged for judged in reports}
    chosen = [by_name[column.name] for column in worth_picturing(reports.values())]
    for counted, sample in sample_columns(reader, chosen, replace(settings, truth="estimate")):
        real = reports[by_name[counted.column.name]].distinct or counted.count
        counted = replace(counted, count=real)
        modelled = model_column(reader, counted, sample, settings.seed, with_layout=True)
        yield pictures_of(modelled, runs[counted.column])
