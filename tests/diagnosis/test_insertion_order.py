"""Clocks and growth on tables whose pages are not in the order of insertion."""

from dataclasses import replace

import numpy as np
import pytest

from pgsample.diagnosis.distinct.insertion_order import read_timelines
from pgsample.estimation.distinct.growth import arrived_in_turn, lasting_override, measure_growth
from pgsample.estimation.distinct.page_plan import page_rounds
from pgsample.postgres.catalog.selection import find_column
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.heap.opening import read_table

ROWS = 20_000
KEYS = {
    "half_updated": "i / 40",
    "hashed_on_id": "i / 80",
    "hashed_on_key": "i / 25 % 200",
    "late_fleet": "CASE WHEN i > 14000 THEN i / 25 % 50 END",
}


def timeline_of(db, table, name="k", budget=300):
    def read(reader):
        column = find_column(reader.table, name)
        rounds = page_rounds(reader.table.pages, budget, np.random.default_rng(1))
        pages = np.sort(np.concatenate([np.empty(0, np.int64), *rounds]))
        return read_timelines(reader, [column], pages)[column]

    with connect(db.dsn, Limits(jobs=1)) as server:
        return read_table(server, table, read)


def in_page_order(timeline):
    return replace(timeline, times=np.sort(timeline.times))


@pytest.fixture(scope="module")
def tables(module_db):
    shape = "id int, k int, batch text, pad text DEFAULT repeat('x', 200), PRIMARY KEY (id, k)"
    module_db.execute(f"""
        CREATE TABLE half_updated ({shape});
        CREATE TABLE late_fleet (id serial, k int, batch text);
        CREATE TABLE hashed_on_id ({shape}) PARTITION BY HASH (id);
        CREATE TABLE hashed_on_key ({shape}) PARTITION BY HASH (k)
    """)
    for table, key in KEYS.items():
        for n in range(4 * table.startswith("hashed")):
            bounds = f"FOR VALUES WITH (MODULUS 4, REMAINDER {n})"
            module_db.execute(f"CREATE TABLE {table}_{n} PARTITION OF {table} {bounds}")
        module_db.execute(
            f"INSERT INTO {table} SELECT i, {key}, md5((i / 500)::text) "
            f"FROM generate_series(1, {ROWS}) i"
        )
    module_db.execute("UPDATE half_updated SET pad = pad WHERE hashint4(id) < 0")
    return module_db


@pytest.mark.parametrize("table", KEYS)
def test_the_override_is_right_after_doubling(tables, table):
    [(today, later)] = tables.rows(
        f"SELECT count(DISTINCT {KEYS[table]}) FILTER (WHERE i <= {ROWS}), "
        f"count(DISTINCT {KEYS[table]}) FROM generate_series(1, {2 * ROWS}) i"
    )

    def after_doubling(timeline):
        growth = measure_growth(timeline)
        value = lasting_override(growth, today, ROWS, form="auto", may_be_fraction=True).n_distinct
        return value if value > 0 else -value * 2 * ROWS

    timeline = timeline_of(tables, table)
    assert timeline.clock == "id"
    assert after_doubling(timeline) == pytest.approx(later, rel=0.05)
    if table != "late_fleet":
        assert after_doubling(in_page_order(timeline)) != pytest.approx(later, rel=0.4)


@pytest.mark.parametrize("table", ["half_updated", "hashed_on_id"])
def test_the_latest_batch_arrived_in_turn(tables, table):
    [codes] = tables.rows("SELECT hashtextextended(md5('39'), 0), hashtextextended(md5('3'), 0)")
    timeline = timeline_of(tables, table, "batch")
    assert arrived_in_turn(timeline, np.array(codes)).tolist() == [True, False]
    assert not arrived_in_turn(in_page_order(timeline), np.array(codes)).any()


DAY = "date '2020-01-01'"
MINUTES = "timestamp '2020-01-01' + i * interval '1 minute'"


@pytest.mark.parametrize(
    ("columns", "clock"),
    [
        (f"{MINUTES} AS created, i AS id", "id"),
        (f"hashint4(i) AS id, {DAY} + hashint4(i) % 900 AS born", None),
        (f"{DAY} + 30 + i / 100 AS due, {MINUTES} AS created", "created"),
        (f"{DAY} + i / 200 AS day", "day"),
        (f"{MINUTES} AS updated_at", None),
        (f"CASE WHEN i > 2500 THEN {MINUTES} END AS seen", None),
        (f"CASE WHEN i % 50 <> 1 THEN {MINUTES} END AS seen", "seen"),
        ("i % 500 AS position", None),
    ],
)
def test_only_a_rising_key_or_time_is_a_clock(module_db, columns, clock):
    module_db.execute(f"""
        DROP TABLE IF EXISTS t;
        CREATE TABLE t AS SELECT {columns}, i / 10 AS k FROM generate_series(1, 5000) i;
        ANALYZE t
    """)
    timeline = timeline_of(module_db, "t")
    assert timeline.clock == clock
    assert timeline.times.tolist() == (np.arange(5000) / 5000).tolist()


def test_an_empty_table_and_a_type_without_identity(module_db):
    module_db.execute("CREATE TABLE queries (id serial, k tsquery)")
    assert measure_growth(timeline_of(module_db, "queries")).first_half_share == 1
    module_db.execute(
        "INSERT INTO queries (k) SELECT ('w' || i / 10)::tsquery FROM generate_series(0, 999) i"
    )
    assert measure_growth(timeline_of(module_db, "queries")).first_half_share == 0.5
