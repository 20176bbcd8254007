"""The identities of the stored lists, and of the values in a B-tree, over many types."""

import logging

import numpy as np
import pytest

from pgsample.postgres.catalog.constraints import read_constraints
from pgsample.postgres.catalog.stored import read_stored
from pgsample.postgres.heap.identity import has_identity
from pgsample.postgres.heap.listed import listed_identities, listed_query, read_listed
from pgsample.postgres.heap.probes import probe_values
from tests import type_zoo
from tests.postgres.opened import all_codes, opened

ROWS = 600
DATED = {
    "date_array": "ARRAY[date '2020-01-01' + k]",
    "moment_array": "ARRAY[timestamptz '2020-01-01' + k * interval '1 h']",
}


@pytest.fixture(scope="module")
def zoo(module_db):
    columns = type_zoo.install(module_db) | DATED
    rows = type_zoo.select(columns, ROWS, key="floor(30 ^ random())::int")
    module_db.execute(f"CREATE TABLE zoo AS {rows}")
    for name in columns.keys() - type_zoo.WITHOUT_EQUALITY - {"xid", "xid_array"}:
        module_db.execute(f'CREATE INDEX ON zoo ("{name}")')
    module_db.execute(f"""
        CREATE INDEX ON zoo USING hash (lower(text));
        ANALYZE zoo;
        ALTER DATABASE {module_db.name} SET DateStyle = 'SQL, DMY';
        ALTER DATABASE {module_db.name} SET IntervalStyle = sql_standard;
        ALTER DATABASE {module_db.name} SET TimeZone = 'Asia/Kolkata';
        ALTER DATABASE {module_db.name} SET extra_float_digits = -5""")
    return module_db


def test_listed_values_have_the_rows_that_analyze_counted(zoo):
    with opened(zoo.dsn, "zoo") as reader:
        table, snapshot = reader.table, reader.snapshot
        columns = [*table.columns, *table.index_expressions]
        listed, stored = read_listed(snapshot, table, columns), read_stored(snapshot, table)
        codes = all_codes(reader, list(listed))
    assert list(listed) == [
        c for c in columns if has_identity(c) and stored[c.name].most_common_freqs
    ]
    for column, identities in listed.items():
        rows = [np.sum(codes[column].values == identity) for identity in identities]
        expected = [round(share * ROWS) for share in stored[column.name].most_common_freqs]
        assert rows == expected, column.name


def test_the_query_brings_its_own_settings(zoo):
    with opened(zoo.dsn, "zoo") as reader:
        table, server = reader.table, reader.snapshot.server
        expected = read_listed(reader.snapshot, table, table.columns)
        query = listed_query(server, table, table.columns)
        server.session.script(["RESET search_path", "RESET extra_float_digits"])
        found = listed_identities(server.session.fetch(query), table.columns)
    np.testing.assert_equal(found, expected)


def test_a_list_that_does_not_read_back_spares_the_others(db, caplog):
    db.execute("""
        CREATE DOMAIN word AS text;
        CREATE TABLE t AS SELECT 1 AS a, ARRAY['secret']::word[] AS b FROM generate_series(1, 9);
        ANALYZE t;
        ALTER DOMAIN word ADD CHECK (VALUE = '') NOT VALID""")
    with opened(db.dsn, "t") as reader, caplog.at_level(logging.INFO):
        listed = read_listed(reader.snapshot, reader.table, reader.table.columns)
    assert [column.name for column in listed] == ["a"]
    assert "23514" in caplog.text
    assert "secret" not in caplog.text
    caplog.clear()
    db.execute("ALTER DOMAIN word OWNER TO pg_monitor")
    with opened(db.dsn, "t") as reader, caplog.at_level(logging.INFO):
        assert len(read_listed(reader.snapshot, reader.table, reader.table.columns)) == 1
    assert "23514" not in caplog.text  # another role's check is not run


def test_probes_find_the_rows_of_the_values_not_skipped(zoo):
    with opened(zoo.dsn, "zoo") as reader:
        constraints = read_constraints(reader.snapshot, reader.table, reader.table.columns)
        btrees = {column: known.btree for column, known in constraints.items() if known.btree}
        assert len(btrees) > 45
        for column, codes in all_codes(reader, list(btrees)).items():
            values, rows = np.unique(codes.values[~codes.null], return_counts=True)
            probed = probe_values(reader, column, btrees[column], len(values), values[:1], 50)
            if not has_identity(column):
                assert probed is None
                continue
            order = np.argsort(probed.identities)
            assert probed.identities[order].tolist() == values[1:].tolist(), column.name
            assert probed.rows[order].tolist() == np.minimum(rows[1:], 50).tolist(), column.name
