"""Records as CSV, which a spreadsheet will not take for formulas."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from pgsample.output.wording import visible

_FORMULA = re.compile(r"\s*(?!-[\d.,]*\Z)[=+\-@]")


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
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
