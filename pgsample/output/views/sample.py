"""Sampled rows."""

from pgsample.commands.sample import SamplePart, TableSample
from pgsample.output.document import Document, Grid, Heading, Line, Paragraph
from pgsample.output.records import RecordTable
from pgsample.output.wording import pages_read, plural


def view(result: TableSample | SamplePart) -> Document:
    part = result if isinstance(result, SamplePart) else SamplePart(result, 0, len(result.rows))
    sample, rows = part.sample, plural(part.all_rows, "row")
    lines = [Line(["NULL" if value is None else value for value in row]) for row in sample.rows]
    if len(lines) < part.all_rows:
        rows = f"{part.rows_before + 1:,} to {part.rows_before + len(lines):,} of {rows}"
    footer = Paragraph(pages_read(sample.pages_read, sample.pages, sample.seed), tone="faint")
    return [
        Heading(f"{sample.table}: {rows}, by the {sample.method} method"),
        Grid(sample.columns, lines),
        *([footer] if part.is_last else []),
    ]


def records(sample: TableSample) -> RecordTable:
    return sample.columns, sample.rows
