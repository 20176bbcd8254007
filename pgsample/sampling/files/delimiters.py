"""Which delimiter a file uses, judged by the widths of its first records."""

import numpy as np

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling.files.records import Dialect, Records

_DELIMITERS = {b",": "commas", b"\t": "tabs", b";": "semicolons", b"|": "bars"}
_MOST_BYTES, _MOST_RECORDS = 2**16, 100


def guess_delimiter(start: bytes, name: str, *, quotes: bool, has_header: bool) -> bytes:
    """A comma if nothing splits the records."""
    widths = {mark: _widths(start, Dialect(mark, quotes)) for mark in _DELIMITERS}
    fits = {mark: _fit(found) for mark, found in widths.items()}
    best, *rivals = (mark for mark in fits if fits[mark] == max(fits.values()))
    if fits[best] and rivals:
        raise UsageError(
            f"The fields of {name} may be split by {_DELIMITERS[best]} or by "
            f"{_DELIMITERS[rivals[0]]}; set --delimiter, or pass over a title with --skip N."
        )
    first, below = widths[best][:1], widths[best][1:]
    if has_header and len(below) > 1 and first[0] < below.min() == below.max():
        raise UsageError(
            f"The first record of {name} has fewer fields than the rest; pass over a title "
            "with --skip N, or set --delimiter if it is the header."
        )
    return best


def _widths(start: bytes, dialect: Dialect) -> Integers:
    records = Records(start[:_MOST_BYTES], True, dialect, 0)
    if len(start) > _MOST_BYTES and len(records) > 1:
        records.drop(-1)  # it is cut short
    records.drop_empty_rows()
    return records.widths()[:_MOST_RECORDS]


def _fit(widths: Integers) -> int:
    """A point each for splitting the first record, most records, and all of them alike."""
    if not len(widths):
        return 0
    split = widths > 1
    return int(split[0]) + int(split.mean() > 0.5) + int(split[0] and not np.ptp(widths))
