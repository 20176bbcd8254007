"""The columns that statements use, with the names resolved in a real catalog."""

# ruff: noqa: E501

import logging

import pytest

from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.workload.reading import outline_of, read_usages


@pytest.fixture(scope="module")
def read(module_db):
    module_db.execute("""
        CREATE TABLE o (id int, c_id int, t int, day date, note text);
        CREATE TABLE c (id int, t int, city text, zip text);
        CREATE SCHEMA "Odd"; CREATE TABLE "Odd"."T x" ("A b" int, a int);
        CREATE VIEW v AS SELECT id AS k, city AS town FROM c WHERE zip = 'x';
        CREATE VIEW w AS SELECT * FROM v""")
    names = dict(module_db.rows("SELECT oid, relname FROM pg_class"))
    with connect(module_db.dsn, Limits()) as server:
        yield lambda sql: (read_usages(server, [sql])[0], names)


def uses(read, sql):
    usage, names = read(sql)
    return {
        f"{use.kind} {names[use.relation.oid]}.{','.join(use.columns)}"
        for use in usage.uses
        if not use.outline
    }


JOIN = "join o.c_id; join c.id"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT note FROM o WHERE 5 = C_ID ORDER BY day", "equal o.c_id"),
        ("SELECT 1 FROM o x JOIN public.c y ON x.c_id = y.id WHERE zip = $1", f"{JOIN}; equal c.zip"),
        ("SELECT 1 FROM o, c WHERE c_id = c.id", JOIN),
        ("SELECT 1 FROM (o JOIN c ON c_id = c.id)", JOIN),
        ("SELECT 1 FROM o JOIN c USING (t)", "join o.t; join c.t"),
        ("SELECT 1 FROM o NATURAL JOIN c", "join o.t; join c.t; join o.id; join c.id; join o.id,t; join c.id,t"),
        ("SELECT 1 FROM o JOIN c ON o.t = c.t AND c_id = c.id WHERE o.t = $1", f"{JOIN}; equal o.t; equal c.t"),
        ("SELECT 1 FROM c WHERE city = $1 AND (zip IN ($2,$3))", "equal c.city; equal c.zip; equal c.city,zip"),
        ("SELECT 1 FROM c WHERE (city, zip) = ($1, $2)", "equal c.city; equal c.zip; equal c.city,zip"),
        ("SELECT 1 FROM c WHERE city = $1 OR zip = ANY($2::text[])", "equal c.city; equal c.zip"),
        ("SELECT 1 FROM c a, c b WHERE a.city = $1 AND b.zip = $2", "equal c.city; equal c.zip"),
        ("SELECT 1 FROM c WHERE city = zip", ""),
        ("SELECT 1 FROM c WHERE lower(city) = $1", ""),
        ("SELECT 1 FROM o WHERE t IN ($1 /*, ... */) LIMIT $2", "equal o.t"),
        ("SELECT extract($3 FROM day) FROM o WHERE day > date $1 - interval $2", "range o.day"),
        ("SELECT 1 FROM o WHERE day BETWEEN $1 AND $2 AND note LIKE 'a%'", "range o.day; range o.note"),
        ("SELECT 1 FROM o WHERE t = (SELECT max(t) FROM c WHERE zip = '')", "unknown o.t; equal c.zip"),
        ("SELECT 1 FROM o WHERE c_id IN (SELECT id FROM c)", JOIN),
        ("SELECT 1 FROM o WHERE c_id = ANY (SELECT id FROM c)", JOIN),
        ("SELECT 1 FROM o WHERE NOT EXISTS (SELECT FROM c WHERE id = c_id)", JOIN),
        ("SELECT (SELECT city FROM c WHERE id = c_id) FROM o", JOIN),
        ("SELECT 1 FROM c, LATERAL (SELECT * FROM o WHERE c_id = c.id LIMIT 1) x", JOIN),
        ("SELECT city, zip AS z FROM c GROUP BY 1, z", "group c.city; group c.zip; group c.city,zip"),
        ("SELECT 1 FROM c GROUP BY ROLLUP (city, zip)", "group c.city; group c.zip; group c.city,zip"),
        ("SELECT DISTINCT city FROM c", "group c.city"),
        ("SELECT DISTINCT ON (zip) city FROM c", "group c.zip"),
        ("WITH o (k) AS (SELECT zip FROM c) SELECT 1 FROM o WHERE k = $1", "equal c.zip"),
        ("WITH RECURSIVE c AS (SELECT t FROM o UNION ALL SELECT t FROM c) SELECT 1 FROM c WHERE t = 1", "equal o.t"),
        ("SELECT 1 FROM (SELECT t FROM o UNION ALL SELECT id FROM c) u WHERE t = 1", "equal o.t; equal c.id"),
        ("SELECT 1 FROM (SELECT c.* FROM c) s WHERE s.zip = ''", "equal c.zip"),
        ("SELECT 1 FROM (SELECT count(*) AS t FROM c) s WHERE t = 1", ""),
        ("SELECT 1 FROM w WHERE town = $1", "equal c.city; equal c.zip; equal c.city,zip"),
        ('SELECT 1 FROM "Odd"."T x" WHERE "A b" = 1', "equal T x.A b"),
        ('SELECT 1 FROM "T x" WHERE A = 1', "equal T x.a"),
        ("UPDATE o SET note = $1 FROM c WHERE c_id = c.id", JOIN),
        ("DELETE FROM ONLY o x USING c WHERE x.c_id = c.id RETURNING *", JOIN),
        ("INSERT INTO o (id) SELECT id FROM c WHERE zip = $1", "equal c.zip"),
        ("WITH gone AS (DELETE FROM c WHERE zip = $1) SELECT 1", "equal c.zip"),
        ("MERGE INTO o USING c ON c_id = c.id WHEN MATCHED THEN DELETE", JOIN),
        ("SELECT 1 FROM absent, generate_series(1, 2) g WHERE t = g", ""),
    ],
)  # fmt: skip
def test_uses(read, sql, expected):
    assert uses(read, sql) == set(filter(None, expected.split("; ")))


def test_parameters_are_matched_with_their_columns(read):
    usage, _ = read(
        "SELECT '$9' FROM o WHERE $1=t AND day BETWEEN $2::date AND date $3 AND id IN ($4,$5) "
        "AND c_id = ANY($6) AND note LIKE $7 AND id > $8 + 1 LIMIT $10"
    )
    found = {number: column for number, (_, column) in usage.parameters.items()}
    assert found == {1: "t", 2: "day", 3: "day", 4: "id", 5: "id", 6: "c_id", 7: "note"}


def test_an_expression_matches_the_catalogs_form_of_it(read):
    usage, _ = read("SELECT 1 FROM c WHERE LOWER(c.city) = $1")
    assert [use.outline for use in usage.uses] == [outline_of("(lower((city)::text))")]


@pytest.mark.parametrize(
    "sql",
    ["SELECT secret FROM o WHERE (", "SELECT 'secret", "VACUUM secret", "", "SELECT " + "(" * 5000],
    ids=range(5),
)
def test_what_is_not_understood_leaves_no_trace(read, sql, caplog):
    caplog.set_level(logging.DEBUG)
    assert read(sql)[0] is None
    assert "secret" not in caplog.text
