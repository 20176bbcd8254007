"""The CSV records in a block of bytes: the lines that the csv module reads for each row."""

from itertools import chain, repeat
from typing import Any

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch, objects
from pgsample.sampling.files.dialect import Dialect, csv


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
        # The lines before a closing quote that text follows, and before a record that never ends.
        self.stray_quote: int | None = None
        self.unclosed: int | None = None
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
                self.stray_quote = reader.line_num - 1
            elif is_last:
                self.unclosed = edges[-1]
        return np.array(edges), objects(values)
