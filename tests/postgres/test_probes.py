"""The bounds on counting each value's rows in a B-tree."""

import numpy as np
import pytest

from pgsample.postgres.catalog.constraints import read_constraints
from pgsample.postgres.heap.probes import probe_values
from tests.postgres.opened import opened


@pytest.fixture(scope="module")
def skewed(module_db):
    module_db.execute("""
        CREATE TABLE t AS SELECT CASE WHEN i <= 2000 THEN 10 + i % 500 ELSE i % 3 END AS value,
                                 i % 100 AS share, NULL::int AS probe
        FROM generate_series(1, 40000) i;
        CREATE INDEX ON t (value); CREATE INDEX ON t (share DESC); CREATE INDEX ON t (probe);
        ANALYZE t""")
    return module_db


def probed(db, place, most_values, skip, most_rows):
    with opened(db.dsn, "t") as reader:
        column = reader.table.columns[place]
        btree = read_constraints(reader.snapshot, reader.table, [column])[column].btree
        skip = np.array(skip, np.int64)
        return probe_values(reader, column, btree, most_values, skip, most_rows), reader.pages_read


def test_rare_values_leave_their_share_to_frequent_ones(skewed):
    found, pages_read = probed(skewed, 0, 503, [0], 5000)
    expected = skewed.rows("""
        SELECT value, count(*), count(DISTINCT (ctid::text::point)[0]) FROM t
        WHERE value >= 10 GROUP BY 1 ORDER BY 1""")
    counted = list(zip(found.identities, found.rows, found.pages, strict=True))
    assert counted[2:] == expected
    assert found.rows[found.capped].tolist() == [5000, 5000]
    assert pages_read >= found.pages.max()


def test_the_work_is_bounded(skewed):
    found, _ = probed(skewed, 1, 1000, [], 5000)
    assert len(found.rows) == 100
    assert found.rows.sum() <= 20_000
    assert found.capped.all()


def test_too_many_values_and_none(skewed):
    assert probed(skewed, 0, 502, [], 10)[0] is None
    assert not len(probed(skewed, 2, 10, [], 10)[0].identities)
