"""Sampled rows."""

from pgsample.commands.sample import TableSample
from pgsample.output.document import Document, Grid, Heading, Line, Paragraph
from pgsample.output.records import RecordTable
from pgsample.output.wording import pages_read, plural


def view(sample: TableSample) -> Document:
    lines = [Line(["NULL" if value is None else value for value in row]) for row in sample.rows]
    return [
        Heading(f"{sample.table}: {plural(len(lines), 'row')}, by the {sample.method} method"),
        Grid(sample.columns, lines),
        Paragraph(pages_read(sample.pages_read, sample.pages, sample.seed), tone="faint"),
    ]


def records(sample: TableSample) -> RecordTable:
    return sample.columns, sample.rows
