"""Bounded look-ups in a B-tree."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers
from pgsample.postgres.catalog.constraints import Btree
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.session import Query
from pgsample.postgres.heap.identity import identity_cell
from pgsample.postgres.heap.reader import POSITION, Reader, integers, settings_for
from pgsample.postgres.heap.slices import OFFSET_BITS, ON_PAGE, PageSlice, page_bounds
from pgsample.postgres.quoting import is_null

# Only an index scan stops at its LIMIT: a sort or a bitmap would first read every match.
_INDEX_ONLY = {"enable_sort": "off", "enable_bitmapscan": "off"}
_MOST_ROWS_IN_ALL = 20_000


@dataclass(frozen=True)
class ProbedValues:
    """Values found in a B-tree, ascending, with the rows counted of each and the pages of those."""

    identities: Integers
    rows: Integers
    pages: Integers
    capped: NDArray[np.bool_]  # the count stopped at a limit, so the value may have more rows


def _touched(reader: Reader, positions: bytes | None) -> Integers:
    pages = np.unique(integers(positions, POSITION.width) >> OFFSET_BITS)
    heap = reader.table.heaps[0]
    reader.touch(PageSlice(heap, pages[pages < heap.pages]))
    return pages


def _hops(reader: Reader, column: Column, btree: Btree) -> str:
    """A WITH clause: pgsample_hop has each value, and the position `at` of one of its rows."""
    # Qualified, or ORDER BY would take an output of the same name.
    key = f"pgsample_rows.{column.sql}"
    value, relation = f"{key}::{column.type.sql}", reader.table.heaps[0].relation_sql
    step = f"SELECT {value} AS value, ctid AS at FROM {relation} AS pgsample_rows WHERE"
    least = f"ORDER BY {key} NULLS {'FIRST' if btree.nulls_first else 'LAST'} LIMIT 1"
    first = f"{step} NOT {is_null(key)} {least}"
    following = f"{step} {value} {btree.greater} pgsample_hop.value {least}"
    return (
        f"WITH RECURSIVE pgsample_hop AS (({first}) UNION ALL "
        f"SELECT next.* FROM pgsample_hop, LATERAL ({following}) AS next)"
    )


def skip_count(reader: Reader, column: Column, btree: Btree, most: int) -> int:
    """Hop from each value to the next, and count them up to `most`."""
    sql = (
        f"{_hops(reader, column, btree)} "
        f"SELECT count(*), string_agg(tidsend(at), '') FROM (TABLE pgsample_hop LIMIT {most:d}) h"
    )
    [(count, positions)] = reader.snapshot.fetch(Query(sql, settings=_INDEX_ONLY, pages=most))
    _touched(reader, positions)
    return int(count)


def probe_values(
    reader: Reader, column: Column, btree: Btree, most_values: int, skip: Integers, most_rows: int
) -> ProbedValues | None:
    """Count the rows, up to `most_rows`, of each value whose identity is not in `skip`.

    None if the column has no identity, or more than `most_values` values (10,000 at most).
    If there are too many values to count each that far, they share half of the work evenly, and
    those that fill their share divide what is left.
    """
    cell = identity_cell(replace(column, sql="hop.value"))
    if cell is None:
        return None
    budget = _MOST_ROWS_IN_ALL
    most_values = min(most_values, budget // 2)
    relation = reader.table.heaps[0].relation_sql
    matches = (
        f"SELECT string_agg(tidsend(ctid), '') FROM (SELECT ctid FROM {relation} AS pgsample_rows "
        f"WHERE pgsample_rows.{column.sql}::{column.type.sql} {btree.equal} probe.value "
        "LIMIT probe.share) AS matches"
    )
    query = Query(settings=_INDEX_ONLY | settings_for([cell]))
    skipped = query.bind([int(each).to_bytes(8, signed=True)[-cell.width :] for each in skip])
    query.sql = f"""{_hops(reader, column, btree)},
        hop AS MATERIALIZED (
            SELECT *, row_number() OVER () AS place
            FROM (TABLE pgsample_hop LIMIT {most_values + 1:d}) h),
        wanted AS (
            SELECT value, place, {cell.sql} AS identity,
                   CASE WHEN count(*) OVER () * {most_rows:d} <= {budget} THEN {most_rows:d}
                        ELSE {budget // 2} / count(*) OVER () END AS share
            FROM hop
            WHERE (SELECT count(*) FROM hop) <= {most_values:d}
              AND {cell.sql} NOT IN (SELECT unnest({skipped}::bytea[]))),
        first_pass AS MATERIALIZED (SELECT *, ({matches}) AS positions FROM wanted AS probe),
        counted AS (SELECT *, length(positions) / {POSITION.width} AS rows FROM first_pass),
        second_pass AS (
            SELECT value, place, identity, positions, share AS first_share,
                   CASE WHEN rows < share THEN share ELSE greatest(share, least({most_rows:d},
                       ({budget} - sum(rows) OVER ()) / count(*) FILTER (WHERE rows = share) OVER ()
                   )) END AS share
            FROM counted)
        SELECT 0 AS place, NULL, string_agg(tidsend(at), ''), count(*) FROM hop
        UNION ALL
        SELECT place, identity,
               CASE WHEN share > first_share THEN ({matches}) ELSE positions END, share
        FROM second_pass AS probe
        ORDER BY place"""
    (_, _, hopped, values), *found = reader.snapshot.fetch(query)
    hopped_pages = len(_touched(reader, hopped))
    pages = np.array([len(_touched(reader, row[2])) for row in found], np.int64)
    reader.snapshot.server.session.pace(hopped_pages + int(pages.sum()))
    if values > most_values:
        return None
    identities = integers(b"".join(row[1] for row in found), cell.width)
    rows = np.array([len(row[2] or b"") // POSITION.width for row in found], np.int64)
    return ProbedValues(identities, rows, pages, rows >= np.array([row[3] for row in found]))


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
