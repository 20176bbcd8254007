import pytest

import pgsample
from pgsample.postgres.catalog.joint_figures import joint_figures
from tests.faults import lower_target, make_table, planner_count, psql, settings

SHAPES = {
    "a": "n / 40",
    "b": "CASE WHEN n % 5 > 0 THEN n / 20 % 2 END",
    "c": "round(n % 3, n % 2)",  # 1 and 1.0 are equal
    "d": "CASE WHEN n % 50 = 0 THEN repeat('x', 1100) END",
}


@pytest.mark.seeded
@pytest.mark.parametrize("name", ["t", "p", "parent"])
def test_extended_ndistinct_is_the_servers(db, name):
    lower_target(db, 2)
    make_table(db, "t", SHAPES, 20_000)
    db.execute(
        """CREATE TABLE p (LIKE t) PARTITION BY RANGE (a);
           CREATE TABLE p0 PARTITION OF p FOR VALUES FROM (0) TO (100);
           CREATE TABLE p1 PARTITION OF p DEFAULT;
           CREATE TABLE parent (LIKE t); CREATE TABLE child () INHERITS (parent);
           INSERT INTO p TABLE t; INSERT INTO parent TABLE t;
           INSERT INTO child TABLE t LIMIT 9000"""
    )
    db.execute(f"CREATE STATISTICS s (ndistinct) ON a, b, c, d FROM {name}")
    db.execute("ALTER STATISTICS s SET STATISTICS 3")
    inherited = "inherited" if db.major >= 15 else str(name == "p")
    for seed in (1, 2, 3):
        db.native_analyze(seed, name)
        theirs = {
            (tree, tuple("abcd"[int(n) - 1] for n in numbers)): count
            for tree, text in db.rows(f"SELECT {inherited}, n_distinct::text FROM pg_stats_ext")
            for numbers, count in joint_figures(text).items()
        }
        groups = pgsample.analyze(db.dsn, name, seed=seed).groups
        assert len(theirs) >= 11
        assert {(group.inherited, group.members): group.n_distinct for group in groups} == theirs


def test_a_group_is_diagnosed_and_gets_a_higher_target(db):
    lower_target(db)
    make_table(db, "t", {"a": "n / 20 % 50", "b": "n / 1000"})
    db.execute("CREATE STATISTICS s (ndistinct) ON a, b FROM t; ANALYZE t")

    def stored():
        return joint_figures(db.value("SELECT n_distinct::text FROM pg_stats_ext"))[1, 2]

    group = pgsample.report(db.dsn, "t", seed=1).columns[-1]
    assert (group.members, group.stored, group.distinct.estimate) == (("a", "b"), stored(), 2000)
    assert group.causes == ("layout",)
    [finding] = pgsample.scan(db.dsn, seed=1).findings
    assert (finding.column, finding.causes) == ("(a, b)", ("layout",))
    before, fix = settings(db), pgsample.fix(db.dsn, "t", seed=1)
    assert pgsample.fix(db.dsn, "t", seed=1, trial=True).corrections[0].after > 1500
    psql(db, fix.script)
    assert stored() == pytest.approx(2000, rel=0.2)
    psql(db, fix.undo_script)
    assert settings(db) == before


def test_a_group_without_statistics_is_judged_by_the_planners_product(db):
    lower_target(db)
    make_table(db, "t", {"a": "n / 20 % 50", "b": "n / 1000"})
    [group] = pgsample.report(db.dsn, "t", groups=["b,a"], seed=1).columns
    assert (group.stored, group.causes) == (planner_count(db, "t", "b, a"), ())
