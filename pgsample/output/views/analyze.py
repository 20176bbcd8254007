"""The emulated pg_stats rows."""

from pgsample.commands.analyze import Analysis
from pgsample.output.document import Document, Grid, Heading, Line, Paragraph
from pgsample.output.records import RecordTable, flattened
from pgsample.output.wording import pages_read, plural
from pgsample.postgres.catalog.stored import PgStats

_HEADERS = ("column", "inherited", "null_frac", "avg_width", "n_distinct", "correlation")
_LONGEST_LIST = 70


def view(analysis: Analysis) -> Document:
    heading = Heading(
        f"{analysis.table}: reltuples {analysis.reltuples:,.0f}, "
        f"from a sample of {plural(analysis.sample_rows, 'row')}"
    )
    footer = pages_read(analysis.pages_read, analysis.pages, analysis.seed)
    if not analysis.columns:
        return [heading, Paragraph(f"ANALYZE would write no column statistics. {footer}")]
    lists = [line for row in analysis.columns for line in _lists(row)]
    groups = [
        Line([group.name, "yes" if group.inherited else "no", str(group.n_distinct)])
        for group in analysis.groups
    ]
    return [
        heading,
        Grid(_HEADERS, [_scalars(row) for row in analysis.columns], numeric=range(2, 6)),
        *([Grid(("column", "statistic", "value"), lists)] if lists else []),
        *([Grid(("group", "inherited", "n_distinct"), groups, numeric=(2,))] if groups else []),
        Paragraph(f"--format json gives the lists whole. {footer}", tone="faint"),
    ]


def records(analysis: Analysis) -> RecordTable:
    return flattened(PgStats, [({"table": analysis.table}, c) for c in analysis.columns], ["table"])


def _number(figure: float | None) -> str:
    return "-" if figure is None else repr(figure).removesuffix(".0")


def _scalars(row: PgStats) -> Line:
    figures = (row.null_frac, row.avg_width, row.n_distinct, row.correlation)
    return Line([row.name, "yes" if row.inherited else "no", *map(_number, figures)])


def _lists(row: PgStats) -> list[Line]:
    frequencies = (
        row.most_common_freqs and "{" + ",".join(map(_number, row.most_common_freqs)) + "}"
    )
    texts = {
        "most_common_vals": row.most_common_vals,
        "most_common_freqs": frequencies,
        "histogram_bounds": row.histogram_bounds,
    }
    name = row.name + (" (inherited)" if row.inherited else "")
    return [Line([name, statistic, _shortened(text)]) for statistic, text in texts.items() if text]


def _shortened(text: str) -> str:
    """A list's start, cut after a comma: half a number would read as another."""
    if len(text) <= _LONGEST_LIST:
        return text
    return text[: text.rfind(",", 0, _LONGEST_LIST) + 1 or _LONGEST_LIST] + "..."
