"""Reading through the server's ring, on a cluster whose cache is small beside the tables."""

import numpy as np
import pytest
from scipy import stats

import pgsample
from pgsample.diagnosis.samples.page_draws import draw_rounds
from pgsample.postgres.heap import system_sample
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.positions import count_rows
from pgsample.postgres.heap.ranks import rank_values
from pgsample.postgres.heap.reader import POSITION, Reader
from pgsample.postgres.heap.slices import MOST_PAGES, RowSlice, pages_at
from pgsample.postgres.heap.values import read_text_rows
from tests.fix_server import Cluster
from tests.postgres.opened import opened

CACHE_PAGES = 4096


@pytest.fixture(scope="module")
def tables(bindir):
    """`big` has 20,000 pages of up to 5 rows; `tree` has heaps of 6,000, 100 and 3,900 pages."""
    with (
        Cluster(bindir, settings={"shared_buffers": CACHE_PAGES}) as cluster,
        cluster.database() as db,
    ):
        db.execute("""
            CREATE EXTENSION pg_buffercache;
            CREATE TABLE big (id int, day int, label text, pad char(90)) WITH (fillfactor = 10);
            INSERT INTO big SELECT n, n / 50, 'v' || n::int8 * 7919 % 30011, ''
            FROM generate_series(0, 99999) n;
            CREATE TABLE tree (LIKE big) PARTITION BY RANGE (id);
            CREATE TABLE a PARTITION OF tree FOR VALUES FROM (0) TO (30000) WITH (fillfactor = 10);
            CREATE TABLE b PARTITION OF tree FOR VALUES FROM (30000) TO (30500)
                WITH (fillfactor = 10);
            CREATE TABLE c PARTITION OF tree DEFAULT WITH (fillfactor = 10);
            INSERT INTO tree SELECT * FROM big WHERE id < 50000 ORDER BY id;
            DELETE FROM big WHERE id % 13 = 0 OR id / 5 % 17 = 0;
            DELETE FROM tree WHERE id % 13 = 0 OR id / 5 % 17 = 0
        """)
        db.execute("VACUUM ANALYZE")
        db.execute("CHECKPOINT")
        yield db


@pytest.mark.parametrize(("seed", "percent"), [(1, 1.0), (2**52 - 1, 37.25), (77, 100.0)])
def test_the_pages_of_a_sample_are_predicted(tables, seed, percent):
    source = "SELECT DISTINCT (ctid::text::point)[0]::int FROM big"
    filled = {page for (page,) in tables.rows(source)}
    found = tables.rows(f"{source} TABLESAMPLE SYSTEM ({percent}) REPEATABLE ({seed})")
    pages, _ = system_sample.sampled_pages(20_000, seed, percent)
    assert {page for (page,) in found} == filled & set(pages.tolist())


@pytest.mark.parametrize("name", ["big", "tree"])
@pytest.mark.parametrize("step", [1, 3])
def test_the_ring_gives_what_positions_give(tables, name, step):
    with opened(tables.dsn, name) as reader:
        table = reader.table
        pages = np.sort(np.concatenate(draw_rounds(reader, 5000, np.random.default_rng(1))))[::step]
        slices, columns = pages_at(table.heaps, pages), table.columns[:3]
        assert sum(bool(part.draw) for part in reader.route(slices).slices) > 2

        def everything(reader):
            counts, codes = read_codes(reader, "", slices, columns)
            rows = reader.find_rows("", slices)
            some = [RowSlice(part.heap, part.items[::2]) for part in rows]
            slots = [RowSlice(part.heap, part.items << 16 | 2) for part in slices]
            return [
                counts,
                [each.values for each in codes],
                [(each.counts, each.last_offsets) for each in count_rows(reader, slices)],
                [part.items for part in rows],
                reader.read("", slots, [POSITION]).cells,
                rank_values(reader, slices, counts.sum(), columns, skip_wide=False),
                rank_values(
                    reader, some, sum(len(p.items) for p in some), columns, skip_wide=False
                ),
                read_text_rows(reader, some, columns),
            ]

        np.testing.assert_equal(everything(reader), everything(Reader(reader.snapshot, table)))


@pytest.mark.parametrize("name", ["big", "tree"])
@pytest.mark.parametrize("budget", [450, 2000, 9900])
def test_rounds_are_disjoint_and_keep_to_the_budget(tables, name, budget):
    for seed in range(3):
        with opened(tables.dsn, name) as reader:
            rounds = draw_rounds(reader, budget, np.random.default_rng(seed))
            for pages in rounds:
                assert (np.diff(pages) > 0).all()
                slices = pages_at(reader.table.heaps, pages)
                assert all(
                    len(p.draw.pages) <= MOST_PAGES for p in reader.route(slices).slices if p.draw
                )
                count_rows(reader, slices)
            pages = np.concatenate(rounds)
            assert len(np.unique(pages)) == len(pages)
            assert 0.85 * budget < reader.pages_read <= budget


def test_every_page_is_equally_likely(tables):
    with opened(tables.dsn, "tree") as reader:
        drawn = [
            np.concatenate(draw_rounds(reader, 6000, np.random.default_rng(s))) for s in range(60)
        ]
    times = np.bincount(np.concatenate(drawn), minlength=10_000)
    chance = times.mean() / 60
    assert times[6000:6100].mean() == pytest.approx(times.mean(), rel=0.03)
    spread = ((times - times.mean()) ** 2).sum() / (60 * chance * (1 - chance))
    assert stats.chi2.sf(spread, len(times)) > 0.001


def test_a_server_that_samples_other_pages_is_read_by_position(tables, monkeypatch):
    monkeypatch.setattr(system_sample, "_START", 1)
    [column] = pgsample.distinct(tables.dsn, "big", columns="id", pages=5000, seed=1).columns
    assert column.distinct.estimate == pytest.approx(
        tables.value("SELECT count(*) FROM big"), rel=0.05
    )
    with opened(tables.dsn, "big") as reader:
        assert not reader.ring_of(reader.table.heaps[0]).serves(reader.table.heaps[0])
