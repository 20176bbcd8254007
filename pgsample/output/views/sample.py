"""Sampled rows."""

import re

from pgsample.commands.sample import TableSample
from pgsample.output.document import Document, Grid, Heading, Line, Paragraph
from pgsample.output.records import Records
from pgsample.output.wording import pages_read, plural

# What COPY would misread, and the other controls, which a terminal would obey.
_SPECIAL = re.compile(r"[\\\x00-\x1f\x7f-\x9f]")
_ESCAPES = {"\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}


def view(sample: TableSample) -> Document:
    lines = [Line(["NULL" if value is None else value for value in row]) for row in sample.rows]
    return [
        Heading(f"{sample.table}: {plural(len(lines), 'row')}, by the {sample.method} method"),
        Grid(sample.columns, lines),
        Paragraph(pages_read(sample.pages_read, sample.pages, sample.seed), tone="faint"),
    ]


def records(sample: TableSample) -> Records:
    return sample.columns, sample.rows


def as_copy(sample: TableSample) -> str:
    """COPY's text format, in UTF-8: it loads back exactly."""
    return "".join("\t".join(map(_copy_value, row)) + "\n" for row in sample.rows)


def _copy_value(value: str | None) -> str:
    return r"\N" if value is None else _SPECIAL.sub(_escape, value)


def _escape(match: re.Match[str]) -> str:
    return _ESCAPES.get(match[0]) or "".join(f"\\{byte:03o}" for byte in match[0].encode())
