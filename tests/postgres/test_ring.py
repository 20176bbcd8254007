"""Reading through the server's ring, on a cluster whose cache is small beside the tables."""

import os
import pkgutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psycopg
import pytest
from scipy import stats

import pgsample
from pgsample.commands import compare
from pgsample.diagnosis.samples import uniform
from pgsample.diagnosis.samples.page_draws import draw_rounds
from pgsample.postgres.connection.session import Query, Session
from pgsample.postgres.heap import cursor_scan, system_sample
from pgsample.postgres.heap.codes import keep_codes, read_codes
from pgsample.postgres.heap.positions import count_rows, locate_through
from pgsample.postgres.heap.ranks import rank_values
from pgsample.postgres.heap.reader import POSITION, Reader
from pgsample.postgres.heap.ring import Ring, reads_to_find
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
            CREATE EXTENSION pg_prewarm;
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
        # A wrong figure keeps `scan` and `fix` reading.
        db.execute("ALTER TABLE big ALTER label SET (n_distinct = 900000)")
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
@pytest.mark.parametrize("kept", [False, True])
def test_the_ring_gives_what_positions_give(tables, name, step, kept):
    with opened(tables.dsn, name) as reader:
        table = reader.table
        pages = np.sort(np.concatenate(draw_rounds(reader, 5000, np.random.default_rng(1))))[::step]
        slices, columns = pages_at(table.heaps, pages), table.columns[:3]
        assert sum(bool(part.draw) for part in reader.route(slices).slices) > 2
        if kept:
            keep_codes(reader, "", pages_at(table.heaps, pages[::2]), columns)

        def everything(reader):
            counts, codes = read_codes(reader, "", slices, columns)
            rows, counted = reader.find_rows("", slices), count_rows(reader, slices, to_locate=True)
            some = [RowSlice(part.heap, part.items[::2]) for part in rows]
            slots = [RowSlice(part.heap, part.items << 16 | 2) for part in slices]
            return [
                counts,
                [each.values for each in codes],
                [(each.counts, each.last_offsets) for each in count_rows(reader, slices)],
                [part.items for part in rows],
                [part.items for part in locate_through(reader, counted, np.arange(counts.sum()))],
                reader.read("", slots, [POSITION]).cells,
                [each.values for each in read_codes(reader, "", some, columns)[1]],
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


def test_kept_pages_serve_the_real_count(tables):
    with opened(tables.dsn, "tree") as reader:
        table, rng = reader.table, np.random.default_rng(2)
        keep_codes(reader, "", uniform.uniform_pages(reader, 3000, rng), table.columns)
        before = reader.pages_read
        pages = np.concatenate(draw_rounds(reader, 3000, rng))
        counts, _ = read_codes(reader, "", pages_at(table.heaps, np.unique(pages)), table.columns)
        assert (len(counts), reader.pages_read) == (3000, before)


def test_a_row_sample_through_the_ring_is_uniform(tables):
    """Rows must come from each offset, heap and kind of page as often as independent ones would."""
    runs, size = 25, 3000
    every = np.array([id for (id,) in tables.rows("SELECT id FROM tree")])
    with opened(tables.dsn, "tree") as reader:
        rng, samples = np.random.default_rng(3), []
        for _ in range(runs):
            own = Reader(reader.snapshot, reader.table)
            keep_codes(own, "", uniform.uniform_pages(own, 1000, rng), own.table.columns[:1])
            rows = uniform.uniform_rows(own, size, rng, len(every), 5, own.table.columns[:1])
            assert own.pages_through_ring > 2000
            samples.append(read_codes(own, "", rows, own.table.columns[:1])[1][0].values)
    drawn = np.concatenate(samples)
    fill = np.bincount(every // 5)
    for kind in (lambda ids: ids % 5, lambda ids: ids // 500, lambda ids: fill[ids // 5] - 4):
        expected = np.bincount(kind(every)) * len(drawn) / len(every)
        assert stats.chisquare(np.bincount(kind(drawn)), expected).pvalue > 0.001

    def pairs(ids):
        on_page = np.bincount(ids // 5)
        return (on_page * (on_page - 1) // 2).sum()

    expected = runs * pairs(every) * (size / len(every)) ** 2
    assert abs(sum(map(pairs, samples)) - expected) < 4 * expected**0.5


def test_offsets_are_bounded_only_where_that_saves_much(tables, monkeypatch):
    monkeypatch.setattr(uniform, "_PAGES_FOR_A_BOUND", 2000)
    with opened(tables.dsn, "big") as reader:
        rng = np.random.default_rng(1)
        slots = [uniform.slots_worth_drawing(reader, size, 90_000, rng) for size in (20, 2000)]
    assert slots == [291, 5]


COMMANDS = {
    "distinct": lambda dsn, **more: pgsample.distinct(dsn, "big", pages=6000, seed=1, **more),
    "sketch": lambda dsn, **more: pgsample.distinct(dsn, "big", truth="sketch", seed=1, **more),
    "report": lambda dsn, **more: pgsample.report(
        dsn, "big", target=10, pages=3000, runs=11, seed=1, **more
    ),
    "sample": lambda dsn, **more: pgsample.sample_table(dsn, "big", 3000, seed=1, **more),
    "two-stage": lambda dsn: pgsample.sample_table(dsn, "big", 3000, method="two-stage", seed=1),
    "bounds": lambda dsn: pgsample.bounds(dsn, "big", "label", 4, sample_rows=9000, seed=1),
    "compare": lambda dsn, **more: pgsample.compare(dsn, "big", target=10, runs=3, seed=1, **more),
    "forecast": lambda dsn: pgsample.forecast(dsn, "big", pages=6000, seed=1),
    "fix": lambda dsn: pgsample.fix(dsn, "big", pages=6000, seed=1),
    "scan": lambda dsn: pgsample.scan(dsn, "big", thorough=True, pages=6000, seed=1),
    "explain": lambda dsn: pgsample.explain(
        dsn, "SELECT * FROM big WHERE label = 'v1'", pages=6000, seed=1
    ),
}


@pytest.fixture
def small_pools(monkeypatch):
    """As much smaller than usual as the tables are."""
    monkeypatch.setattr(uniform, "_PAGES_FOR_A_BOUND", 3000)
    monkeypatch.setattr(compare, "_SMALLEST_POOL", 3000)


def test_every_command_that_samples_a_table_is_tried():
    commands = {module.name for module in pkgutil.iter_modules(pgsample.commands.__path__)}
    # scan_databases only repeats scan, and takes no lent connection.
    assert commands - COMMANDS.keys() == {"analyze", "audit", "demo", "scan_databases"}


def cached_pages(db):
    return db.value(
        "SELECT count(*) FROM pg_buffercache WHERE relfilenode = pg_relation_filenode('big')"
    )


def evict(db):
    """From the server's cache, and as far as it will let us from the operating system's."""
    while cached_pages(db):
        db.execute("SELECT pg_prewarm('a'), pg_prewarm('c')")
    if hasattr(os, "posix_fadvise"):
        path = db.cluster.data_folder / db.value("SELECT pg_relation_filepath('big')")
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@pytest.mark.parametrize("name", COMMANDS)
def test_commands_spare_the_cache_and_count_what_they_read(tables, small_pools, name):
    evict(tables)
    with psycopg.connect(tables.dsn, autocommit=True) as lent:
        result = COMMANDS[name](lent)
    assert cached_pages(tables) < CACHE_PAGES / 4 < result.pages_read / 3
    assert result == COMMANDS[name](tables.dsn) or name == "sketch"


def test_compare_reads_its_pages_twice_and_sorts_under_no_lock(tables, small_pools, monkeypatch):
    execute, locks = Session.execute, []
    held = Query(
        "SELECT count(*) FROM pg_locks "
        "WHERE relation = 'public.big'::regclass AND pid = pg_backend_pid()"
    )

    def watched(session, query):
        rows = execute(session, query)
        if "dense_rank" in query.sql:
            locks.extend(execute(session, held))
        return rows

    monkeypatch.setattr(Session, "execute", watched)
    reads_of_one_pass = 20_000 * reads_to_find(12_000 / 20_000)
    assert COMMANDS["compare"](tables.dsn).pages_read < 2.1 * reads_of_one_pass
    assert set(locks) == {(0,)}


@pytest.mark.parametrize("rows", [200, 300, 600, 1000, 16_000])
@pytest.mark.parametrize("command", ["sample", "bounds"])
def test_a_sample_costs_at_most_a_pass_and_its_rows(tables, command, rows):
    if command == "sample":
        result = pgsample.sample_table(tables.dsn, "big", rows, seed=1)
    else:
        result = pgsample.bounds(tables.dsn, "big", "label", 4, sample_rows=rows, seed=1)
    assert result.pages_read <= 1.05 * result.pages + rows


@pytest.mark.parametrize(("method", "bound"), [("two-stage", 30_000), ("uniform", 12_000)])
def test_most_of_a_heap_is_not_found_by_draws(tables, monkeypatch, method, bound):
    monkeypatch.setattr(uniform, "_PAGES_FOR_A_BOUND", bound)
    rows = 18_000 if method == "two-stage" else 9000
    result = pgsample.sample_table(tables.dsn, "big", rows, method=method, seed=1)
    assert result.pages_read <= result.pages


@pytest.mark.parametrize(("pages", "is_direct"), [(400, True), (500, False)])
def test_values_on_a_small_part_of_the_cache_go_by_position(tables, monkeypatch, pages, is_direct):
    monkeypatch.setattr("pgsample.postgres.heap.ring._FEW_PAGES", 300)
    with opened(tables.dsn, "big") as reader:
        [heap], rng = reader.table.heaps, np.random.default_rng(1)
        drawn = reader.ring_of(heap).choose(heap, 4 * pages, rng)
        assert reader.route([RowSlice(heap, drawn[::4] << 16 | 1)]).is_direct == is_direct


def test_pages_read_is_the_servers_own_count(tables):
    evict(tables)
    with opened(tables.dsn, "big") as reader:
        counter = Query("SELECT pg_stat_get_xact_blocks_fetched('public.big'::regclass)")
        for pages in draw_rounds(reader, 9000, np.random.default_rng(1)):
            count_rows(reader, pages_at(reader.table.heaps, pages))
        assert reader.snapshot.fetch(counter) == [(reader.pages_read,)]


def sketched(result):
    return {column.name: column.distinct.estimate for column in result.columns}


def test_a_column_without_identities_keeps_to_the_budget(tables):
    found = pgsample.distinct(
        tables.dsn, "big", expressions="to_tsquery('simple', label)", pages=3000, seed=1
    )
    assert 1000 < found.pages_read <= 3000


@pytest.fixture(scope="module")
def sketch_by_position(tables):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ring, "serves", lambda ring, heap: False)
        counts = sketched(COMMANDS["sketch"](tables.dsn))
    assert counts["label"] == tables.value("SELECT count(DISTINCT label) FROM big")
    return counts


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_cursor_gives_the_same_sketch(tables, sketch_by_position, jobs):
    assert sketched(COMMANDS["sketch"](tables.dsn, jobs=jobs)) == sketch_by_position


def test_a_sketch_whose_steps_are_too_slow_goes_on_by_position(
    tables, sketch_by_position, monkeypatch, caplog
):
    monkeypatch.setattr(cursor_scan, "_LONGEST_STEP", 0.002)
    monkeypatch.setattr(cursor_scan, "_FEWEST_ROWS_A_STEP", 100_000)
    caplog.set_level("INFO", "pgsample")
    assert sketched(COMMANDS["sketch"](tables.dsn)) == sketch_by_position
    assert "took too long" in caplog.text


@pytest.mark.parametrize(
    ("name", "page_rate"),
    [("sketch", None), ("sketch", 8000), ("distinct", 2000), ("sample", 8000)],
)
def test_a_queued_alter_waits_under_two_seconds(
    tables, sketch_by_position, name, page_rate, caplog
):
    caplog.set_level("INFO", "pgsample")
    evict(tables)
    waits = []
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(COMMANDS[name], tables.dsn, page_rate=page_rate)
        while not running.done():
            start = time.monotonic()
            tables.execute("ALTER TABLE big ALTER id SET DEFAULT 0")
            waits.append(time.monotonic() - start)
            time.sleep(0.9 if page_rate else 0.05)
    assert max(waits) < 2
    assert name != "sketch" or sketched(running.result()) == sketch_by_position
    assert running.result().pages_read
    assert (name, page_rate) != ("sketch", 8000) or "Giving way" in caplog.text


def test_a_seed_repeats_a_run_while_other_scans_go_on(tables):
    def run():
        return COMMANDS["sample"](tables.dsn), COMMANDS["distinct"](tables.dsn)

    alone = run()
    with psycopg.connect(tables.dsn) as other, other.cursor("halfway") as cursor:
        cursor.execute("SELECT id FROM big")
        cursor.scroll(50_000)
        assert run() == alone


def test_partitions_that_are_read_through_their_parent_use_the_ring(tables):
    tables.execute("CREATE ROLE analyst LOGIN; GRANT SELECT ON tree TO analyst")
    analyst = tables.cluster.dsn(tables.name, user="analyst")
    for options in ({"pages": 4000}, {"truth": "sketch"}):
        theirs, ours = (
            pgsample.distinct(dsn, "tree", seed=1, **options) for dsn in (analyst, tables.dsn)
        )
        assert theirs.columns == ours.columns
    assert theirs.pages_read > theirs.pages  # which only the ring's reads can


def test_each_shard_is_read_through_its_own_ring(tables):
    with tables.cluster.database() as other:
        other.execute("""
            CREATE TABLE big (id int, day int, label text, pad char(90)) WITH (fillfactor = 10);
            INSERT INTO big SELECT n, n / 50, 'w', '' FROM generate_series(100000, 119999) n
        """)
        shards = [tables.dsn, other.dsn]
        counts = pgsample.distinct(shards, "big", columns="day", truth="sketch", seed=1)
        ids = [int(row[0]) for row in pgsample.sample_table(shards, "big", 200, seed=1).rows]
        estimate = pgsample.distinct(shards, "big", columns="id", pages=6000, seed=1)
    rows = tables.value("SELECT count(*) FROM big") + 20_000
    assert sketched(counts) == {"day": 2400}
    assert sketched(estimate)["id"] == pytest.approx(rows, rel=0.05)
    assert ids == sorted(set(ids))
    assert stats.binomtest(sum(id >= 100_000 for id in ids), 200, 20_000 / rows).pvalue > 0.001
