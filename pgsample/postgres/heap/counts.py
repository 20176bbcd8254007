"""Exact distinct counts, by the server."""

from collections.abc import Sequence

from pgsample.errors import UnsupportedError
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.session import Query
from pgsample.postgres.heap.reader import Reader, settings_for
from pgsample.postgres.heap.slices import whole
from pgsample.postgres.quoting import is_null


def count_distinct(reader: Reader, columns: Sequence[Column]) -> list[int]:
    """One pass over the table for each column."""
    table = reader.table
    heaps = [heap for heap in table.heaps if heap.pages]
    if not heaps:
        return [0] * len(columns)
    locks = sum(heap.locks for heap in heaps)
    if locks > table.lock_budget:
        raise UnsupportedError(
            f"An exact count of {table.display_name} would hold {locks:,} locks at once, and the "
            f"limit is {table.lock_budget:,}, a quarter of the server's lock table; "
            "use --truth sketch, which reads a few partitions at a time."
        )
    pages = sum(map(reader.touch, whole(heaps)))
    queries = []
    for column in columns:
        values = " UNION ALL ".join(
            f"SELECT {column.sql} AS value FROM {heap.relation_sql} WHERE {heap.condition}"
            for heap in heaps
        )
        if column.type.ordered:  # sorting has no bad case, unlike the server's hashes
            sql = f"SELECT count(DISTINCT value) FROM ({values}) AS found"
        else:
            groups = f"SELECT FROM ({values}) AS found WHERE NOT {is_null('value')} GROUP BY value"
            sql = f"SELECT count(*) FROM ({groups}) AS groups"
        settings = settings_for([column]) | {"enable_seqscan": "on"}
        queries.append(Query(sql, settings=settings, pages=pages))
    if locks * reader.snapshot.jobs > table.lock_budget:
        return [reader.snapshot.fetch(query)[0][0] for query in queries]
    return reader.snapshot.fetch_all("Counting exactly", queries, lambda rows: int(rows[0][0]))
