"""The SQL that creates a table partitioned by range, for a user to read and run."""

from collections.abc import Sequence
from itertools import pairwise

from pgsample.postgres.catalog.tables import Column, Table
from pgsample.postgres.quoting import script_literal, script_name

# Leaves room for "_by_range_default" within the server's 63 bytes.
_STEM_BYTES = 46


def partition_statements(table: Table, column: Column, bounds: Sequence[str]) -> list[str]:
    """An empty twin of the table, a partition for each range, and one for NULL."""
    stem = table.name.encode()[:_STEM_BYTES].decode(errors="ignore") + "_by_range"
    parent, digits = script_name(table.schema, stem), len(str(len(bounds) + 1))
    ranges = pairwise(["MINVALUE", *map(script_literal, bounds), "MAXVALUE"])
    clauses = {
        f"{stem}_{number:0{digits}}": f"FOR VALUES FROM ({lower}) TO ({upper})"
        for number, (lower, upper) in enumerate(ranges, 1)
    }
    return [
        f"CREATE TABLE {parent} (LIKE {script_name(table.schema, table.name)} INCLUDING DEFAULTS) "
        f"PARTITION BY RANGE ({script_name(column.name)});",
        *(
            f"CREATE TABLE {script_name(table.schema, name)} PARTITION OF {parent} {clause};"
            for name, clause in (clauses | {f"{stem}_default": "DEFAULT"}).items()
        ),
    ]
