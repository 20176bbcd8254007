"""RecordTable as CSV, which a spreadsheet will not take for formulas."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from pgsample.output.layout import RenderOptions, document_of, view_module
from pgsample.output.records import records_of
from pgsample.output.wording import visible

_FORMULA = re.compile(r"\s*[=+\-@]")
_AMOUNT = r"\d+([.,' \xa0\u202f\u2019]\d+)*"
_CURRENCY = r"[$\xa2-\xa5\u20a0-\u20c0\uffe0-\uffe6]"
# What PostgreSQL prints with a minus first. None of these can name a cell or call a function.
_NEGATIVE = re.compile(
    rf"""\s*-(
        [\d.,]* | [\d.]+[eE][+-]?\d+ | [Ii]nfinity
        # Money, by lc_monetary. Letters must stand apart from the digits: R$1 is a cell.
        | ({_CURRENCY}\ ? | [A-Z]{{1,3}}\$?\ ){_AMOUNT}
        | {_AMOUNT}(\ ?{_CURRENCY} | \ [^\W\d_]{{1,4}}\.?)
        # An interval, in the style `postgres`.
        | (\d+\ (year|mon|day)s?(\ [+-]?|\Z))* (\d+:\d\d:\d\d(\.\d+)?)?
    )""",
    re.VERBOSE,
)


def write(result: Any, options: RenderOptions) -> str:
    records = getattr(view_module(result), "records", None)
    header, rows = records(result) if records else records_of(document_of(result, options))
    if options.changes is not None and result.command == "scan":
        from pgsample.output.views.baseline import with_changes

        header, rows = with_changes((header, rows), options.changes)
    return as_csv((header, *rows))


def as_csv(rows: Iterable[Iterable[Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)
    return buffer.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        value = " ".join(map(str, value))
    if isinstance(value, str):
        is_formula = _FORMULA.match(value) and not _NEGATIVE.fullmatch(value)
        return "'" * bool(is_formula) + visible(value)
    return value
