"""One CSV or TSV file: its header, its records, and a column's values with their faults named."""

import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.sampling._input.checks import Floats
from pgsample.sampling.files.delimiters import choose_delimiter
from pgsample.sampling.files.records import Dialect, Records
from pgsample.sampling.files.start import Start
from pgsample.sampling.files.streams import blocks, line_fault

_SHOWN = 40
# A point then fails as a comma otherwise does, and so is never misread as a decimal point.
_SWAP_MARKS = str.maketrans(",.", ".,")


class TableFile:
    """A CSV or TSV file that is being read."""

    def __init__(
        self,
        stream: BinaryIO,
        name: str,
        start: Start,
        *,
        delimiter: str | None,
        quotes: bool,
        has_header: bool,
    ) -> None:
        self.name = name
        self.header = b""
        self.names: list[str] = []
        self._stream, self._has_header, self._lines = stream, has_header, start.lines_skipped
        self._start, self._mark = start.data, start.mark
        delimiter = delimiter or choose_delimiter(
            self._start, name, is_partial=start.is_partial, quotes=quotes, has_header=has_header
        )
        self.dialect = Dialect(delimiter, quotes)

    def blocks(self, seen: Callable[[], int], column: str | int | None) -> Iterator[Records]:
        """Blocks of records with their values in `column`. `header` and `names` are set first."""
        no_quotes = f"or use {option('quotes', False)} if quotes are plain text here"

        def parse(data: bytearray, is_last: bool) -> Records:
            index = self._index(column) if self.names and column is not None else None
            block = Records(bytes(data), is_last, self.dialect, seen(), index, len(self.names))
            if block.fault:
                raise self._fault(block.fault[0], f"{block.fault[1]}, {no_quotes}")
            if len(block) and not self.names:
                self._read_header(block)
                if column is not None:  # only now is its place known
                    block = parse(data, is_last)
                if self._has_header:
                    block.drop_first()
            return block

        for block in blocks(self._stream, parse, f"close the quote, {no_quotes}", self._start):
            if self.names:
                yield block
            self._lines += block.lines_used

    def values(self, block: Records) -> list[str]:
        """The chosen column's field in each record."""
        values: list[Any] = block.values.tolist()
        if None in values:
            odd = values.index(None)
            raise self._fault(
                block.starts[odd],
                f"the number of fields is {len(block.fields(odd))}, not {len(self.names)} as at "
                f"first; check its quotes, or set {option('delimiter')}",
            )
        return values

    def weights(self, block: Records, decimal_comma: bool) -> Floats:
        """The chosen column's number in each record."""
        written = self.values(block)
        texts = [text.translate(_SWAP_MARKS) for text in written] if decimal_comma else written
        try:
            weights = np.fromiter(map(float, texts), np.float64, len(texts))
        except ValueError:
            weights = np.array([_float_or_nan(text) for text in texts])
        if len(bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
            text, setting = written[bad[0]][:_SHOWN], option("decimal_comma", True)
            way_out = "write one like 1234.5, or 0 to leave the record out"
            if decimal_comma:
                way_out = f"with {setting}, write one like 1234,5"
            elif re.fullmatch(r"\s*\d+,\d+\s*", text):
                way_out = f"use {setting} if that comma is a decimal point, or else remove it"
            raise self._fault(
                block.starts[bad[0]],
                f"the weight {text!r} is not a finite number, 0 or more; {way_out}",
            )
        return weights

    def _read_header(self, block: Records) -> None:
        first = self.names = block.fields(0)
        if not self._has_header:
            return
        if first[0] and not any(first[1:]) and self._is_table_below(block):
            raise self._fault(
                block.starts[0],
                f"this looks like a title, not a header; pass over it with {option('skip')}",
            )
        self.header = self._mark + block.take(np.array([0]))[0][1]

    def _is_table_below(self, block: Records) -> bool:
        return any(sum(map(bool, block.fields(at))) > 1 for at in range(1, min(len(block), 5)))

    def _index(self, name: str | int) -> int:
        wanted = str(name)
        for form in (str, lambda text: text.strip().casefold()) if self._has_header else ():
            found = [at for at, column in enumerate(self.names) if form(column) == form(wanted)]
            if len(found) > 1:
                raise UsageError(f"{self.name} has several columns {wanted!r}; give its number.")
            if found:
                return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        shown = ", ".join(column[:_SHOWN] for column in self.names[:12])
        choices = f"one of {shown}, or " if self._has_header else ""
        raise UsageError(
            f"{self.name} has no column {wanted!r}; "
            f"give {choices}a number from 1 to {len(self.names)}."
        )

    def _fault(self, lines_before: int, what: str) -> UsageError:
        return line_fault(self.name, self._lines + lines_before, what)


def _float_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
