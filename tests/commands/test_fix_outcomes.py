"""What `fix` does to the planner's estimates, by EXPLAIN."""

import os

import pytest

import pgsample
from pgsample.estimation.planner import weighing
from tests.command import run
from tests.faults import (
    error,
    expected_rows,
    look_up_errors,
    lower_target,
    make_table,
    psql,
    settings,
    uniform,
)

# 50 owners hold 80% of the rows, and some thousands the rest.
OWNER = f"""CASE WHEN {uniform(3)} < 0.8 THEN floor(50 * {uniform(1)} ^ 1.3)
                 ELSE 1000 + floor({uniform(1)} * 9000) END::int"""
# 100 log-uniform sites hold 60% of the rows, and the others are unique.
SITE = f"CASE WHEN {uniform(1)} < 0.6 THEN floor(100 ^ {uniform(2)}) ELSE 1000 + n END::int"


def apply(db, table="t", **options):
    return pgsample.fix(db.dsn, table, apply=True, undo_file=os.devnull, **{"seed": 1} | options)


def target_of(db, column):
    query = "SELECT attstattarget FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = %s"
    return max(db.value(query, [column]) or 0, 0)


@pytest.fixture
def owners(db):
    lower_target(db, 5)
    make_table(db, "t", {"id": "n", "owner": OWNER})
    return db


def test_an_indexed_skewed_column_gets_a_target_and_an_override(owners):
    owners.execute("CREATE INDEX ON t (owner)")
    before, fix = settings(owners), apply(owners)
    [cure] = fix.corrections
    assert (cure.remedy, cure.verified, fix.complete) == ("both", True, True)
    heavy = owners.value("SELECT count(*) FROM t WHERE owner = 45")
    assert expected_rows(owners, "SELECT FROM t WHERE owner = 45") == pytest.approx(heavy, rel=0.4)
    assert expected_rows(owners, "SELECT FROM t WHERE owner = 5000") <= 2
    measured = cure.measured.by_row_error, cure.measured.by_value_error
    assert measured == pytest.approx(look_up_errors(owners, "t", "owner")[:2], rel=0.06)
    text = " ".join(pgsample.render(fix).split())
    assert "Through $1 or a subquery" in text
    assert f"every later ANALYZE reads {cure.analyze_pages:,} pages instead of 1,500" in text
    assert pgsample.changes_since(pgsample.scan(owners.dsn, seed=2)) == ()
    assert pgsample.fix(owners.dsn, "t", seed=2).statements == ()
    psql(owners, fix.undo_script)
    assert settings(owners) == before


def test_the_remedy_is_the_same_for_every_seed_and_every_way_to_run_it(owners):
    fixes = [pgsample.fix(owners.dsn, "t", columns="owner", seed=seed) for seed in range(4)]
    fixes += [
        pgsample.fix(owners.dsn, "t", columns="owner", trial=True),
        apply(owners, columns="owner"),
    ]
    assert len({fix.statements for fix in fixes}) == 1


def test_no_target_is_spent_on_a_column_that_nothing_points_to(owners):
    before, fix = look_up_errors(owners, "t", "owner"), apply(owners)
    after = look_up_errors(owners, "t", "owner")
    assert (target_of(owners, "owner"), fix.complete) == (0, True)
    assert after[0] <= 1.25 * before[0]
    assert after[2] <= before[2] + 0.03
    [left] = fix.declined
    assert (left.reason, left.helpful_target) == ("would_harm", 50)
    assert "The real count would take groups from" in " ".join(pgsample.render(fix).split())


def test_a_fault_with_no_harmless_remedy_is_shown_and_fails_no_check(owners):
    result = run("report", "t", "-d", owners.dsn, "--fail-over", 2)
    assert (result.returncode, "x low  skew" in result.stdout) == (0, True)
    assert run("scan", "-d", owners.dsn, "--fail-over", 2).returncode == 0
    owners.execute("CREATE INDEX ON t (owner)")
    assert run("scan", "-d", owners.dsn, "--fail-over", 2).returncode == 1


def test_the_real_count_on_request_crushes_frequent_values(owners):
    before = look_up_errors(owners, "t", "owner")
    assert apply(owners, remedy="override").complete
    assert error(owners, "t", "owner") < 1.2
    assert look_up_errors(owners, "t", "owner")[2] > before[2] + 0.1


def test_an_override_may_stop_short_of_the_real_count_and_has_then_not_drifted(db):
    lower_target(db, 5)
    shape = f"CASE WHEN {uniform(1)} < 0.75 THEN floor(1500 * {uniform(2)}) ELSE 2000 + n END::int"
    make_table(db, "t", {"v": shape})
    db.execute("ALTER TABLE t ALTER v SET (n_distinct = 50); ANALYZE t")
    [cure] = apply(db, replace_overrides=True).corrections
    assert error(db, "t", "v") > 2
    assert look_up_errors(db, "t", "v")[2] < 0.03
    scan = pgsample.scan(db.dsn, seed=1)
    assert (cure.verified, scan.overrides, pgsample.changes_since(scan)) == (True, (), ())


def test_a_frequent_value_beyond_the_list_gets_no_worse(db):
    lower_target(db, 5)
    make_table(db, "t", {"site": SITE})
    db.execute("CREATE INDEX ON t (site)")
    query, real = (
        "SELECT FROM t WHERE site = 15",
        db.value("SELECT count(*) FROM t WHERE site = 15"),
    )
    before = expected_rows(db, query)
    assert apply(db).corrections
    assert before < expected_rows(db, query) < 2 * real


def test_a_few_values_among_nulls_get_no_target_unasked(db):
    lower_target(db, 5)
    make_table(db, "t", {"rare": "CASE WHEN n % 2000 = 0 THEN n END"})
    apply(db)
    assert target_of(db, "rare") == 0


def test_pure_layout_raises_no_target(db):
    lower_target(db)
    make_table(db, "t", {"key": "n / 10"})
    db.execute("CREATE INDEX ON t (key)")
    assert [cure.remedy for cure in apply(db).corrections] == ["override"]
    assert (target_of(db, "key"), error(db, "t", "key")) == (0, pytest.approx(1, abs=0.05))


def test_a_higher_target_spares_the_other_columns_of_its_sample(owners):
    make_table(owners, "two", {"owner": OWNER, "site": SITE.replace("100 ^", "600 ^")})
    owners.execute("CREATE INDEX ON two (owner)")
    before = look_up_errors(owners, "two", "site")
    fix = apply(owners, "two")
    assert {(c.column, c.protects) for c in fix.corrections} == {("owner", False), ("site", True)}
    owners.execute("ANALYZE two")
    assert look_up_errors(owners, "two", "site")[0] <= 1.25 * before[0]
    owners.execute("ALTER TABLE two ALTER site RESET (n_distinct); ANALYZE two")
    assert look_up_errors(owners, "two", "site")[2] > before[2] + 0.03


@pytest.mark.parametrize("mode", ["apply", "trial"])
def test_a_correction_that_turns_out_harmful_is_not_committed(owners, monkeypatch, mode):
    make_table(owners, "layout", {"key": "n / 40"})
    owners.execute("ALTER TABLE layout ALTER key SET (n_distinct = 5); ANALYZE layout")
    monkeypatch.setattr(weighing.Choices, "is_harmless", lambda self, remedy: True)
    stored = "SELECT n_distinct, most_common_freqs FROM pg_stats WHERE attname = 'owner'"
    before = owners.rows(stored)
    fix = pgsample.fix(
        owners.dsn, seed=1, replace_overrides=True, undo_file=os.devnull, **{mode: True}
    )
    assert [(d.column, d.reason) for d in fix.declined] == [("owner", "turned_out_harmful")]
    assert ([c.column for c in fix.corrections], fix.complete) == (["key"], False)
    assert owners.rows(stored) == before
    assert (error(owners, "layout", "key") < 2) == (mode == "apply")


@pytest.mark.parametrize("asked", [{}, {"columns": "parent"}, {"replace_overrides": True}])
def test_an_override_in_effect_changes_only_when_asked(db, asked):
    make_table(db, "t", {"parent": "n % 10"}, 5000)
    db.execute("CREATE INDEX ON t (parent); ALTER TABLE t ALTER parent SET (n_distinct = -1)")
    db.execute("ANALYZE t")
    fix = apply(db, **asked)
    assert [d.reason for d in fix.declined] == ([] if asked else ["override_in_effect"])
    assert expected_rows(db, "SELECT FROM t WHERE parent = (SELECT 7)") == (500 if asked else 1)
    assert fix.complete


def test_a_parents_override_suits_filtered_groups(db):
    lower_target(db)
    db.execute(
        f"""CREATE TABLE o (id int, customer int, status int) PARTITION BY RANGE (id);
            CREATE TABLE o1 PARTITION OF o DEFAULT WITH (fillfactor = 10);
            INSERT INTO o SELECT n, n / 50, floor({uniform(1)} * 100)
            FROM generate_series(0, 59999) n;
            ANALYZE o"""
    )
    query = "SELECT customer FROM o WHERE status = 7 GROUP BY 1"
    real, cure = len(db.rows(query)), apply(db, "o").corrections[0]
    assert expected_rows(db, query) == pytest.approx(real, rel=0.5)
    assert (cure.n_distinct > 0, bool(cure.drifts_at_rows)) == (db.major < 18,) * 2


def test_overrides_last_where_pages_are_not_in_order_of_time(db):
    lower_target(db)
    db.execute("CREATE TABLE t (id int PRIMARY KEY, grows int, late int) WITH (fillfactor = 10)")
    rows = """INSERT INTO t SELECT n, n / 40, CASE WHEN n > 30000 THEN n / 10 % 1400 END
              FROM generate_series({}, {}) n"""
    db.execute(rows.format(1, 60_000))
    db.execute("WITH gone AS (DELETE FROM t WHERE id % 2 = 0 RETURNING *) INSERT INTO t TABLE gone")
    db.execute("VACUUM FULL t")
    for _ in range(20):  # so small a sample is at times right by luck
        db.execute("ANALYZE t")
        if min(error(db, "t", column) for column in ("grows", "late")) > 2.5:
            break
    assert {cure.clock for cure in apply(db).corrections} == {"id"}
    db.execute(rows.format(60_001, 120_000) + "; ANALYZE t")
    assert max(error(db, "t", column) for column in ("grows", "late")) < 1.5


def test_the_undo_analyzes_with_the_tables_own_sample(db):
    lower_target(db)
    make_table(db, "t", {"id": "n", "key": "n / 10"}, 80_000)
    db.execute("ALTER TABLE t ALTER id SET STATISTICS 3; ANALYZE t")
    before = error(db, "t", "key")
    psql(db, apply(db, columns="key").undo_script)
    assert error(db, "t", "key") == pytest.approx(before, rel=0.3)


def test_reading_back_calls_nothing_on_the_users_search_path(db):
    make_table(db, "t", {"a": "1", "b": "1", "id": "n"}, 2000)
    db.execute(
        """CREATE STATISTICS s (ndistinct) ON a, b FROM t; ANALYZE t; UPDATE t SET a = id % 20;
           CREATE TABLE calls (); CREATE FUNCTION public.unnest(int2vector) RETURNS SETOF int2
           LANGUAGE sql AS 'INSERT INTO public.calls DEFAULT VALUES; SELECT 1::int2'"""
    )
    assert apply(db).corrections
    assert db.rows("TABLE calls") == []


def test_an_empty_partition_gets_the_target_with_the_override(db):
    lower_target(db, 5)
    rows = f"INSERT INTO p SELECT {{}}, {OWNER} FROM generate_series(0, 39999) n"
    db.execute(
        "CREATE TABLE p (part int, owner int) PARTITION BY LIST (part); CREATE INDEX ON p (owner)"
    )
    for part in (1, 2):
        db.execute(f"CREATE TABLE p{part} PARTITION OF p FOR VALUES IN ({part})")
    db.execute(rows.format(1) + "; ANALYZE p")
    before, fix = settings(db), apply(db, "p")
    assert [problem.table for problem in fix.overrides] == ["public.p2"]
    db.execute(rows.format(2) + "; ANALYZE p2")
    assert look_up_errors(db, "p2", "owner")[2] < 0.03
    psql(db, fix.undo_script)
    assert settings(db) == before


def test_one_fix_is_enough_for_a_tail_of_unique_values(db):
    lower_target(db, 10)
    make_table(db, "t", {"site": SITE.replace("100 ^", "300 ^")}, 120_000)
    db.execute("CREATE INDEX ON t (site)")
    assert apply(db).corrections
    db.execute("ANALYZE t")
    assert pgsample.changes_since(pgsample.scan(db.dsn, seed=1)) == ()
    assert pgsample.fix(db.dsn, "t", seed=2).statements == ()


def test_a_healthy_column_that_is_read_in_part_vetoes_nothing(db):
    lower_target(db, 10)
    make_table(db, "t", {"owner": OWNER, "k": "n / 40"}, 120_000)
    db.execute("CREATE INDEX ON t (owner)")
    fix = pgsample.fix(db.dsn, "t", pages=600, seed=1)
    assert "owner" in {cure.column for cure in fix.corrections}


def test_a_first_analyze_with_a_higher_target_spares_a_declined_column(db):
    lower_target(db, 5)
    site = SITE.replace("100 ^", "600 ^")
    make_table(db, "plain", {"site": site})
    db.execute(
        f"CREATE TABLE t AS SELECT {OWNER} AS owner, {site} AS site "
        "FROM generate_series(0, 39999) n"
    )
    db.execute("CREATE INDEX ON t (owner)")
    apply(db)
    assert look_up_errors(db, "t", "site")[2] <= look_up_errors(db, "plain", "site")[2] + 0.04


def test_a_type_without_an_order_is_mended(db):
    lower_target(db)
    make_table(db, "t", {"x": "(n % 400)::text::xid"})
    assert [(cure.remedy, cure.verified) for cure in apply(db).corrections] == [("override", True)]
    assert expected_rows(db, "SELECT FROM t GROUP BY x") == 400
