"""What has changed since an earlier report."""

from collections.abc import Sequence

from pgsample.diagnosis.database.baseline import BaselineChange
from pgsample.output.document import Document, Grid, Line, Paragraph, Tone
from pgsample.output.wording import table_label, times

_TONES: dict[str, Tone] = {"new": "bad", "worse": "bad", "known": "plain", "gone": "good"}


def view(changes: Sequence[BaselineChange]) -> Document:
    if not changes:
        return [Paragraph("No fault is new, and none has gone.", "Since the baseline:")]
    parents = {c.table for c in changes if c.inherited}
    lines = [
        Line(
            [
                table_label(c.table, c.inherited, parents),
                c.column,
                *(times(e) if e else "-" for e in (c.was, c.error)),
                c.change,
            ],
            _TONES[c.change],
        )
        for c in changes
    ]
    return [Grid(("table", "column", "baseline", "now", "change"), lines, numeric=(2, 3))]
