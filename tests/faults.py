"""Small tables with known faults, and the server's own word on them."""

import os
import subprocess

# Few rows to a page and a target of 1 give 40,000 rows the faults of a table of millions.
SHAPES = {
    "id": "n",
    "sorted": "n / 10",
    "sparse": "CASE WHEN n / 10 % 2 = 0 THEN n / 10 END",
    "tail": "CASE WHEN n % 40 = 0 THEN n ELSE -(n % 3) END",
    "seven": "n % 7",
}
CAUSES = {"sorted": "layout", "sparse": "layout", "tail": "skew"}


def lower_target(db, target=1):
    db.execute(f"ALTER DATABASE {db.name} SET default_statistics_target = {target}")
    db.execute(f"SET default_statistics_target = {target}")


def make_table(db, name, shapes=SHAPES, rows=40_000):
    columns = ", ".join(f"{sql} AS {column}" for column, sql in shapes.items())
    db.execute(
        f"CREATE TABLE {name} WITH (fillfactor = 10) AS "
        f"SELECT {columns} FROM generate_series(0, {rows - 1}) AS n; ANALYZE {name}"
    )


def planner_count(db, table, column):
    """What the planner really believes, whatever the sign convention and the option."""
    [plan] = db.value(f"EXPLAIN (FORMAT JSON) SELECT DISTINCT {column} FROM {table}")
    return plan["Plan"]["Plan Rows"]


def error(db, table, column):
    real = db.value(f"SELECT count(DISTINCT {column}) FROM {table}")
    believed = planner_count(db, table, column)
    return max(real / believed, believed / real)


def settings(db):
    return db.rows(
        """SELECT attrelid, attnum, attoptions, attstattarget FROM pg_attribute
           WHERE attrelid >= 16384 AND attnum > 0
           UNION ALL SELECT oid, 0::int2, NULL, stxstattarget FROM pg_statistic_ext ORDER BY 1, 2"""
    )


def psql(db, script, *options):
    command = [db.cluster.bindir / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", *options, db.dsn]
    environment = os.environ | {"PGCLIENTENCODING": "LATIN1"}
    done = subprocess.run(command, input=script.encode(), capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr.decode(errors="replace")


def expected_rows(db, query):
    return db.value(f"EXPLAIN (FORMAT JSON) {query}")[0]["Plan"]["Plan Rows"]


def uniform(salt):
    """SQL for a number between 0 and 1 that depends only on the row's number, n."""
    return f"((hashint4(hashint4(n) # {salt})::float8 + 2147483648.5) / 4294967296.0)"


def look_up_errors(db, table, column):
    """By row, by value, and the share of rows 10x under, from EXPLAIN of every value."""
    db.execute(
        """CREATE OR REPLACE FUNCTION pg_temp.expected(query text) RETURNS float8 LANGUAGE plpgsql
           AS $$ DECLARE plan json; BEGIN EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
              RETURN plan -> 0 -> 'Plan' ->> 'Plan Rows'; END $$"""
    )
    return db.rows(
        f"""SELECT exp(sum(rows * abs(ln(ratio))) / sum(rows)), exp(avg(abs(ln(ratio)))),
                   sum(rows * (ratio >= 10)::int) / sum(rows)
            FROM (SELECT count(*)::float8 AS rows, count(*) / pg_temp.expected(
                             'SELECT FROM {table} WHERE {column} = ' || quote_literal({column})
                         ) AS ratio
                  FROM {table} WHERE {column} IS NOT NULL GROUP BY {column}) AS each"""
    )[0]
