"""The uniform sampler on unevenly filled pages. Each audit fails by chance once in 1,000."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from pgsample.diagnosis.samples import uniform
from pgsample.diagnosis.samples.two_stage import two_stage_sample
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.heap.opening import read_table
from pgsample.sampling.audit.goodness_of_fit import joint_test


def on_table(db, name, work):
    with connect(db.dsn, Limits(jobs=1)) as server:
        return read_table(server, name, work)


def rows_of(slices):
    return [(part.heap.oid, position) for part in slices for position in part.items.tolist()]


def all_rows(db, table):
    found = db.rows(f"SELECT tableoid::int8, (ctid::text::point)::text FROM {table}")
    places = [(oid, *map(int, place.strip("()").split(","))) for oid, place in found]
    return sorted((oid, page << 16 | offset) for oid, page, offset in places)


@pytest.fixture(scope="module")
def tables(module_db):
    """`seven` has pages of 4, 0, 1 and, in another partition at the same offsets, 2 rows."""
    module_db.execute("""
        CREATE TABLE seven (n int) PARTITION BY RANGE (n);
        CREATE TABLE low PARTITION OF seven FOR VALUES FROM (0) TO (1000);
        CREATE TABLE high PARTITION OF seven DEFAULT;
        INSERT INTO seven SELECT generate_series(1, 600) UNION ALL VALUES (1000), (1001);
        DELETE FROM seven WHERE n NOT IN (1, 2, 3, 226, 600, 1000, 1001);
        CREATE TABLE uneven (n int);
        INSERT INTO uneven SELECT generate_series(0, 226 * 900 - 1);
        DELETE FROM uneven WHERE n % 226 >= (ARRAY[226, 20, 100])[1 + n / 226 % 3]
    """)
    return module_db


def joint_p_value(db, draw):
    number = {row: index for index, row in enumerate(all_rows(db, "seven"))}

    def audit(reader):
        def sampler(items, k, rng):
            return [number[row] for row in rows_of(draw(reader, k, rng))]

        return joint_test(sampler, n=7, k=2, runs=1000, rng=5).p_value

    return on_table(db, "seven", audit)


@pytest.mark.parametrize("threshold", [0, 1000], ids=["scan", "probe"])
def test_every_subset_is_equally_likely(tables, monkeypatch, threshold):
    monkeypatch.setattr(uniform, "_PROBES_PER_PAGE_WORTH_A_SCAN", threshold)
    # The row count is overstated, so that many draws need a second attempt.
    assert joint_p_value(tables, lambda r, k, rng: uniform.uniform_rows(r, k, rng, 60)) > 0.001


def page_fill_p_value(db, draw):
    """Rows must come from full and from sparse pages in proportion to the rows there."""

    def work(reader):
        rng = np.random.default_rng(6)
        rows = [row for _ in range(40) for row in rows_of(draw(reader, rng))]
        return Counter((position >> 16) % 3 for _, position in rows), len(rows)

    counts, total = on_table(db, "uneven", work)
    expected = total * np.array([226, 20, 100]) / 346
    return stats.chisquare([counts[kind] for kind in range(3)], expected).pvalue


def test_probing_is_fair_to_full_and_sparse_pages(tables):
    assert page_fill_p_value(tables, lambda r, rng: uniform.uniform_rows(r, 100, rng, 1e5)) > 0.001


def test_the_two_stage_sample_is_rejected(tables):
    def draw(reader, rng):
        return two_stage_sample(reader, reader.table.heaps, 2, int(rng.integers(2**31))).slices

    def on_one_page(sample):
        def work(reader):
            rng = np.random.default_rng(7)
            pairs = [rows_of(sample(reader, rng)) for _ in range(300)]
            return sum(first >> 16 == second >> 16 for (_, first), (_, second) in pairs)

        fills = np.array([226, 20, 100] * 300)
        chance = (fills * (fills - 1)).sum() / (fills.sum() * (fills.sum() - 1))
        return stats.binomtest(on_table(tables, "uneven", work), 300, chance).pvalue

    assert on_one_page(lambda reader, rng: uniform.uniform_rows(reader, 2, rng, 1e5)) > 0.001
    assert on_one_page(draw) < 1e-20


def test_the_whole_table_is_read_only_where_that_is_cheaper(tables):
    def pages_read(size):
        def work(reader):
            found = rows_of(uniform.uniform_rows(reader, size, np.random.default_rng(1), 103_800))
            assert len(set(found)) == min(size, 103_800)
            return reader.pages_read

        return on_table(tables, "uneven", work)

    assert pages_read(20) < 200
    assert pages_read(5000) == pages_read(200_000) == 900
