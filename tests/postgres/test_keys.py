"""What indexes and foreign keys say of a column."""

import psycopg
import pytest

from tests.postgres.opened import opened, planned_rows


def test_columns_know_their_keys(db):
    db.execute("""
        CREATE TABLE p (x int PRIMARY KEY);
        CREATE TABLE t (a int, b int, c int, d int, e int, f int REFERENCES p, g int, h int, i int);
        CREATE UNIQUE INDEX ON t (a) INCLUDE (g);
        CREATE UNIQUE INDEX ON t (b, c);
        CREATE UNIQUE INDEX ON t (d) WHERE d > 0;
        CREATE INDEX ON t USING hash (e);
        CREATE INDEX ON t ((i + 1));
        INSERT INTO t (h) VALUES (1), (1)""")
    with pytest.raises(psycopg.errors.UniqueViolation):
        db.execute("CREATE UNIQUE INDEX CONCURRENTLY ON t (h)")
    with opened(db.dsn, "t") as reader:
        found = [
            "".join(column.name for column in reader.table.columns if getattr(column, flag))
            for flag in ("indexed", "leads_index", "foreign_key", "unique")
        ]
    assert found == ["abcde", "ab", "f", "a"]


def test_a_parent_is_unique_where_the_planner_takes_it_so(db):
    db.execute("""
        CREATE TABLE plain (id int UNIQUE);
        CREATE TABLE child () INHERITS (plain);
        CREATE TABLE parted (id int UNIQUE) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF parted DEFAULT;
        INSERT INTO plain SELECT generate_series(1, 1000)""")
    for name in ("plain", "ONLY plain", "parted"):
        # Without statistics, the planner expects 200 groups of any other column.
        groups = planned_rows(db, f"SELECT DISTINCT id FROM {name}")
        with opened(db.dsn, name) as reader:
            assert reader.table.columns[0].unique == (groups > 200), name
            assert name == "parted" or reader.table.without_children().columns[0].unique
