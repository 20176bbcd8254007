"""Which delimiter a file uses, by the rows that the csv module reads with each.

`csv.Sniffer` counts characters and always picks one: it cannot tell a title or a tie.
"""

import re
from itertools import islice

from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.sampling.files.records import Dialect

_DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_MOST_RECORDS = 100
_FIGURE = re.compile(rb"[^A-Za-z]*\d[^A-Za-z]*")  # a number, a date or an amount


def choose_delimiter(
    start: bytes, name: str, *, is_partial: bool, quotes: bool, has_header: bool
) -> str:
    """The delimiter that splits the first records alike; a comma for a file of one column."""
    lines = start.splitlines(keepends=True)
    widths = {mark: _widths(lines, Dialect(mark, quotes), is_partial) for mark in _DELIMITERS}
    fits = {mark: _fit(found) for mark, found in widths.items()}
    best, *rivals = (mark for mark in fits if fits[mark] == max(fits.values()))
    if not fits[best] or (best in ";|" and widths[best][0] == 1 and _is_one_column(lines, best)):
        return ","
    if rivals:
        raise UsageError(
            f"The fields of {name} may be split by {_DELIMITERS[best]} or by "
            f"{_DELIMITERS[rivals[0]]}; set {option('delimiter')}, "
            f"or pass over a title with {option('skip')}."
        )
    first, *below = widths[best]
    if has_header and len(below) > 1 and first < min(below) == max(below):
        raise UsageError(
            f"The first record of {name} has fewer fields than the rest; pass over a title "
            f"with {option('skip')}, or set {option('delimiter')} if it is the header."
        )
    return best


def _widths(lines: list[bytes], dialect: Dialect, is_partial: bool) -> list[int]:
    rows = (row for row in dialect.reader(lines, strict=False) if "".join(row).strip(" \t"))
    widths = list(map(len, islice(rows, _MOST_RECORDS + is_partial)))
    return widths[:-1] if is_partial and len(widths) > 1 else widths  # the last may be cut short


def _fit(widths: list[int]) -> int:
    """A point each for splitting the first record, most records, and all of them alike."""
    split = [width > 1 for width in widths] or [False]
    return split[0] + (2 * sum(split) > len(split)) + (split[0] and len(set(widths)) == 1)


def _is_one_column(lines: list[bytes], mark: str) -> bool:
    """Whether these are a column's name and its values, rather than a title and a table.

    A title shows by several words, a gap below it, or a second line that names a field of figures.
    """
    first, second, *below = lines[:_MOST_RECORDS]
    rows = [line.split(mark.encode()) for line in (second, *below) if line.strip()]
    is_header = any(
        not _FIGURE.fullmatch(name) and values and all(map(_FIGURE.fullmatch, values))
        for name, *values in zip(*rows, strict=False)
    )
    return len(first.split()) == 1 and bool(second.strip()) and not is_header
