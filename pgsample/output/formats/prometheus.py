"""Results in Prometheus's text format, for the node exporter's textfile collector."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prometheus_client import Metric, generate_latest

from pgsample.commands.forecast import Forecast
from pgsample.commands.scan import Scan
from pgsample.commands.scan_databases import DatabaseScans
from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.database.baseline import BaselineChange
from pgsample.output.layout import RenderOptions
from pgsample.output.wording import visible

Labels = dict[str, Any]
Sample = tuple[str, Labels, float | None]

_HELP = {
    "error_factor": "How far the planner's distinct count is from the real one; at least 1.",
    "faulty": "1 if the statistics are faulty, and a harmless remedy would improve them 2x.",
    "severity_factor": "The error that --fail-over judges: the count's, or a single value's.",
    "gain_factor": "The most that a harmless remedy would improve an estimate.",
    "stored_distinct": "The distinct count that the planner uses.",
    "real_distinct": "The best figure for the real distinct count.",
    "forecast_error_factor": "ANALYZE's predicted error at a statistics target.",
    "all_null_chance": "The chance that the next ANALYZE samples only NULLs.",
    "statistic_within": "1 if the stored statistic is one that ANALYZE could give today.",
    "findings": "Faulty columns that a harmless remedy would improve 2x.",
    "uncertain": "Columns whose real count is too uncertain to judge.",
    "override_problems": "n_distinct options that are wrong, idle or missing.",
    "tables": "Tables by what became of them.",
    "databases": "Databases by what became of them.",
    "baseline_changes": "Faults by what has become of them since the baseline.",
    "complete": "1 if every table was checked.",
    "pages_read": "Pages that the run read.",
    "last_run_timestamp_seconds": "When the run ended.",
}


def write(result: Any, options: RenderOptions) -> str:
    return generate_latest(_Collector(result, options.changes)).decode()


@dataclass(frozen=True)
class _Collector:
    """A result's metrics. A `Gauge` would join those of a caller that is in multiprocess mode."""

    result: Any
    changes: Sequence[BaselineChange] | None

    def collect(self) -> list[Metric]:
        metrics = {name: Metric(f"pgsample_{name}", text, "gauge") for name, text in _HELP.items()}
        for name, labels, value in _samples(self.result, self.changes):
            if value is not None:
                texts = {key: _text(label) for key, label in labels.items()}
                metrics[name].add_sample(metrics[name].name, texts, value)
        return [metric for metric in metrics.values() if metric.samples]


def _text(label: Any) -> str:
    return str(label).lower() if isinstance(label, bool) else visible(str(label))


def _samples(result: Any, changes: Sequence[BaselineChange] | None) -> Iterator[Sample]:
    if not isinstance(result, DatabaseScans):
        yield from _database_samples(result, changes)
        return
    for scan in result.databases:
        yield from _database_samples(scan, changes)
    run = {"command": result.command}
    for failure in result.not_checked:
        yield "complete", run | {"database": failure.database}, False
    yield "databases", run | {"state": "scanned"}, len(result.databases)
    yield "databases", run | {"state": "no_tables"}, len(result.no_tables)
    yield "databases", run | {"state": "not_checked"}, len(result.not_checked)


def _database_samples(result: Any, changes: Sequence[BaselineChange] | None) -> Iterator[Sample]:
    run: Labels = {"command": result.command, "database": result.database}
    if isinstance(result, Scan):
        yield from _scan_samples(result, run)
    else:
        run |= {"table": result.table, "inherited": result.inherited}
        yield from _table_samples(result, run)
    if changes is not None:
        kinds = Counter(c.change for c in changes if c.database == result.database)
        for kind in ("new", "worse", "known", "gone"):
            yield "baseline_changes", run | {"change": kind}, kinds[kind]
    yield "pages_read", run, result.pages_read
    yield "last_run_timestamp_seconds", run, int(time.time())


def _column_samples(column: ColumnReport, labels: Labels) -> Iterator[Sample]:
    if column.distinct:
        yield "error_factor", labels, column.error
        yield "faulty", labels, column.worth_acting_on
        yield "severity_factor", labels, column.impact.severity if column.impact else 1
        yield "gain_factor", labels, column.impact.gain if column.impact else 1
        yield "stored_distinct", labels, column.stored
        yield "real_distinct", labels, column.distinct.estimate


def _scan_samples(scan: Scan, run: Labels) -> Iterator[Sample]:
    for finding in scan.findings:
        for part in (finding, *finding.partitions):
            labels = {"table": part.table, "inherited": part.inherited, "column": part.column}
            yield from _column_samples(part, run | labels)
    states = Counter(check.state for check in scan.tables)
    for state in ("read", "skipped", "not_checked"):
        yield "tables", run | {"state": state}, states[state]
    yield "findings", run, sum(finding.worth_acting_on for finding in scan.findings)
    yield "uncertain", run, len(scan.uncertain)
    yield "override_problems", run, len(scan.overrides)
    yield "complete", run, scan.complete and not scan.dry_run


def _table_samples(result: Any, run: Labels) -> Iterator[Sample]:
    if run["command"] == "compare":
        for compared in result.columns:
            for statistic in compared.statistics:
                labels = run | {"column": compared.name, "statistic": statistic.name}
                yield "statistic_within", labels, statistic.within
        return
    for column in result.columns:
        yield from _column_samples(column, run | {"column": column.name})
    yield "findings", run, sum(column.worth_acting_on for column in result.columns)
    for forecast in result.columns if isinstance(result, Forecast) else ():
        labels = run | {"column": forecast.name}
        yield "all_null_chance", labels, forecast.all_null_chance
        for at in forecast.targets:
            yield "forecast_error_factor", labels | {"target": at.target}, at.error
