"""A report: the wrong counts first, then why."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.pictures import Pictures
from pgsample.estimation.verdict import Cause, factor_apart
from pgsample.output.charts import Figure, column_figures, estimates_figure
from pgsample.output.document import Command, Document, Footer, Grid, Heading, Line, Paragraph, Tone
from pgsample.output.records import RecordTable, flattened
from pgsample.output.wording import (
    count,
    count_range,
    pages_read,
    percent,
    plural,
    shell_word,
    times,
)

if TYPE_CHECKING:  # scan and fix share this wording, and must not wait for Numba to load
    from pgsample.commands.report import Report

_HEADERS = ("column", "stored", "ANALYZE", "uniform rows", "real count", "error", "cause")
TONES: dict[str, Tone] = {"faulty": "bad", "uncertain": "doubtful", "unknown": "faint"}
_MOST_HEALTHY_SHOWN = 20
_CURES: dict[Cause, str] = {
    "small_sample": "Raise the statistics target or set n_distinct.",
    "rare_values": (
        "Raise the statistics target; an override would leave the column looking all NULL."
    ),
    "override": "Correct or reset it, then run ANALYZE.",
    "stale": "Run ANALYZE.",
}


def view(report: Report) -> Document:
    faulty = [column for column in report.columns if column.status == "faulty"]
    faulty.sort(key=lambda column: -(column.error or 0))
    uncertain = [column for column in report.columns if column.status == "uncertain"]
    others = [column for column in report.columns if column.status in ("healthy", "unknown")]
    shown = [*faulty, *uncertain, *(others if len(others) <= _MOST_HEALTHY_SHOWN else ())]
    document: Document = [Heading(_headline(report))]
    if shown:
        document.append(Grid(_HEADERS, [_line(column) for column in shown], numeric=range(1, 6)))
    document += [
        Paragraph(" ".join(_advice(cause, column) for cause in column.causes), f"{column.name}:")
        for column in faulty
    ]
    document.append(Paragraph(_summary(report, len(faulty), len(uncertain))))
    legend = (
        f"ANALYZE and uniform rows: median (95% range) of {plural(report.runs, 'run')}. "
        + pages_read(report.pages_read, report.pages, report.seed)
    )
    document.append(Footer(legend))
    table = shell_word(report.table)
    if uncertain:
        again = f"pgsample report {table} {column_flags(uncertain)} --truth sketch"
        document.append(Command(again, "To be sure:"))
    if faulty:
        document.append(Command(f"pgsample forecast {table}", "Would a higher target help?"))
        document.append(Command(f"pgsample fix {table}"))
    return document


def records(report: Report) -> RecordTable:
    return flattened(
        ColumnReport, [({"table": report.table}, c) for c in report.columns], ["table"]
    )


def figures(report: Report) -> list[Figure]:
    return table_figures(report.columns, report.pictures)


def table_figures(columns: Sequence[ColumnReport], pictures: Sequence[Pictures]) -> list[Figure]:
    ranked = sorted(columns, key=lambda column: -(column.error or 0))
    drawn = {picture.column: picture for picture in pictures}
    return [
        *estimates_figure([(column.name, column) for column in ranked]),
        *(f for c in ranked if c.name in drawn for f in column_figures(c.name, c, drawn[c.name])),
    ]


def column_flags(columns: Iterable[ColumnReport]) -> str:
    return " ".join(f"{'-g' if c.members else '-c'} {shell_word(c.name)}" for c in columns)


def _headline(report: Report) -> str:
    at_target = f" at target {report.target}" if report.target else ""
    share = percent(min(report.sample_size, report.pages), report.pages)
    return (
        f"{report.table}: {count(report.rows)} rows on {plural(report.pages, 'page')}; "
        f"ANALYZE{at_target} reads {share} of them"
    )


def error_text(column: ColumnReport) -> str:
    if column.distinct is None or column.error is None or column.status == "unknown":
        return "-"
    if column.status == "healthy":
        return "ok"
    if column.judged == 0:
        return "none seen"
    direction = "low" if column.judged < column.distinct.estimate else "high"
    return f"{times(column.error)} {direction}" + ("?" if column.status == "uncertain" else "")


def _line(column: ColumnReport) -> Line:
    real, analyze, uniform = column.distinct, column.two_stage, column.uniform
    figures = ["-", "-", "no equality"]
    if real:
        figures = [
            count_range(analyze.median, analyze.low, analyze.high),
            count_range(uniform.median, uniform.low, uniform.high),
            count_range(real.estimate, real.low, real.high),
        ]
    if real and column.skipped:
        figures[:2] = ["target 0", "-"]
    cells = [column.name, count(column.stored), *figures, error_text(column)]
    return Line([*cells, ", ".join(column.causes)], TONES.get(column.status, "plain"))


def cause_text(cause: Cause, column: ColumnReport) -> str:
    """The cause in plain words."""
    real = column.distinct.estimate if column.distinct else 0
    layout = times(factor_apart(column.uniform.median, column.two_stage.median))
    estimator = times(factor_apart(real, column.uniform.median))
    if cause == "layout" and column.uniform.median < column.two_stage.median:
        return (
            f"The way rows lie across pages shows ANALYZE too few repeats, so it counts {layout} "
            "more than from a uniform sample."
        )
    return {
        "layout": (
            "Equal values sit together on pages, so ANALYZE meets too many repeats and counts "
            f"{layout} fewer than from a uniform sample."
        ),
        "skew": (
            "Common values hide a long tail of rare ones: even from a uniform sample, ANALYZE's "
            f"formula is {estimator} low."
        ),
        "small_sample": (
            "The sample meets too few repeats: even from a uniform one, ANALYZE's formula is "
            f"{estimator} high."
        ),
        "rare_values": "So few rows are not NULL that ANALYZE may see none of them.",
        "type_rule": (
            "ANALYZE does not compare ranges, tsvectors or values over 1 kB, and takes each to be "
            "unique."
        ),
        "override": f"The column's n_distinct option, {column.override or 0:g}, is wrong.",
        "stale": "The stored figure is not one that ANALYZE would give for today's rows.",
    }[cause]


def _advice(cause: Cause, column: ColumnReport) -> str:
    cure = _CURES.get(cause, "Set n_distinct for the column.")
    if column.skipped:
        cure = "ANALYZE skips it, as its statistics target is 0: SET STATISTICS -1, then ANALYZE."
    elif column.members and cause != "stale":
        cure = "A group takes no override, so only a higher statistics target can help."
    return f"{cause_text(cause, column)} {cure}"


def _summary(report: Report, faulty: int, uncertain: int) -> str:
    healthy = sum(column.status == "healthy" for column in report.columns)
    counted = plural(healthy + faulty + uncertain, "column")
    sentences = [f"Off by 2x or more: {faulty or 'none'} of {counted}."]
    if uncertain:
        sentences.append(f"For {uncertain} more, the real count is too uncertain to tell.")
    if report.target:
        sentences.append(f"Errors are those of an ANALYZE at target {report.target}.")
    elif report.rows and all(column.stored is None for column in report.columns):
        sentences.append(
            "The planner has no statistics here at all, and the errors are those of the next "
            "ANALYZE. Run it now: autovacuum can be slow, and never analyzes a partitioned table."
        )
    elif report.rows and any(column.stored is None for column in report.columns):
        sentences.append("Where nothing is stored, the error is that of the next ANALYZE.")
    return " ".join(sentences)
