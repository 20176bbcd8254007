"""Exit statuses and baselines, as CI and cron see them."""

import json
from pathlib import Path

import psycopg
import pytest

import pgsample
from tests.command import assert_refused, run
from tests.faults import error, lower_target, make_table, psql

SAVED = Path(__file__).with_name("baselines")


@pytest.fixture
def table(db):
    lower_target(db)
    make_table(db, "t", {"sorted": "n / 20", "seven": "n % 7"})
    return db


def test_only_new_faults_fail_against_a_baseline(table, tmp_path):
    saved, scan = tmp_path / "saved.json", ("scan", "-d", table.dsn, "--fail-over", 2)
    assert run(*scan, "--format", "json", "-o", saved).returncode == 1
    assert run(*scan[:-1], 1000).returncode == 0
    assert run(*scan, "--baseline", saved).returncode == 0
    table.execute(
        "ALTER TABLE t ALTER seven SET (n_distinct = 900), ALTER sorted SET (n_distinct = 2000);"
        "ANALYZE t"
    )
    result = run(*scan, "--baseline", saved, "--format", "json")
    changes = {c["column"]: c["change"] for c in json.loads(result.stdout)["changes"]}
    assert (result.returncode, changes) == (1, {"seven": "new", "sorted": "gone"})


def test_a_fault_that_a_glance_misses_has_not_gone(db, tmp_path):
    make_table(db, "t", {"k": "CASE WHEN n BETWEEN 20001 AND 20019 THEN n ELSE n % 3 END"})
    db.execute("ALTER TABLE t ALTER k SET (n_distinct = 3); ANALYZE t")
    saved = tmp_path / "saved.json"
    run("scan", "-d", db.dsn, "--truth", "exact", "--format", "json", "-o", saved)

    def changes(**options):
        scan = pgsample.scan(db.dsn, seed=1, **options)
        return [change.change for change in pgsample.changes_since(scan, saved)]

    assert changes(truth="sketch") == ["known"]
    assert changes() == []
    db.execute("DELETE FROM t WHERE k >= 10")
    assert changes(truth="sketch") == ["gone"]


@pytest.mark.parametrize("command", ["report", "forecast", "compare"])
def test_metrics_name_their_database(table, command):
    result = run(command, "t", "-c", "seven", "-d", table.dsn, "--format", "prometheus")
    series = [line for line in result.stdout.splitlines() if not line.startswith("#")]
    assert series
    assert all(f'database="{table.name}"' in line for line in series)


def test_an_incomplete_scan_exits_with_3_and_clears_nothing(table):
    with psycopg.connect(table.dsn) as other:
        other.execute("LOCK t")
        options = "--lock-timeout", 0.1, "--baseline", SAVED / "scan_1.json"
        result = run("scan", "-d", table.dsn, *options)
    assert result.returncode == 3
    assert "Not checked: public.t" in result.stdout
    assert "public.t  " not in result.stdout


@pytest.mark.parametrize("saved", sorted(SAVED.iterdir()), ids=lambda path: path.stem)
def test_every_schema_version_still_opens(table, saved):
    def changes():
        found = pgsample.changes_since(pgsample.report(table.dsn, "t", runs=21), saved)
        return [(change.column, change.change) for change in found]

    assert changes() == [("sorted", "known")]
    table.execute("ALTER TABLE t ALTER sorted SET (n_distinct = 5); ANALYZE t")
    assert changes() == [("sorted", "worse")]


def test_a_comparison_fails_on_a_stale_count(table):
    assert pgsample.changes_since(pgsample.compare(table.dsn, "t", runs=21, seed=1)) == ()
    table.execute("UPDATE t SET seven = sorted % 100")
    [change] = pgsample.changes_since(pgsample.compare(table.dsn, "t", columns="seven", runs=21))
    assert change.error == pytest.approx(100 / 7, rel=0.3)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"schema_version": 2, "findings": []}', "schema version 2"),
        (b'{"schema_version": 1, "table": "t", "columns": [{"name": "a"}]}', "not a whole JSON"),
        ((SAVED / "scan_1.json").read_bytes()[:200], "not a whole JSON"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
    ids=["newer", "other", "cut", "utf16"],
)
def test_other_files_are_refused_before_connecting(tmp_path, content, words):
    (tmp_path / "saved").write_bytes(content)
    result = run("scan", "-d", f"host={tmp_path}", "--baseline", tmp_path / "saved")
    assert_refused(result, 2, words)


def test_fix_prints_a_script_for_psql(table, tmp_path):
    result = run("fix", "t", "-d", table.dsn, "--undo-file", tmp_path / "undo.sql")
    assert (result.returncode, result.stderr) == (0, "")
    psql(table, result.stdout)
    assert error(table, "t", "sorted") < 1.2
    psql(table, (tmp_path / "undo.sql").read_text())
    assert error(table, "t", "sorted") > 2


def test_a_plain_parents_two_sets_of_statistics_stay_apart(table, tmp_path):
    table.execute("CREATE TABLE child () INHERITS (t); INSERT INTO child TABLE t; ANALYZE")
    table.execute("ALTER TABLE t ALTER seven SET (n_distinct_inherited = 900); ANALYZE t")
    scan, saved = pgsample.scan(table.dsn, seed=1), tmp_path / "saved.json"
    of_parent = [f for f in scan.findings if (f.table, f.column) == ("public.t", "sorted")]
    assert {(f.inherited, f.partitions) for f in of_parent} == {(True, ()), (False, ())}
    assert "partition" not in pgsample.render(scan)
    assert "ONLY public.t  sorted" in pgsample.render(scan)
    saved.write_text(pgsample.render(scan, "json"))
    table.execute(
        "ALTER TABLE t ALTER seven SET (n_distinct = 900, n_distinct_inherited = 7); ANALYZE t"
    )
    changes = pgsample.changes_since(pgsample.scan(table.dsn, seed=1), saved)
    seven = {change.inherited: change.change for change in changes if change.column == "seven"}
    assert seven == {False: "new", True: "gone"}
