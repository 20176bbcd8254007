"""Loads the generated shapes into PostgreSQL, a column for each."""

import numpy as np
import psycopg

from scripts.accuracy.shapes import NULL, ROWS, SHAPES, generate

# Text reaches the estimator as hashes, so it learns nothing from their range.
GENERATED = {"generated_integers": "bigint", "generated_hashed": "text"}

_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TRAILER = b"\xff\xff"


def load_generated(dsn: str, table: str) -> None:
    """Does nothing if the table exists."""
    with psycopg.connect(dsn, autocommit=True) as conn:
        [(exists,)] = conn.execute("SELECT to_regclass(%s) IS NOT NULL", [table])
        if exists:
            return
        cell = np.dtype([("length", ">i4"), ("value", ">i8")])
        rows = np.empty(ROWS, [("fields", ">i2"), *((name, cell) for name in SHAPES)])
        rows["fields"] = len(SHAPES)
        for name in SHAPES:
            rows[name]["length"], rows[name]["value"] = 8, generate(name)
        conn.execute(f"CREATE TEMP TABLE staged ({', '.join(f'{name} bigint' for name in SHAPES)})")
        with conn.cursor().copy("COPY staged FROM STDIN (FORMAT binary)") as copy:
            for block in (_COPY_HEADER, rows.tobytes(), _COPY_TRAILER):
                copy.write(block)
        columns = (f"nullif({name}, {NULL})::{GENERATED[table]} AS {name}" for name in SHAPES)
        conn.execute(f"CREATE TABLE {table} AS SELECT {', '.join(columns)} FROM staged")
        conn.execute(f"VACUUM ANALYZE {table}")
