"""One CSV or TSV file: its header, its records, and a column's values with their faults named."""

import codecs
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np

from pgsample.errors import UsageError
from pgsample.sampling._input.checks import Floats
from pgsample.sampling.files.delimiters import guess_delimiter
from pgsample.sampling.files.records import Dialect, Records
from pgsample.sampling.files.streams import BLOCK_BYTES, blocks, is_text

_QUOTE_ADVICE = "close the quote, or use --no-quotes if quotes are plain text here"
_SHOWN = 40


class TableFile:
    def __init__(
        self,
        stream: BinaryIO,
        name: str,
        *,
        delimiter: bytes | None,
        quotes: bool,
        has_header: bool,
        skip: int,
    ) -> None:
        self.name = name
        self.header = b""
        self.names: list[str] = []
        self._stream, self._has_header, self._lines = stream, has_header, skip
        start = stream.read(BLOCK_BYTES)
        if not is_text(start):
            raise UsageError(
                f"{name} is compressed, is UTF-16 or is not text; "
                "decompress it, or save it as CSV in UTF-8."
            )
        self._mark = codecs.BOM_UTF8 if start.startswith(codecs.BOM_UTF8) else b""
        start = start.removeprefix(self._mark)
        skipped = start.splitlines(keepends=True)[:skip] if skip else []
        self._start = start[sum(map(len, skipped)) :]
        if len(start) + len(self._mark) == BLOCK_BYTES and not self._start:
            raise UsageError(f"--skip passes over at most {BLOCK_BYTES >> 20} MiB; use tail first.")
        if delimiter is None:
            delimiter = guess_delimiter(self._start, name, quotes=quotes, has_header=has_header)
        self.dialect = Dialect(delimiter, quotes)

    def blocks(self, seen: Callable[[], int]) -> Iterator[Records]:
        """Blocks that hold records. `header` and `names` are set before the first is given."""

        def parse(data: bytearray, is_last: bool) -> Records:
            return Records(bytes(data), is_last, self.dialect, seen())

        for block in blocks(self._stream, parse, _QUOTE_ADVICE, self._start):
            if block.stray_quote is not None:
                raise self._fault_after(
                    block.stray_quote,
                    'text follows the quote that closes a field; write a quote in a field as "", '
                    "or use --no-quotes if quotes are plain text here",
                )
            if block.unclosed:
                raise self._fault(block, -1, f"a quoted field never ends; {_QUOTE_ADVICE}")
            block.drop_empty_rows()
            if len(block):
                if not self.names:
                    self._read_header(block)
                yield block
            self._lines += block.lines_before()

    def column(self, block: Records, name: str | int) -> list[bytes]:
        index, widths = self._index(name), block.widths()
        if len(odd := np.flatnonzero(widths != len(self.names))):
            raise self._fault(
                block,
                odd[0],
                f"the number of fields is {widths[odd[0]]}, not {len(self.names)} as at first; "
                "check its quotes, or set --delimiter",
            )
        return block.column(index)

    def weights(self, block: Records, name: str | int, decimal_comma: bool) -> Floats:
        written = self.column(block, name)
        texts = [text.translate(_SWAP_MARKS) for text in written] if decimal_comma else written
        try:
            weights = np.fromiter(map(float, texts), np.float64, len(texts))
        except ValueError:
            weights = np.array([_float_or_nan(text) for text in texts])
        if len(bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
            text = _decoded(written[bad[0]])[:_SHOWN]
            way_out = "write one like 1234.5, or 0 to leave the record out"
            if decimal_comma:
                way_out = "with --decimal-comma, write one like 1234,5"
            elif re.fullmatch(r"\s*\d+,\d+\s*", text):
                way_out = "use --decimal-comma if that comma is a decimal point, or else remove it"
            raise self._fault(
                block, bad[0], f"the weight {text!r} is not a finite number, 0 or more; {way_out}"
            )
        return weights

    def _read_header(self, block: Records) -> None:
        first = block.fields(0)
        self.names = [_decoded(field) for field in first]
        if not self._has_header:
            return
        if len(block) > 1 and first[0] and not any(first[1:]) and self._is_table_below(block):
            raise self._fault(
                block, 0, "this looks like a title, not a header; pass over it with --skip N"
            )
        self.header = self._mark + block.take(np.array([0]))[0][1]
        block.drop(0)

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

    def _fault(self, block: Records, record: int, what: str) -> UsageError:
        return self._fault_after(block.lines_before(record), what)

    def _fault_after(self, lines: int, what: str) -> UsageError:
        return UsageError(f"Line {self._lines + lines + 1:,} of {self.name}: {what}.")


# A point then fails as a comma otherwise does, and so is never misread as a decimal point.
_SWAP_MARKS = bytes.maketrans(b",.", b".,")


def _decoded(field: bytes) -> str:
    return field.decode(errors="surrogateescape")


def _float_or_nan(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
