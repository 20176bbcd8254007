"""`scan` puts first the fault whose fix changes a plan. The server says which that is."""

import pytest

import pgsample
from tests.faults import lower_target

# Each case has two tables with the same fault. Only the smaller one's query has a better plan.
UNDERCOUNTED = """
    CREATE TABLE {0} AS SELECT n AS id, (n * 7919::int8 % {1})::int / 2 AS k,
        repeat('x', 40) AS pad FROM generate_series(1, {1}) n;
    CREATE INDEX ON {0} (k); CREATE INDEX ON {0} (id);
    ALTER TABLE {0} ALTER k SET (n_distinct = 150); ANALYZE {0};"""
PAIRED = """
    CREATE TABLE {0} AS SELECT n % 400 AS a, n % 400 AS b, n AS id FROM generate_series(1, {1}) n;
    ANALYZE {0};"""
KEYS = "CREATE TABLE keys AS SELECT 331 * n AS k FROM generate_series(1, 150) n; ANALYZE keys;"
CASES = {
    "a loop over too few rows": (
        PAIRED,
        "SELECT count(*) FROM misled JOIN keys ON k = id WHERE a = 1 AND b = 1",
        "SELECT count(*) FROM unharmed WHERE a = 1 AND b = 1",
    ),
    "a limit that walks the wrong index": (
        UNDERCOUNTED,
        "SELECT * FROM misled WHERE k = 9000 ORDER BY id LIMIT 1",
        "SELECT max(pad) FROM unharmed WHERE k = 5 OR pad = 'y'",
    ),
    "a whole scan where look-ups would do": (
        UNDERCOUNTED,
        "SELECT max(pad) FROM keys JOIN misled USING (k)",
        "SELECT max(pad) FROM unharmed WHERE k = 5 OR pad = 'y'",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_fault_whose_fix_changes_a_plan_is_first(db, case):
    table, *queries = CASES[case]
    lower_target(db)
    db.execute(table.format("misled", 100_000) + table.format("unharmed", 300_000) + KEYS)
    scan = pgsample.scan(db.dsn, queries=queries, seed=1)
    assert [finding.table for finding in scan.findings] == ["public.misled", "public.unharmed"]

    def plans():
        db.execute("SET max_parallel_workers_per_gather = 0")
        return [db.rows(f"EXPLAIN (COSTS OFF) {query}") for query in queries]

    before = plans()
    remedy = "ALTER TABLE {0} ALTER k SET (n_distinct = -0.5); ANALYZE {0};"
    if table is PAIRED:
        remedy = "CREATE STATISTICS {0}_pair ON a, b FROM {0}; ANALYZE {0};"
    db.execute(remedy.format("misled") + remedy.format("unharmed"))
    assert [old != new for old, new in zip(before, plans(), strict=True)] == [True, False]
