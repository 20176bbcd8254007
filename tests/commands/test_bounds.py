"""Bounds are judged by running their SQL and counting the rows of each partition."""

import pytest

import pgsample
from tests.command import assert_refused, run


def loaded_sizes(db, table, sql):
    db.execute(sql)
    parent = db.value("SELECT partrelid::regclass::text FROM pg_partitioned_table")
    db.execute(f"INSERT INTO {parent} TABLE {table}")
    sizes = db.rows(f"SELECT count(*) FROM {parent} GROUP BY tableoid ORDER BY tableoid")
    return [size for (size,) in sizes]


def test_skewed_clustered_values_are_split_evenly(db):
    db.execute(
        "CREATE TABLE t AS SELECT CASE WHEN i % 11 > 0 THEN exp(i / 9000.0)::float8 END AS amount "
        "FROM generate_series(1, 110000) AS i"
    )
    result = run(
        "bounds",
        "t",
        "-c",
        "amount",
        "--partitions",
        8,
        "-d",
        db.dsn,
        "--seed",
        0,
        "--format",
        "sql",
    )
    assert "NULL, in 9% of the rows" in result.stdout
    # Four standard errors of a range that holds 3,400 sampled rows.
    assert loaded_sizes(db, "t", result.stdout) == [pytest.approx(12_500, rel=0.06)] * 8 + [10_000]


def test_names_and_values_stay_text(db):
    table = '"a\n""; DROP TABLE x; --' + "é" * 19 + '"'
    db.execute(f'CREATE TABLE {table} ("k\x1b" text COLLATE "C")')
    values = ["", "'); DROP TABLE x; --", "MAXVALUE", "\\", "a\n\x1b[2J", "z\u202e"]
    for value in values:
        db.execute(f"INSERT INTO {table} VALUES (%s)", [value])
    bounds = pgsample.bounds(db.dsn, table, "k\x1b", 9)
    assert [part.lower for part in bounds.partitions] == [None, *values[1:]]
    sql, text = pgsample.render(bounds, "sql"), pgsample.render(bounds)
    assert all(line.isprintable() for line in (sql + text).splitlines())
    assert "only 6 different values" in text
    assert loaded_sizes(db, table, sql) == [1] * 6


def test_the_order_and_the_spelling_are_the_servers(db):
    db.execute(f"ALTER DATABASE {db.name} SET DateStyle = 'SQL, DMY'")
    db.execute(
        "CREATE TYPE size AS ENUM ('small', 'large', 'huge'); CREATE TABLE t AS SELECT "
        "(enum_range(NULL::size))[i] AS size, date '2024-02-01' + i AS day "
        "FROM generate_series(1, 3) i"
    )
    uppers = {
        column: [part.upper for part in pgsample.bounds(db.dsn, "t", column, 3).partitions]
        for column in ("size", "day")
    }
    assert uppers == {"size": ["large", "huge", None], "day": ["2024-02-03", "2024-02-04", None]}


def test_refusals(db):
    db.execute("CREATE TABLE t (a int, b json)")
    for column, partitions, cause in [
        ("a", 2, "no values"),
        ("b", 2, "no order"),
        ("a", 0, "from 1"),
    ]:
        result = run("bounds", "t", "-c", column, "--partitions", partitions, "-d", db.dsn)
        assert_refused(result, 2, cause)
