"""The CSV records in a block of bytes: the lines that the csv module reads for each row."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import chain, repeat
from typing import Any

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch, objects

# The limit on a field, 128 KiB, is state of the module. An instance of our own can lift it
# without changing it for the rest of the process, even for a moment.
_spec: Any = find_spec("_csv")
csv: Any = module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(2**31 - 1)
_STRAY_QUOTE = 'text follows the quote that closes a field; write a quote in a field as ""'


@dataclass(frozen=True)
class Dialect:
    """A file's delimiter, and whether quotes may enclose a field."""

    delimiter: str
    quotes: bool = True

    def reader(self, lines: Iterable[bytes], *, strict: bool = True) -> Any:
        """A `csv.reader`. Bytes that are not UTF-8 are escaped, so unequal fields stay unequal."""
        text = map(bytes.decode, lines, repeat("utf-8"), repeat("surrogateescape"))
        quoting = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        return csv.reader(text, delimiter=self.delimiter, quoting=quoting, strict=strict)


class Records(Batch):
    """A block's records, each as its number in the whole input and its bytes.

    Rows of nothing but spaces and delimiters are left out. `values` has each record's field at
    the index `column`, or None if the record does not have `width` fields.
    """

    def __init__(
        self,
        data: bytes,
        is_last: bool,
        dialect: Dialect,
        first_number: int = 0,
        column: int | None = None,
        width: int = 0,
    ) -> None:
        self._dialect, self._first_number = dialect, first_number
        lines = self._lines = data.splitlines(keepends=True)
        # A last CR may be the first half of a CRLF.
        cut_short = b"" if is_last or data.endswith(b"\n") else lines.pop()
        self.fault: tuple[int, str] | None = None  # the lines before a misplaced quote, and why
        if column is None and not (dialect.quotes and b'"' in data):
            edges, values = np.arange(len(lines) + 1), objects([])  # each line is a record
        else:
            edges, values = self._parse(is_last, column, width)
        self.lines_used = int(edges[-1])
        self.used = len(data) - len(cut_short) - sum(map(len, lines[self.lines_used :]))
        filler = b" \t\r\n" + dialect.delimiter.encode()
        has_text = bytes(map(bool, map(bytes.lstrip, lines, repeat(filler))))
        kept = np.frombuffer(has_text, bool)[edges[:-1]]
        self.starts, self._ends = edges[:-1][kept], edges[1:][kept]
        self.values = values if column is None else values[: len(kept)][kept]

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, offsets: Integers) -> list[tuple[int, bytes]]:
        spans = zip(self.starts[offsets].tolist(), self._ends[offsets].tolist(), strict=True)
        records = [b"".join(self._lines[start:end]) for start, end in spans]
        return list(zip((self._first_number + offsets).tolist(), records, strict=True))

    def drop_first(self) -> None:
        self.starts, self._ends, self.values = self.starts[1:], self._ends[1:], self.values[1:]

    def fields(self, record: int) -> list[str]:
        return list(*self._dialect.reader(self._lines[self.starts[record] : self._ends[record]]))

    def _parse(self, is_last: bool, column: int | None, width: int) -> tuple[Integers, Any]:
        """The lines at which whole rows start and end, and the rows' values."""
        # One blank line more tells a field that is still open from a fault in the last line.
        reader = self._dialect.reader(chain(self._lines, [b"\n"]))
        edges, values = [0], []
        try:
            for row in reader:
                edges.append(reader.line_num)
                if column is not None:
                    values.append(row[column] if len(row) == width else None)
            edges.pop()
        except csv.Error:
            if reader.line_num <= len(self._lines):
                self.fault = reader.line_num - 1, _STRAY_QUOTE
            elif is_last:
                self.fault = edges[-1], "a quoted field never ends; close the quote"
        return np.array(edges), objects(values)
