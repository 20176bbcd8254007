"""The commands as a user runs them."""

import json
import subprocess
import sys

import pytest

import pgsample
from tests.command import assert_refused, run

ODD_NAME = "odd\n\x1b[31m[bold]%s$1\u202e"


@pytest.fixture(scope="module")
def shop(module_db):
    module_db.execute(f"""
        CREATE TABLE orders AS
        SELECT n AS id, n / 10 AS customer, 'secret' || n % 3 AS note, n / 10 AS "{ODD_NAME}"
        FROM generate_series(1, 300000) n;
        SET default_statistics_target = 2;
        ANALYZE orders;
        CREATE VIEW recent AS TABLE orders;
        CREATE MATERIALIZED VIEW unfilled AS TABLE orders WITH NO DATA;
        CREATE TABLE "Mixed" (a int);
        CREATE TABLE guarded (a int);
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        DROP ROLE IF EXISTS clerk;
        CREATE ROLE clerk LOGIN;
        GRANT SELECT ON guarded TO clerk;
        GRANT SELECT (id) ON orders TO clerk
    """)
    return module_db


def as_json(*arguments):
    result = run(*arguments, "--format", "json")
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def test_report_in_a_pipe_is_plain_and_holds_no_data(shop):
    result = run("report", "orders", "-d", shop.dsn, "--target", 2, "--seed", 1)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("public.orders: 300k rows on ")
    [line] = [line for line in result.stdout.splitlines() if line.startswith("customer ")]
    assert line.endswith("x low  layout")
    assert r"odd\n\x1b[31m[bold]%s$1\u202e" in result.stdout
    assert "secret" not in result.stdout
    assert result.stdout.replace("\n", "").isprintable()


def test_the_json_has_the_promised_fields(shop):
    common = ["orders", "-d", shop.dsn, "-c", "customer", "--seed", 7]
    report, distinct, analysis, comparison = (
        as_json(command, *common) for command in ("report", "distinct", "analyze", "compare")
    )
    for result in (report, distinct, analysis, comparison):
        assert (result["table"], result["seed"], result["schema_version"]) == (
            "public.orders",
            7,
            1,
        )
        assert result["pages_read"] > 0
    [column] = report["columns"]
    assert {"name", "stored", "layout_factor", "estimator_factor", "causes"} <= column.keys()
    assert column["two_stage"].keys() == column["uniform"].keys() == {"median", "low", "high"}
    for count in (column["distinct"], distinct["columns"][0]["distinct"]):
        assert {"estimate", "low", "high", "method"} <= count.keys()
    assert analysis["reltuples"] == 300_000
    assert analysis["columns"][0]["histogram_bounds"].startswith("{")


@pytest.mark.parametrize("command", ["analyze", "compare", "distinct"])
def test_only_analyze_shows_values(shop, command):
    result = run(command, "orders", "-d", shop.dsn, "-c", "NOTE", "-c", ODD_NAME)
    assert result.returncode == 0
    assert ("secret" in result.stdout) == (command == "analyze")
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nonesuch"], ["no table nonesuch"]),
        (["Mixed"], ['did you mean public."Mixed"']),
        (["a.b.c.d e"], ["no table"]),
        (["2024"], ["no table"]),
        (["orders", "-c", "costumer"], ["no column costumer", "did you mean customer"]),
        (["recent"], ["is a view"]),
        (["unfilled"], ["REFRESH"]),
        (["orders", "--target", 0], ["from 1 to 10"]),
        (["orders", "--pages", 0], ["pages must be"]),
        (["orders", "--seed", -1], ["seed must be"]),
        (["orders", "--lock-timeout", "nan"], ["--lock-timeout must be"]),
        (["orders", "-o", "/nonesuch/report.txt"], ["Cannot write"]),
    ],
)
def test_wrong_usage(shop, arguments, words):
    assert_refused(run("report", *arguments, "-d", shop.dsn), 2, *words)


@pytest.mark.parametrize(("table", "word"), [("orders", "GRANT SELECT"), ("guarded", "Row-level")])
def test_a_table_that_cannot_be_read_whole_is_refused(shop, table, word):
    assert_refused(run("report", table, "-d", shop.cluster.dsn(shop.name, user="clerk")), 3, word)


def test_an_unreachable_server(tmp_path):
    result = run("distinct", "t", "-d", f"host={tmp_path} password=hunter2")
    assert_refused(result, 3, "Cannot connect")
    assert "hunter2" not in result.stderr


def test_a_failed_run_leaves_the_output_file_alone(shop, tmp_path):
    target = tmp_path / "out.json"
    target.write_text("earlier")
    target.chmod(0o600)
    assert run("distinct", "nonesuch", "-d", shop.dsn, "-o", target).returncode == 2
    assert (target.read_text(), list(tmp_path.iterdir())) == ("earlier", [target])
    assert run("distinct", "orders", "-d", shop.dsn, "-o", target, "--format", "json").stdout == ""
    assert json.loads(target.read_text())["table"] == "public.orders"
    assert (target.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (0o600, [target])


def test_help_loads_nothing_heavy():
    code = "import sys, pgsample.cli.app; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "numba", "psycopg", "sqlalchemy", "scipy"} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "call", "keyword"),
    [
        ("audit --runs 1", lambda: pgsample.audit(runs=1), "runs"),
        ("audit -n 1", lambda: pgsample.audit(n=1), "n"),
        ("audit random:sample -k 0", lambda: pgsample.audit(min, k=0), "k"),
        ("audit --alpha 2", lambda: pgsample.audit(alpha=2), "alpha"),
        ("bounds t -c a --partitions 0", lambda: pgsample.bounds(None, "t", "a", 0), "partitions"),
        (
            "bounds t -c a --partitions 2 --rows 0",
            lambda: pgsample.bounds(None, "t", "a", 2, sample_rows=0),
            "sample_rows",
        ),
        ("compare t --runs 0", lambda: pgsample.compare(None, "t", runs=0), "runs"),
        (
            "compare t --run-analyze -1",
            lambda: pgsample.compare(None, "t", run_analyze=-1),
            "run_analyze",
        ),
        ("sample --table t -n 9999999999", lambda: pgsample.sample_table(None, "t", -1), "k"),
        (
            "audit --format sql",
            lambda: pgsample.render(pgsample.Audit(1, 500, 0.1, True, ()), "sql"),
            "format",
        ),
    ],
)
def test_an_error_names_the_flag_or_in_python_the_keyword(
    arguments, call, keyword, tmp_path, monkeypatch
):
    monkeypatch.setenv("PGHOST", str(tmp_path))  # no server is needed
    *_, flag, _ = words = arguments.split()
    assert_refused(run(*words), 2, f"pgsample: {flag} must ")
    with pytest.raises(pgsample.UsageError, match=f"^`{keyword}` must "):
        call()
