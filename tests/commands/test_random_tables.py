"""Random tables: types, NULLs, layouts, holes, partitions and targets."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgsample
from tests import type_zoo
from tests.native import differences

EXAMPLES = int(os.environ.get("PGSAMPLE_TEST_EXAMPLES", "25"))
KEYS = [type_zoo.SKEWED_KEY, "n", "n / 40", "n % 3", "1", "floor(random() * 900)::int"]
HOLES = ["false", "id % 3 = 0", "id / 300 % 2 = 0", "id % 50 > 0", "id > 100", "true"]

TABLES = st.fixed_dictionaries(
    {
        "types": st.lists(
            st.sampled_from(sorted(type_zoo.COLUMNS)), min_size=1, max_size=5, unique=True
        ),
        "rows": st.sampled_from([0, 1, 150, 2000, 12_000]),
        "key": st.sampled_from(KEYS),
        "null_share": st.sampled_from([0, 0.3, 0.995, 1]),
        "fillfactor": st.sampled_from([10, 100]),
        "holes": st.sampled_from(HOLES),
        "vacuum": st.booleans(),
        "partitions": st.sampled_from([0, 0, 1, 5]),
        "target": st.sampled_from([1, 2, 7, 100]),
        "seed": st.integers(0, 2**63 - 1),
    }
)


@pytest.fixture(scope="module")
def zoo(module_db):
    type_zoo.install(module_db)
    return module_db


def build(db, table):
    columns = {name: type_zoo.COLUMNS[name] for name in table["types"]}
    select = type_zoo.select(columns, table["rows"], table["key"], table["null_share"])
    db.execute(f"""
        DROP TABLE IF EXISTS t, rows_;
        SELECT setseed(0.5);
        CREATE TABLE rows_ AS SELECT row_number() OVER () AS id, * FROM ({select}) s
    """)
    options, parts = f"WITH (fillfactor = {table['fillfactor']})", table["partitions"]
    db.execute(f"CREATE TABLE t (LIKE rows_) {'PARTITION BY HASH (id)' if parts else options}")
    for i in range(parts):
        bounds = f"FOR VALUES WITH (MODULUS {parts}, REMAINDER {i})"
        db.execute(f"CREATE TABLE t{i} PARTITION OF t {bounds} {options}")
    db.execute("INSERT INTO t TABLE rows_")
    db.execute(f"DELETE FROM t WHERE {table['holes']}")
    if table["vacuum"]:
        db.execute("VACUUM t")


@pytest.mark.seeded
@settings(max_examples=2 * EXAMPLES, derandomize=True, deadline=None)
@given(table=TABLES)
def test_analyze_equals_the_seeded_server(zoo, table):
    build(zoo, table)
    assert differences(zoo, "t", table["seed"], target=table["target"]) == {}


@settings(max_examples=EXAMPLES, derandomize=True, deadline=None)
@given(table=TABLES, pages=st.sampled_from([1, 5, 100, 30_000]))
def test_every_command_answers_and_hard_bounds_hold(zoo, table, pages):
    build(zoo, table)
    zoo.execute("ANALYZE t")
    common = {"seed": table["seed"], "target": table["target"], "runs": 5}
    report = pgsample.report(zoo.dsn, "t", pages=pages, **common)
    counted = pgsample.distinct(zoo.dsn, "t", pages=pages, seed=table["seed"])
    for result in (report, counted, pgsample.compare(zoo.dsn, "t", **common)):
        assert all(pgsample.render(result, format) for format in ("text", "json"))
    for column in (*report.columns, *counted.columns):
        if found := column.distinct:
            values = f'SELECT FROM t WHERE num_nulls("{column.name}") = 0 GROUP BY "{column.name}"'
            assert (
                found.at_least <= zoo.value(f"SELECT count(*) FROM ({values}) v") <= found.at_most
            )
            assert found.at_least <= found.low <= found.estimate <= found.high <= found.at_most
    for column in report.columns:
        assert bool(column.causes) == (column.status == "faulty")
