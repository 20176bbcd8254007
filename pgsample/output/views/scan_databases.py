"""The scans of many databases: a summary, and then each as if it were alone."""

from dataclasses import replace

from pgsample.commands.scan_databases import DatabaseScans
from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.output.charts import Figure
from pgsample.output.document import Command, Document, Heading, Paragraph
from pgsample.output.records import RecordTable
from pgsample.output.views import scan as one
from pgsample.output.wording import listing, plural


def view(result: DatabaseScans) -> Document:
    worth = sum(f.worth_acting_on for scan in result.databases for f in scan.findings)
    found = f"{plural(worth, 'fault') if worth else 'no fault'} worth fixing"
    found = "a dry run" if result.dry_run else found
    title = f"{plural(len(result.databases), 'database')}: {found}"
    document: Document = [Heading(title + "; INCOMPLETE" * (not result.complete))]
    if result.no_tables:
        document.append(Paragraph(f"{listing(result.no_tables)}.", "No table to scan in:", "faint"))
    document += [
        Paragraph(f"database {failure.database}. {failure.reason}", "Not checked:", "bad")
        for failure in result.not_checked
    ]
    return document + [
        replace(block, database=scan.database) if isinstance(block, Command) else block
        for scan in result.databases
        for block in one.view(scan)
    ]


def records(result: DatabaseScans) -> RecordTable:
    """A database that was not checked gets a row too, as such a table does."""
    state = "state" if result.dry_run else "status"
    names, found = ["database"], []
    for scan in result.databases:
        own, rows = one.records(scan)
        names = ["database", *own]
        found += [dict(zip(names, (scan.database, *row), strict=True)) for row in rows]
    found += [{"database": each.database, state: "not_checked"} for each in result.not_checked]
    header = list(dict.fromkeys([*names, state]))
    return header, [list(map(record.get, header)) for record in found]


def stakes(result: DatabaseScans) -> list[tuple[str, ColumnReport]]:
    return [
        (f"{scan.database}: {label}", finding)
        for scan in result.databases
        for label, finding in one.stakes(scan)
    ]


def figures(result: DatabaseScans) -> list[Figure]:
    return [
        replace(figure, section=f"{scan.database}: {figure.section or 'all faults'}")
        for scan in result.databases
        for figure in one.figures(scan)
    ]
