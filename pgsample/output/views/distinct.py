"""Distinct counts, with their intervals."""

from pgsample.commands.distinct import ColumnCount, DistinctCounts
from pgsample.output.document import Document, Grid, Heading, Line, Paragraph
from pgsample.output.records import RecordTable, flattened
from pgsample.output.wording import pages_read

_HEADERS = ("column", "distinct", "95% low", "95% high", "method")


def view(counts: DistinctCounts) -> Document:
    document: Document = [
        Heading(f"{counts.table}: distinct values"),
        Grid(_HEADERS, [_line(column) for column in counts.columns], numeric=(1, 2, 3)),
    ]
    loose = [c.name for c in counts.columns if c.distinct and c.distinct.too_wide]
    if loose:
        text = (
            f"Too wide to act on: {', '.join(loose)}. Run again with --truth sketch, which reads "
            "the whole table once, or with more --pages."
        )
        document.append(Paragraph(text, tone="doubtful"))
    footer = pages_read(counts.pages_read, counts.pages, counts.seed)
    return [*document, Paragraph(footer, tone="faint")]


def records(counts: DistinctCounts) -> RecordTable:
    return flattened(ColumnCount, [({"table": counts.table}, c) for c in counts.columns], ["table"])


def _line(column: ColumnCount) -> Line:
    real = column.distinct
    if real is None:
        return Line([column.name, "-", "-", "-", "the type has no equality"], "faint")
    figures = [f"{figure:,}" for figure in (real.estimate, real.low, real.high)]
    return Line([column.name, *figures, real.method], "doubtful" if real.too_wide else "plain")
