"""A plan's conditions are written anew, and then match the rows that the server's own do."""

import pytest

from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.connection.session import Query
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.terms import Call, is_allowed, term_sql
from pgsample.workload.conditions import UNKNOWN, read_conditions


@pytest.fixture(scope="module")
def things(module_db):
    module_db.execute("""
        CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE DOMAIN code AS int;
        CREATE FUNCTION mine(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
        CREATE TABLE things AS
        SELECT n, nullif(n % 7, 0)::bigint AS "Odd name", ('it''s \\ ' || n % 30)::varchar(20) AS s,
               (n % 3)::text::char(4) AS c, n % 2 = 0 AS b, n / 10.0 AS x, (n / 10.0)::real AS r,
               DATE '2024-01-01' + n AS date, TIMESTAMP '2024-01-01' + n * INTERVAL '1 h' AS t,
               TIMESTAMPTZ '2024-01-01' + n * INTERVAL '1 h' AS z, ARRAY[n % 4, 9] AS a,
               (ARRAY['sad', 'glad'])[1 + n % 2]::mood AS m, (n % 5)::code AS d,
               jsonb_build_object('k', n % 4) AS j
        FROM generate_series(1, 500) AS n""")
    return module_db


def rebuilt_count(db, where):
    """None if the condition is refused."""
    [plan] = db.value(f"EXPLAIN (VERBOSE, FORMAT JSON) SELECT FROM things t WHERE {where}")
    terms = read_conditions(plan["Plan"]["Filter"], "t")

    def work(reader):
        if not all(is_allowed(term, reader.table) for term in terms):
            return None
        query = Query()
        sql = " AND ".join(term_sql(term, reader.table, query) for term in terms)
        assert "'" not in sql
        query.sql = f"SELECT count(*) FROM public.things WHERE {sql}"
        return reader.snapshot.fetch(query)[0][0]

    with connect(db.dsn, Limits(jobs=1)) as server:
        return read_table(server, "things", work)


@pytest.mark.parametrize(
    "where",
    [
        "n > -3 AND n <= 40 AND b",
        "n IN (1, 2, 300) OR NOT b",
        'n NOT IN (1, 2) AND "Odd name" IS NOT NULL',
        '"Odd name" IS NULL OR ("Odd name" < 5000000000 AND n < 9)',
        '"Odd name" IS NOT DISTINCT FROM 3',
        'coalesce("Odd name", 2) = 2 AND b IS NOT TRUE',
        "s = 'it''s \\ 7'",
        "s IN ('it''s \\ 7', ') AND (', '(SubPlan 1)')",
        "s LIKE '%1_' AND s NOT ILIKE '%2' AND s !~ '3$'",
        "s NOT LIKE ALL (ARRAY['%1', '%2'])",
        "upper(left(s, 2)) = 'IT' AND substr(s, 8, 1) = '2' AND length(s) > 8",
        "split_part(s, ' ', 3) = '4' AND starts_with(s, 'it')",
        "c = '1'",
        "x > 1.5 AND r < 20.1 AND round(x, 0) <> 3 AND abs(-n) % 4 = 1 AND n / 7 = 3",
        "date BETWEEN '2024-02-01' AND '2024-03-01' AND extract(day FROM date) < 9",
        "date_trunc('day', t) = '2024-01-03' AND t::date > '2024-01-01'",
        "date_part('hour', t) = 3 AND t + INTERVAL '1 day' < '2024-01-09'",
        "z > '2024-01-09 12:00+02'",
        "m = 'glad' AND m IN ('sad', 'glad') AND d = 3",
        "a @> '{2}' AND 9 = ANY (a)",
        """j ->> 'k' = '1' AND j @> '{"k": 1}' AND j ? 'k'""",
    ],
)
def test_a_rebuilt_condition_matches_the_same_rows(things, where):
    expected = things.value(f"SELECT count(*) FROM things WHERE {where}")
    assert 0 < rebuilt_count(things, where) == expected


@pytest.mark.parametrize(
    "where",
    [
        "mine(n) = 1",
        "x < random()",
        "z > now()",
        "z::date = '2024-01-03'",
        "m::text = 'sad'",
        "s::varchar(3) = 'it'",
        "s < 'j' COLLATE \"C\"",
        "n = (SELECT max(n) FROM things)",
        "n NOT IN (SELECT n + 1 FROM things)",
        "n::regclass::text = 'x'",
        "ctid::text = 'x'",
    ],
)
def test_anything_else_is_refused(things, where):
    assert rebuilt_count(things, where) is None


@pytest.mark.parametrize(
    "text", ["", "(", "(a = 'x", "(a ~>=~ 'x')", "(" * 5000 + "a" + ")" * 5000]
)
def test_what_cannot_be_read_is_unknown(text, caplog):
    assert read_conditions(text) == [UNKNOWN]
    assert not caplog.records


def test_one_unreadable_condition_spoils_no_other():
    first, second = read_conditions("((a ~>=~ 'x'::text) AND (b = 1))")
    assert first == UNKNOWN
    assert isinstance(second, Call)
    assert second.operation == "="
