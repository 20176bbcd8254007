"""Records as CSV, which a spreadsheet will not take for formulas."""

import csv
import io
import re
from typing import Any

from pgsample.output.layout import RenderOptions, document_of, view_module
from pgsample.output.records import records_of
from pgsample.output.wording import visible

_FORMULA = re.compile(r"\s*(?!-[\d.,]*\Z)[=+\-@]")


def write(result: Any, options: RenderOptions) -> str:
    records = getattr(view_module(result), "records", None)
    header, rows = records(result) if records else records_of(document_of(result, options))
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in (header, *rows))
    return buffer.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        value = " ".join(map(str, value))
    if isinstance(value, str):
        return "'" * bool(_FORMULA.match(value)) + visible(value)
    return value
