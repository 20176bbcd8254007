"""Values as the text that the server prints for them."""

from collections.abc import Sequence

import numpy as np

from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.encoding import decoded, transfer_encoding
from pgsample.postgres.connection.failures import table_changed
from pgsample.postgres.connection.session import Query, Row
from pgsample.postgres.heap.reader import Cell, Reader
from pgsample.postgres.heap.routes import Route
from pgsample.postgres.heap.slices import RowSlice, Slice
from pgsample.postgres.quoting import is_null, literal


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
