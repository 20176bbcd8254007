"""What has changed since an earlier report."""

from collections.abc import Sequence
from dataclasses import asdict

from pgsample.diagnosis.database.baseline import BaselineChange
from pgsample.output.document import Document, Grid, Line, Paragraph, Tone
from pgsample.output.records import RecordTable
from pgsample.output.wording import table_label, times

_TONES: dict[str, Tone] = {"new": "bad", "worse": "bad", "known": "plain", "gone": "good"}


def view(changes: Sequence[BaselineChange], *, with_database: bool = False) -> Document:
    if not changes:
        return [Paragraph("No fault is new, and none has gone.", "Since the baseline:")]
    parents = {c.table for c in changes if c.inherited}
    lines = [
        Line(
            [
                f"{c.database}: " * with_database + table_label(c.table, c.inherited, parents),
                c.column,
                *(times(e) if e else "-" for e in (c.was, c.error)),
                c.change,
            ],
            _TONES[c.change],
        )
        for c in changes
    ]
    return [Grid(("table", "column", "baseline", "now", "change"), lines, numeric=(2, 3))]


def with_changes(table: RecordTable, changes: Sequence[BaselineChange]) -> RecordTable:
    """A scan's records with each one's change, and a further record for a fault that has gone."""
    header, rows = table
    names = [name for name in ("database", "table", "inherited", "column") if name in header]
    left = {tuple(getattr(change, name) for name in names): change for change in changes}
    records = [dict(zip(header, row, strict=True)) for row in rows]
    for record in records:
        if change := left.pop(tuple(record[name] for name in names), None):
            record |= {"change": change.change, "was": change.was}
    records += map(asdict, left.values())
    header = [*header, "change", "was"]
    return header, [list(map(record.get, header)) for record in records]
