"""Rows of one table, on the real server."""

import numpy as np
import pytest
from scipy import stats

import pgsample
from tests.command import run


@pytest.fixture(scope="module")
def uneven(module_db):
    """Half of the rows are narrow, and lie on a small share of the pages."""
    module_db.execute(
        "CREATE TABLE uneven AS SELECT id, CASE WHEN id >= 20000 THEN repeat('x', 700) END AS pad "
        "FROM generate_series(0, 39999) AS id; ANALYZE uneven"
    )
    return module_db


@pytest.mark.parametrize(("k", "runs"), [(20, 20), (2000, 1)], ids=["probing", "scanning"])
def test_rows_are_equally_likely_however_pages_are_filled(uneven, k, runs):
    ids = []
    for seed in range(runs):
        sample = pgsample.sample_table(uneven.conn, "uneven", k, columns="id", seed=seed)
        assert len(set(sample.rows)) == k
        assert (sample.pages_read < sample.pages) == (k == 20)
        ids += [int(row[0]) for row in sample.rows]
    assert stats.kstest(np.array(ids) / 40_000, "uniform").pvalue > 1e-4


def test_the_two_stage_method_reads_k_pages_and_a_seed_repeats_it(uneven):
    one, again = (
        pgsample.sample_table(uneven.dsn, "uneven", 30, method="two-stage", seed=5) for _ in "12"
    )
    assert (len(set(one.rows)), one.pages_read, one) == (30, 30, again)
    assert all((int(key) < 20_000) == (pad is None) for key, pad in one.rows)


@pytest.mark.parametrize("method", ["uniform", "two-stage"])
def test_short_empty_and_partitioned_tables(db, method):
    db.execute(
        "CREATE TABLE t (a int) PARTITION BY LIST (a); "
        "CREATE TABLE one PARTITION OF t FOR VALUES IN (1); "
        "CREATE TABLE other PARTITION OF t DEFAULT"
    )
    assert pgsample.sample_table(db.dsn, "t", 5, method=method).rows == ()
    db.execute("INSERT INTO t VALUES (1), (2), (3), (NULL); DELETE FROM t WHERE a = 3")
    assert set(pgsample.sample_table(db.dsn, "t", 9, method=method).rows) == {
        ("1",),
        ("2",),
        (None,),
    }
    assert pgsample.sample_table(db.dsn, "t", 0, method=method).rows == ()


def test_copy_format_loads_back_exactly_and_csv_stays_text(db):
    db.execute(f"ALTER DATABASE {db.name} SET DateStyle = 'SQL, DMY'")
    db.execute("CREATE TABLE t (a text, b date, c bytea, d float8[]); CREATE TABLE u (LIKE t)")
    for text in (None, "", "\\N", "\\.", "a\tb\r\n\x1b[2J\x9bé", "=1+1"):
        db.execute("INSERT INTO t VALUES (%s, '2024-02-01', '\\x00ff', '{0.1,NULL}')", [text])
    sample = pgsample.sample_table(db.dsn, "t", 10)
    copied = pgsample.render(sample, "copy")
    with db.conn.cursor().copy("COPY u FROM STDIN") as copy:
        copy.write(copied)
    assert db.rows("TABLE u") == db.rows("TABLE t")
    assert "\n'=1+1,2024-02-01" in pgsample.render(sample, "csv")
    assert not {"\x1b", "\x9b"} & set(copied + pgsample.render(sample))


def test_a_size_past_the_limit_is_refused_before_connecting():
    with pytest.raises(pgsample.UsageError, match="1,000,000"):
        pgsample.sample_table(object(), "t", 10**7)


def test_two_stage_takes_the_pages_of_all_partitions_as_one_heap(db):
    db.execute(
        "CREATE TABLE t (a int) PARTITION BY RANGE (a); "
        "CREATE TABLE small PARTITION OF t FOR VALUES FROM (0) TO (10); "
        "CREATE TABLE large PARTITION OF t DEFAULT; INSERT INTO t SELECT generate_series(0, 235)"
    )
    from_small = 0
    for seed in range(10):
        rows = pgsample.sample_table(db.conn, "t", 100, method="two-stage", seed=seed).rows
        assert len(set(rows)) == 100
        from_small += sum(int(a) < 10 for (a,) in rows)
    assert from_small == pytest.approx(1000 * 10 / 236, abs=20)


def test_copy_format_leaves_out_generated_columns_unless_named(db):
    db.execute("CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a * 2) STORED, c int)")
    db.execute("INSERT INTO t (a, c) VALUES (1, 3)")
    command = ["sample", "--table", "t", "-d", db.dsn, "--format"]
    with db.conn.cursor().copy("COPY t FROM STDIN") as copy:
        copy.write(run(*command, "copy").stdout)
    assert db.rows("TABLE t") == [(1, 2, 3)] * 2
    assert run(*command, "copy", "-c", "b").stdout == "2\n2\n"
    assert run(*command, "csv").stdout.startswith("a,b,c")
