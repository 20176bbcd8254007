"""Columns that the planner takes to be independent, against EXPLAIN and the server's counts."""

import pytest

import pgsample
from pgsample.diagnosis.columns.diagnosis import fault_in
from pgsample.diagnosis.columns.examination import examine_columns
from pgsample.diagnosis.columns.judged_columns import choose_judged_columns
from pgsample.diagnosis.fixes.remedies import Policy, choose_remedy, find_fault
from pgsample.diagnosis.settings import Settings
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.server import connect
from pgsample.postgres.heap.opening import read_table
from tests.faults import (
    expected_rows,
    lower_target,
    make_table,
    planner_count,
    psql,
    settings,
    uniform,
)

ROOM = f"floor({uniform(1)} * 400)::int"
STAYS = {
    "room": ROOM,
    "tenant": f"{ROOM} / 10",
    "region": f"{ROOM} / 20",
    "odd": f"{ROOM} % 2 = 1",
    "day": f"floor({uniform(2)} * 30)::int",
    "guest": f"floor({uniform(3)} * 2000)::int",
}
PAIR = {name: STAYS[name] for name in ("room", "tenant")}
GROUP = [("tenant", "room")]


def judged(db, table, group="tenant,room", **options):
    [column] = pgsample.report(db.dsn, table, groups=[group], seed=1, runs=5, **options).columns
    return column


def fix(db, table="t", groups=GROUP, **options):
    return pgsample.fix(db.dsn, table, groups=groups, seed=1, **options)


def look_up(db, table, columns):
    """A subquery hides its value from the planner, as a parameter does."""
    conditions = (f"{c} = (SELECT {c} FROM {table} LIMIT 1)" for c in columns.split(","))
    return expected_rows(db, f"SELECT FROM {table} WHERE {' AND '.join(conditions)}")


def kinds(db):
    return [row[0] for row in db.rows("SELECT stxkind::text FROM pg_statistic_ext ORDER BY oid")]


@pytest.fixture(scope="module")
def stays(module_db):
    make_table(module_db, "stays", STAYS, 20_000)
    return module_db


@pytest.fixture
def pair(db):
    make_table(db, "t", PAIR, 20_000)
    return db


@pytest.mark.parametrize(
    "group",
    ["tenant,room", "region,tenant", "day,tenant", "guest,room", "odd,room", "odd,day,room"],
)
def test_the_figure_that_is_judged_is_the_planners(stays, group):
    assert judged(stays, "stays", group).stored == planner_count(stays, "stays", group)


@pytest.mark.parametrize("group", ["tenant,room", "region,tenant", "region,room,tenant"])
def test_the_estimates_before_and_after_are_the_planners(stays, group):
    planned = fix(stays, "stays", [group])
    impact = planned.corrections[0].diagnosis.impact
    assert impact.before.look_up_rows == look_up(stays, "stays", group)
    psql(stays, planned.script)
    try:
        assert impact.after.groups == planner_count(stays, "stays", group)
        assert impact.after.look_up_rows == impact.look_up_rows == look_up(stays, "stays", group)
    finally:
        psql(stays, planned.undo_script)


def test_the_commands_agree_and_the_fix_cures_it_once(pair, tmp_path):
    before, [forecast] = settings(pair), pgsample.forecast(pair.dsn, "t", groups=GROUP).columns
    assert judged(pair, "t").causes == forecast.causes == ("dependent",)
    text = pgsample.render(pgsample.report(pair.dsn, "t", groups=GROUP, runs=5))
    assert "pgsample fix public.t -g '(tenant, room)'" in text
    tried = fix(pair, trial=True)
    assert (tried.complete, tried.never_analyzed, settings(pair)) == (True, (), before)
    done = fix(pair, groups=["tenant,room", "room,tenant"], apply=True, undo_file=tmp_path / "undo")
    [cure] = done.corrections
    assert (cure.remedy, cure.target, cure.after, cure.verified) == ("statistics", None, 400, True)
    assert pair.value("SELECT stxname FROM pg_statistic_ext") == cure.statistics
    assert expected_rows(pair, "SELECT FROM t WHERE tenant = 4 AND room = 45") > 20
    assert (judged(pair, "t").status, fix(pair).statements) == ("healthy", ())
    for _ in range(2):
        psql(pair, done.undo_script)
    assert settings(pair) == before


def test_look_ups_count_where_the_clamp_makes_the_groups_right(db):
    room = f"CASE WHEN n % 2 = 0 THEN floor({uniform(1)} * 1000)::int END"
    make_table(db, "t", {"room": room, "tenant": f"({room}) / 10"}, 20_000)
    found = judged(db, "t")
    assert (found.causes, found.impact.look_up_rows) == (("dependent",), 10)
    assert found.error < 2.1


@pytest.mark.parametrize(
    ("room", "tenant", "then"),
    [
        (ROOM, f"floor({uniform(2)} * 400)::int", ""),
        # Few combinations, from skew alone.
        (f"floor({uniform(1)} ^ -0.7)", f"floor({uniform(2)} ^ -0.7)", ""),
        ("n % 7", "n % 11", "ALTER TABLE t ALTER room SET (n_distinct = 500)"),
        ("n", "n / 100", "CREATE UNIQUE INDEX ON t (tenant, room)"),
    ],
    ids=["clamped", "skewed", "a member's count", "unique"],
)
def test_other_errors_are_not_put_down_to_dependence(db, room, tenant, then):
    make_table(db, "t", {"room": room, "tenant": tenant}, 20_000)
    db.execute(f"{then}; ANALYZE t")
    assert judged(db, "t").status == "healthy"
    assert fix(db).statements == fix(db, target=200).statements == ()


@pytest.mark.parametrize(("has", "gets"), [("ndistinct", "{f}"), ("dependencies", "{d}")])
def test_only_the_kind_that_is_lacking_is_created(pair, has, gets):
    pair.execute(f"CREATE STATISTICS s ({has}) ON room, tenant FROM t; ANALYZE t")
    assert judged(pair, "t").causes == ("dependent",)
    assert fix(pair, trial=True).corrections[0].verified
    psql(pair, fix(pair).script)
    assert kinds(pair)[1:] == [gets]
    assert (planner_count(pair, "t", "room, tenant"), look_up(pair, "t", "room,tenant")) == (
        400,
        50,
    )


def test_an_object_that_was_never_analyzed_needs_only_that(pair):
    pair.execute("CREATE STATISTICS s ON room, tenant FROM t")
    tried = fix(pair, trial=True)
    assert tried.statements == ('ANALYZE "public"."t" ("room", "tenant")',)
    assert (tried.corrections[0].after, tried.complete) == (400, True)


def test_an_object_on_some_of_the_columns_enters_the_figure(db):
    make_table(db, "t", STAYS, 20_000)
    db.execute("CREATE STATISTICS s ON tenant, region FROM t; ANALYZE t")
    found = judged(db, "t", group := "room,tenant,region")
    assert found.stored == planner_count(db, "t", group)
    assert found.impact.before.look_up_rows == look_up(db, "t", group)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("CREATE STATISTICS s ON room, tenant FROM t; ALTER STATISTICS s SET STATISTICS 0", "zero"),
        ("ALTER TABLE t ALTER room SET STATISTICS 0", "zero"),
        ("ALTER TABLE t ALTER room TYPE xid USING room::text::xid; ANALYZE t", "possible"),
    ],
)
def test_an_object_that_would_stay_empty_is_declined(pair, change, reason):
    pair.execute(change)
    found = fix(pair)
    assert found.declined[0].reason.endswith(reason)
    assert found.statements == ()
    assert "depend on each other" in " ".join(pgsample.render(found).split())


def test_roles(pair):
    owner, reader = f"{pair.name}_owner", f"{pair.name}_reader"
    pair.execute(
        f"""CREATE ROLE {owner} LOGIN; CREATE ROLE {reader} LOGIN; ALTER TABLE t OWNER TO {owner};
            GRANT SELECT ON t TO {reader}; REVOKE CREATE ON SCHEMA public FROM PUBLIC"""
    )

    def fix_as(role):
        return pgsample.fix(pair.cluster.dsn(pair.name, user=role), "t", groups=GROUP, seed=1)

    assert [each.reason for each in fix_as(owner).declined] == ["no_create_privilege"]
    pair.execute(f"GRANT CREATE ON SCHEMA public TO {owner}")
    psql(pair, fix_as(reader).script, "-c", f"SET ROLE {owner}", "-f", "-")
    assert kinds(pair) == ["{d,f}"]
    assert fix_as(reader).statements == ()  # though it cannot see the object's figures


def test_the_name_is_short_enough_and_unused(db):
    table = '"' + "é" * 20 + 'A very long name: 100%"'
    make_table(db, table, {"room": ROOM, "x" * 63: STAYS["tenant"]}, 20_000)
    groups = [("room", "x" * 63)]
    taken = fix(db, table, groups).corrections[0].statistics
    db.execute(f"CREATE TABLE u (a int, b int); CREATE STATISTICS {taken} ON a, b FROM u")
    found = fix(db, table, groups)
    psql(db, found.script)
    names = db.rows("SELECT stxname FROM pg_statistic_ext ORDER BY oid")
    assert names == [(taken,), (found.corrections[0].statistics,)]


def test_each_partition_gets_an_object_for_filters(pair):
    pair.execute(
        """CREATE TABLE p (LIKE t, part int) PARTITION BY LIST (part);
           CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
           CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
           INSERT INTO p SELECT * FROM t, generate_series(0, 1); ANALYZE p"""
    )
    tried = fix(pair, "p", trial=True)
    assert [(c.remedy, c.verified) for c in tried.corrections] == [("statistics", True)] * 3
    psql(pair, tried.script)
    assert planner_count(pair, "p", "room, tenant") == 400
    assert look_up(pair, "p", "room,tenant") == 100


def clustered(db):
    """ANALYZE at a target of 1 counts the rooms far too low; a higher one reads all pages."""
    lower_target(db)
    make_table(db, "t", {"room": "n / 10", "tenant": "n / 500"})
    db.execute("ALTER TABLE t ALTER room SET (n_distinct = 4000); ANALYZE t")


def test_an_object_whose_own_count_would_be_wrong_gets_a_higher_target(db):
    clustered(db)
    before, tried = settings(db), fix(db, trial=True)
    [cure] = [each for each in tried.corrections if each.remedy == "statistics"]
    assert cure.target
    assert cure.verified
    psql(db, tried.script)
    assert planner_count(db, "t", "room, tenant") == pytest.approx(4000, rel=0.2)
    psql(db, tried.undo_script)
    assert settings(db) == before


def test_it_is_declined_if_its_count_would_be_worse_than_todays_figure(db):
    clustered(db)

    def examine(reader):
        chosen = choose_judged_columns(reader, groups=GROUP)
        return next(examine_columns(reader, chosen, Settings(1)))

    with connect(db.dsn, Limits()) as server:
        group = read_table(server, "t", examine)
    assert fault_in(group).causes == ("dependent",)
    # No table of a test's size is too large for every target, so the sample is held as it is.
    assert choose_remedy(find_fault(group), Policy(), sample_size=300).reason == "would_harm"


def test_a_workloads_groups_are_found_in_a_table_that_the_catalog_clears(pair):
    query = "SELECT * FROM t WHERE tenant = 4 AND room = 45"
    found = pgsample.fix(pair.dsn, queries=query, trial=True, seed=1)
    assert [(c.remedy, c.verified) for c in found.corrections] == [("statistics", True)]
