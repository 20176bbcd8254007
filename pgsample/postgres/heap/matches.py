"""The rows that meet some conditions: on sampled pages, and as the planner expects them."""

from collections.abc import Sequence

from pgsample.arrays import Integers
from pgsample.postgres.catalog.tables import Column, Table
from pgsample.postgres.connection.session import Query, Row
from pgsample.postgres.heap.reader import Reader, integers, joined
from pgsample.postgres.heap.slices import PageSlice, pages_at
from pgsample.postgres.heap.terms import Term, term_sql
from pgsample.postgres.quoting import identifier

MOST_CONDITIONS = 15  # the bits of a smallint


def read_matches(
    reader: Reader, pages: Integers, conditions: Sequence[Term]
) -> tuple[Integers, Integers]:
    """Each page's count of rows, and for each row a bit for each condition that it meets."""

    def select(part: PageSlice, query: Query) -> str:
        bits = "".join(
            f" + CASE WHEN {term_sql(condition, reader.table, query)} THEN {1 << at} ELSE 0 END"
            for at, condition in enumerate(conditions)
        )
        return part.packed_sql(query, [f"int2send((0{bits})::int2)"])

    def decode(row: Row) -> tuple[Integers, Integers]:
        return integers(row[0], 4), integers(row[1], 2)

    route = reader.route(pages_at(reader.table.heaps, pages)).with_whole_draws()
    parts = reader.fetch_parts("Testing conditions", route.slices, select, decode)
    counts, bits = (joined([pair[i] for _, pair in parts]) for i in (0, 1))
    counts, [bits] = route.in_order(counts, [bits])
    return counts, bits


def planned_rows(
    reader: Reader, conditions: Sequence[Term] = (), group_by: Sequence[Column] = ()
) -> float:
    """What the planner expects today of a query that we write."""
    query = Query()
    where = " AND ".join(term_sql(each, reader.table, query) for each in conditions) or "true"
    groups = f" GROUP BY {', '.join(column.sql for column in group_by)}" if group_by else ""
    query.sql = f"EXPLAIN (FORMAT JSON) SELECT FROM {_source(reader.table)} WHERE {where}{groups}"
    [([found],)] = reader.snapshot.fetch(query)
    return max(float(found["Plan"]["Plan Rows"]), 1.0)


def _source(table: Table) -> str:
    return "ONLY " * (not table.inherited) + identifier(table.schema, table.name)
