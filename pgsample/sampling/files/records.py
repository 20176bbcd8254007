"""The CSV records in a block of bytes, where the csv module would find them.

That module cannot give a record's own bytes back, and makes a string of every field.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch

_QUOTE, _LF, _CR = b'"\n\r'


@dataclass(frozen=True)
class Dialect:
    delimiter: bytes
    quotes: bool = True


class Records(Batch):
    """Items are a record's number in the whole input, and its bytes. Blank lines are no records."""

    def __init__(self, data: bytes, is_last: bool, dialect: Dialect, first_number: int) -> None:
        self.data, self._dialect, self._first_number = data, dialect, first_number
        codes = self._codes = np.frombuffer(data, np.uint8)
        is_end = codes == _LF
        if b"\r" in data:
            is_end[:-1] |= (codes[:-1] == _CR) & ~is_end[1:]
            is_end[-1] |= is_last and codes[-1] == _CR
        self._line_ends = np.flatnonzero(is_end)
        self._has_quotes = dialect.quotes and b'"' in data
        self._runs: Integers = np.empty(0, np.int64)
        self._is_quoted: NDArray[np.bool_] = np.zeros(1, bool)
        # The lines before the first closing quote that does not end its field, if there is one.
        self.stray_quote: int | None = None
        if self._has_quotes:
            self._read_quotes()
        ends = self._unquoted(self._line_ends) + 1
        self.unclosed = is_last and bool(self._is_quoted[-1])
        if is_last and len(data) > ends.max(initial=0):
            ends = np.append(ends, len(data))
        self.used = int(ends.max(initial=0))
        starts = np.append(0, ends)[:-1]
        filled = (codes[starts] != _LF) & (codes[starts] != _CR)
        self._starts, self._ends = starts[filled], ends[filled]

    def __len__(self) -> int:
        return len(self._starts)

    def take(self, offsets: Integers) -> list[tuple[int, bytes]]:
        records = self._cut(self._starts[offsets], self._ends[offsets])
        return list(zip((self._first_number + offsets).tolist(), records, strict=True))

    def drop(self, records: Integers | int) -> None:
        self._starts, self._ends = np.delete(self._starts, records), np.delete(self._ends, records)

    def drop_empty_rows(self) -> None:
        """Those that are nothing but spaces and delimiters, as spreadsheets write them."""
        filler = b" \t\r\n" + self._dialect.delimiter
        suspects = np.flatnonzero(np.isin(self._codes[self._starts], list(filler)))
        texts = self._cut(self._starts[suspects], self._ends[suspects])
        self.drop(suspects[np.array([not text.strip(filler) for text in texts], bool)])

    def lines_before(self, record: int | None = None) -> int:
        """Lines before a record, or before the next block."""
        place = self.used if record is None else self._starts[record]
        return int(self._line_ends.searchsorted(place))

    def widths(self) -> Integers:
        """The number of fields in each record."""
        first, last = (self._delimiters.searchsorted(at) for at in (self._starts, self._ends))
        widths: Integers = last - first + 1
        return widths

    def fields(self, record: int) -> list[bytes]:
        start, end = self._starts[record], self._ends[record]
        inner = self._delimiters[slice(*self._delimiters.searchsorted([start, end]))]
        return self._values(np.append(start, inner + 1), np.append(inner, end))

    def column(self, index: int) -> list[bytes]:
        """One field of every record; all must have it."""
        after = self._delimiters.searchsorted(self._starts) + index
        starts = self._delimiters[after - 1] + 1 if index else self._starts
        ends = np.append(self._delimiters, len(self.data))[after]
        return self._values(starts, np.minimum(ends, self._ends))

    @cached_property
    def _delimiters(self) -> Integers:
        return self._unquoted(np.flatnonzero(self._codes == self._dialect.delimiter[0]))

    def _cut(self, starts: Integers, ends: Integers) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    def _values(self, starts: Integers, ends: Integers) -> list[bytes]:
        for terminator in (_LF, _CR):
            ends = ends - ((ends > starts) & (self._codes[ends - 1] == terminator))
        values = self._cut(starts, ends)
        if self._has_quotes:
            return [
                value[1:].removesuffix(b'"').replace(b'""', b'"') if value[:1] == b'"' else value
                for value in values
            ]
        return values

    def _unquoted(self, places: Integers) -> Integers:
        if not len(self._runs):
            return places
        return places[~self._is_quoted[self._runs.searchsorted(places)]]

    def _is_separator(self, codes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = (codes == _LF) | (codes == _CR)
        found |= codes == self._dialect.delimiter[0]
        return found

    def _read_quotes(self) -> None:
        """Where odd runs of quotes start, and whether the text before, and after each, is quoted.

        An even run changes nothing. An odd run just after a separator opens a field or closes
        one. Any other closes one or is plain text (5" disk), and either way no field is open after.
        """
        quotes = np.flatnonzero(self._codes == _QUOTE)
        firsts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
        starts, lengths = quotes[firsts], np.diff(firsts, append=len(quotes))
        is_odd = lengths & 1 == 1
        leads = self._is_separator(self._codes[starts - 1]) | (starts == 0)
        toggles = leads[is_odd]
        count = toggles.cumsum()
        since_reset = count - np.maximum.accumulate(np.where(toggles, 0, count))
        self._runs, self._is_quoted = starts[is_odd], np.append(False, since_reset & 1 == 1)
        inside = self._is_quoted[is_odd.cumsum() - is_odd]
        after = (starts + lengths)[np.where(inside, is_odd, leads & ~is_odd)]
        after = after[after < len(self.data)]
        if len(strays := after[~self._is_separator(self._codes[after])]):
            self.stray_quote = int(self._line_ends.searchsorted(strays[0]))
