"""Bounded look-ups in a B-tree."""

import numpy as np

from pgsample.arrays import Integers
from pgsample.postgres.catalog.constraints import Btree
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.session import Query
from pgsample.postgres.heap.reader import POSITION, Reader, integers
from pgsample.postgres.heap.slices import OFFSET_BITS, ON_PAGE, PageSlice, page_bounds
from pgsample.postgres.quoting import is_null

# Only an index scan stops at its LIMIT: a sort or a bitmap would first read every match.
_INDEX_ONLY = {"enable_sort": "off", "enable_bitmapscan": "off"}


def _touched(reader: Reader, positions: bytes | None) -> Integers:
    pages = np.unique(integers(positions, POSITION.width) >> OFFSET_BITS)
    heap = reader.table.heaps[0]
    reader.touch(PageSlice(heap, pages[pages < heap.pages]))
    return pages


def skip_count(reader: Reader, column: Column, btree: Btree, most: int) -> int:
    """Hop from each value to the next, and count them up to `most`."""
    # Qualified, or ORDER BY would take an output of the same name.
    key = f"pgsample_rows.{column.sql}"
    value, relation = f"{key}::{column.type.sql}", reader.table.heaps[0].relation_sql
    step = f"SELECT {value} AS value, ctid AS at FROM {relation} AS pgsample_rows WHERE"
    least = f"ORDER BY {key} NULLS {'FIRST' if btree.nulls_first else 'LAST'} LIMIT 1"
    first = f"{step} NOT {is_null(key)} {least}"
    following = f"{step} {value} {btree.greater} pgsample_hop.value {least}"
    sql = (
        f"WITH RECURSIVE pgsample_hop AS (({first}) UNION ALL "
        f"SELECT next.* FROM pgsample_hop, LATERAL ({following}) AS next) "
        f"SELECT count(*), string_agg(tidsend(at), '') FROM (TABLE pgsample_hop LIMIT {most:d}) h"
    )
    [(count, positions)] = reader.snapshot.fetch(Query(sql, settings=_INDEX_ONLY, pages=most))
    _touched(reader, positions)
    return int(count)


def pages_of_values(
    reader: Reader, column: Column, btree: Btree, pages: Integers, nths: Integers, most_rows: int
) -> tuple[Integers, Integers]:
    """For the nth value (from 0, NULLs aside) of each page: its rows in the whole table, up to
    `most_rows`, and the number of pages that those are on."""
    relation, value = reader.table.heaps[0].relation_sql, f"{column.sql}::{column.type.sql}"
    query = Query(settings=_INDEX_ONLY, pages=len(pages))
    bounds, offsets = page_bounds(query, pages), query.bind(nths.tolist())
    query.sql = (
        f"SELECT (SELECT string_agg(tidsend(ctid), '') FROM (SELECT ctid FROM {relation} "
        f"WHERE {value} {btree.equal} pgsample_probe.value LIMIT {most_rows:d}) AS matches) "
        f"FROM unnest({bounds}, {offsets}::int[]) AS pgsample_page (low, high, nth) "
        f"LEFT JOIN LATERAL (SELECT value FROM (SELECT {value} AS value FROM {relation} "
        f"WHERE {ON_PAGE} OFFSET 0) AS on_page "
        f"WHERE NOT {is_null('value')} OFFSET pgsample_page.nth LIMIT 1) AS pgsample_probe ON true"
    )
    found = [row[0] or b"" for row in reader.snapshot.fetch(query)]
    rows = [len(positions) // POSITION.width for positions in found]
    spans = [len(_touched(reader, positions)) for positions in found]
    reader.snapshot.server.session.pace(sum(spans))
    return np.array(rows, np.int64), np.array(spans, np.int64)
