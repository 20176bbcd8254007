"""Values as the text that the server prints for them."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress

import numpy as np

from pgsample.errors import PgsampleError
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.encoding import decoded, transfer_encoding
from pgsample.postgres.connection.failures import table_changed
from pgsample.postgres.connection.session import Query, Row
from pgsample.postgres.heap.reader import Cell, Reader
from pgsample.postgres.heap.routes import Route
from pgsample.postgres.heap.slices import RowSlice, Slice, pick_rows
from pgsample.postgres.quoting import is_null, literal

TextRows = list[tuple[str | None, ...]]

_PART_BYTES = 16 * 2**20
_MOST_BYTES_AT_ONCE = 160 * 2**20
_BYTES_A_VALUE = 64  # what Python adds to a string, and its place in a row
_ROWS_MEASURED = 100


def read_texts(
    reader: Reader, slices: Sequence[Slice], column: Column, sql: str | None = None
) -> list[str | None]:
    """Each row's value of the column, or of `sql` in its place."""
    return _read(reader, slices, _text_sql(reader, sql or column.sql), [column])


def read_text_rows(
    reader: Reader, slices: Sequence[Slice], columns: Sequence[Column]
) -> list[tuple[str | None, ...]]:
    """Each row's values, in one pass over its page."""
    texts = ", ".join(_text_sql(reader, column.sql) for column in columns)
    values = iter(_read(reader, slices, f"unnest(ARRAY[{texts}]::bytea[])", columns))
    return list(zip(*[values] * len(columns), strict=True))


def read_text_parts(
    reader: Reader,
    slices: Sequence[RowSlice],
    columns: Sequence[Column],
    files: ExitStack,
    *,
    in_one: bool,
) -> Iterable[TextRows]:
    """The rows' values in one or more parts, each of which takes little memory unless `in_one`.

    All are read before this returns. If they are large, they wait in a file that `files` closes.
    """

    def read(start: int, stop: int) -> TextRows:
        found = read_text_rows(reader, pick_rows(slices, np.arange(start, stop)), columns)
        if len(found) != stop - start:
            raise table_changed()
        return found

    def read_in_turn(size: int) -> Iterator[TextRows]:
        start = 0
        while start < rows:
            part = read(start, min(start + size, rows))
            start += len(part)
            taken = sum(_BYTES_A_VALUE + len(value or "") for row in part for value in row)
            size = max(1, int(_PART_BYTES / max(usual, taken / len(part))))
            yield part

    rows = sum(len(part.items) for part in slices) if columns else 0
    if in_one or rows <= 1:
        return [read(0, rows)]
    usual = _bytes_a_row(reader, slices, columns, rows)
    size = max(1, int(_PART_BYTES / usual))
    if rows * usual > _MOST_BYTES_AT_ONCE:
        return _through_file(read_in_turn(size), files)
    # The ring gives rows out of order, so it serves only those that are read together.
    whole = read(0, rows)
    return [whole[start : start + size] for start in range(0, rows, size)]


def _through_file(parts: Iterable[TextRows], files: ExitStack) -> Iterator[TextRows]:
    """Store all the parts now, in a file that only this process can open, to load them in turn."""
    count = 0
    try:
        file = files.enter_context(tempfile.TemporaryFile(prefix="pgsample-"))  # noqa: SIM115
        for part in parts:
            pickle.dump(part, file)
            count += 1
        file.seek(0)
    except OSError as error:
        with suppress(OSError):  # closing tries the failed write again
            files.close()
        raise PgsampleError(
            f"Cannot keep the sample in a temporary file ({error.strerror}); "
            "free some space, or set TMPDIR to another folder."
        ) from None
    return (pickle.load(file) for _ in range(count))


def _bytes_a_row(
    reader: Reader, slices: Sequence[RowSlice], columns: Sequence[Column], rows: int
) -> float:
    """The memory that a row's text takes, judging by evenly spread ones that stay on the server."""
    tried = pick_rows(slices, np.arange(0, rows, -(-rows // _ROWS_MEASURED)))
    lengths = ", ".join(f"octet_length({_text_sql(reader, column.sql)})" for column in columns)
    cell = Cell(
        f"int8send((SELECT coalesce(sum(n), 0) FROM unnest(ARRAY[{lengths}]) AS sizes (n)))",
        detoasts=any(column.type.toastable for column in columns),
    )
    [measured] = reader.read_rows("Measuring values", tried, [cell])
    return float(measured.mean()) + _BYTES_A_VALUE * len(columns)


def _text_sql(reader: Reader, value: str) -> str:
    # format() uses the type's output function; a cast to text may trim or reword.
    encoding = literal(transfer_encoding(reader.snapshot.server))
    return f"CASE WHEN NOT {is_null(value)} THEN convert_to(format('%s', {value}), {encoding}) END"


def _read(
    reader: Reader, slices: Sequence[Slice], text: str, columns: Sequence[Column]
) -> list[str | None]:
    def select(part: Slice, query: Query) -> str:
        return f"SELECT ARRAY({part.rows_sql(query, text)})"

    def decode(row: Row) -> list[str | None]:
        return [None if data is None else decoded(data) for data in row[0]]

    cells = [Cell(text, detoasts=c.type.toastable, search_path=c.search_path) for c in columns]
    # Only for single rows is it known beforehand how the ring changes their order.
    by_row = all(isinstance(part, RowSlice) for part in slices)
    route = reader.route(slices, cells) if by_row else Route(list(slices))
    parts = reader.fetch_parts("Fetching values", route.slices, select, decode, cells)
    found = [text for _, texts in parts for text in texts]
    if route.is_direct:
        return found
    rows, width = sum(len(part.items) for part in slices), len(columns)
    if len(found) != rows * width:
        raise table_changed()
    starts = (route.items_in_order(np.arange(rows)) * width).tolist()
    return [text for start in starts for text in found[start : start + width]]
