"""The plan reader, against the JSON that the server gives for the same plan."""

import json
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgsample.errors import UsageError
from pgsample.workload.plan_reader import keys, refusals
from pgsample.workload.plan_reader.reading import is_plan, read_plans
from tests.fix_server import Cluster

seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)

TABLES = """
    CREATE TABLE a AS SELECT n AS id, n % 10 AS k, 'v' || n % 7 AS s
        FROM generate_series(1, 3000) n;
    CREATE TABLE b AS SELECT n AS id, n % 500 AS a_id FROM generate_series(1, 3000) n;
    CREATE TABLE "Odd ""on"" t.x" AS SELECT 1 AS "it's, (a";
    CREATE TABLE p (id int, k int) PARTITION BY LIST (k);
    CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
    CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
    INSERT INTO p SELECT n, n % 2 FROM generate_series(1, 2000) n;
    ALTER TABLE a ADD PRIMARY KEY (id);
    CREATE INDEX ON b (a_id);
    CREATE INDEX ON p (id);
    ANALYZE
"""
JOIN = """SELECT k, count(*) FROM a JOIN b ON a_id = a.id
          WHERE s NOT IN ('secret', 'x "y", z+') AND b.id > (SELECT min(k) FROM a) GROUP BY k"""
QUERIES = [
    JOIN,
    "SELECT 1",
    "SELECT * FROM a ORDER BY id DESC LIMIT 3",
    "SELECT * FROM b WHERE a_id = 3 OR a_id > 495",
    "SELECT * FROM a LEFT JOIN b ON a_id = a.id AND b.id > k WHERE a.id < 3",
    "SELECT * FROM a FULL JOIN b USING (id)",
    "SELECT * FROM a WHERE NOT EXISTS (SELECT FROM b WHERE a_id = a.id)",
    "SELECT * FROM a WHERE EXISTS (SELECT FROM b WHERE a_id = a.id) ORDER BY id LIMIT 9",
    "SELECT * FROM a JOIN b ON a_id = a.id WHERE k = 99",
    "SELECT (SELECT count(*) FROM b WHERE a_id = a.id) FROM a WHERE id < 9",
    "WITH c AS MATERIALIZED (SELECT * FROM a) SELECT * FROM c x JOIN c USING (id)",
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 5) TABLE r",
    "SELECT k, s FROM a GROUP BY ROLLUP (k, s)",
    "SELECT k, s FROM a GROUP BY GROUPING SETS (k, s)",
    "SELECT coalesce(s, ', '), k FROM a GROUP BY 1, 2 HAVING count(*) > 1",
    "SELECT id FROM a EXCEPT ALL SELECT id FROM b",
    "SELECT * FROM (SELECT rank() OVER (PARTITION BY k ORDER BY id) r FROM a) x WHERE r % 2 = 0",
    "SELECT * FROM generate_series(1, 3) g, (VALUES (1), (2)) v",
    "SELECT * FROM p WHERE k = (SELECT 1)",
    "SELECT * FROM p ORDER BY id LIMIT 5",
    "UPDATE p SET id = id WHERE id < 0",
    """SELECT 1 FROM "Odd ""on"" t.x" AS "an alias" WHERE "it's, (a" = 1 GROUP BY "it's, (a" """,
    "SELECT * FROM a WHERE s = E'one\\n  ->  Sort  (cost=0.00..1.00 rows=1 width=4)\\nit''s ('",
]
PARALLEL = """SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
              SET min_parallel_table_scan_size = 0"""
COMPARED = (keys.NUMBERS | keys.STRINGS | keys.LISTS | keys.BOOLEANS) - {
    "Actual Startup Time",
    "Actual Total Time",
}


@pytest.fixture(scope="module")
def planned(module_db):
    module_db.execute(TABLES)
    return module_db


def explained(db, options, query):
    return "\n".join(row for (row,) in db.rows(f"EXPLAIN ({options}) {query}"))


def as_json(db, options, query):
    return db.value(f"EXPLAIN ({options}, FORMAT JSON) {query}")[0]


def psql(db, statement, *flags):
    command = [db.cluster.bindir / "psql", "-X", "-d", db.dsn, *flags, "-c", statement]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


@pytest.fixture(scope="module")
def printed(planned):
    return [psql(planned, f"EXPLAIN (ANALYZE, FORMAT {form}) {JOIN}") for form in ("text", "json")]


def outline(node, compared=COMPARED):
    """What both formats tell. Text leaves out zeros, and Inner Unique unless VERBOSE."""
    told = {key: node[key] for key in compared - {"Inner Unique"} if node.get(key)}
    return told | {
        "has": node.keys() & {"Actual Rows", "Actual Total Time", "Grouping Sets"},
        "Plans": [outline(child, compared) for child in node.get("Plans", [])],
    }


@pytest.mark.parametrize(
    "options", ["COSTS", "ANALYZE", "ANALYZE, VERBOSE, BUFFERS, SETTINGS", "ANALYZE, TIMING OFF"]
)
@pytest.mark.parametrize("query", QUERIES)
def test_a_text_plan_reads_as_the_servers_json(planned, query, options):
    expected = as_json(planned, options, query)
    text = explained(planned, options, query)
    [plan] = read_plans(text)
    assert is_plan(text)
    assert not is_plan(query)
    assert outline(plan["Plan"]) == outline(expected["Plan"])
    assert ("Execution Time" in plan) == ("Execution Time" in expected)
    assert read_plans(json.dumps([expected])) == [expected]


def test_parallel_plans_read_as_the_servers_json(planned):
    with planned.conn.transaction(force_rollback=True):
        planned.execute(PARALLEL)
        text = explained(planned, "ANALYZE, VERBOSE, BUFFERS", JOIN)
        expected = as_json(planned, "ANALYZE, VERBOSE", JOIN)
    assert "Worker 0" in text
    # The workers share the rows differently in each run.
    stable = COMPARED - (keys.COUNTS - {"Workers Planned"}) - {"Actual Rows", "Actual Loops"}
    assert outline(read_plans(text)[0]["Plan"], stable) == outline(expected["Plan"], stable)


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-t",
        "-At",
        "-A",
        "-x",
        "-e",
        "--csv",
        "-Pborder=0",
        "-Pborder=2",
        "-Plinestyle=unicode",
        "-Plinestyle=unicode -Pborder=2",
        "-Plinestyle=unicode -Pborder=2 -x",
        "-Pformat=wrapped -Pcolumns=60",
        "-Pformat=wrapped -Pcolumns=60 -Plinestyle=unicode",
    ],
)
def test_psqls_styles_change_nothing(planned, form, flags):
    text = psql(planned, f"EXPLAIN (ANALYZE, FORMAT {form}) {JOIN}", *flags.split())
    assert is_plan(text)
    [plan] = read_plans(text)
    assert outline(plan["Plan"]) == outline(as_json(planned, "ANALYZE", JOIN)["Plan"])


def test_pgadmins_quoted_rows(planned):
    text = explained(planned, "ANALYZE", JOIN)
    rows = ["QUERY PLAN", *text.split("\n")]
    copied = "\n".join('"' + row.replace('"', '""') + '"' for row in rows)
    assert read_plans(copied) == read_plans(text)


@seeded
@given(
    form=st.integers(0, 1),
    before=st.sampled_from(["", "\n\n", "It's slow:\n```\n", f"shop=# EXPLAIN ANALYZE\n{JOIN};\n"]),
    after=st.sampled_from(["", "Time: 3.1 ms\n", "[local] shop=# ", "```\n"]),
    margin=st.sampled_from(["", "    ", "\t", "\xa0\xa0"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "  \n", "\n\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_pasting_changes_nothing(printed, form, before, after, margin, line_end, mark):
    body = "".join(margin + line + line_end for line in printed[form].split("\n"))
    text = mark + before + body + after
    assert is_plan(text)
    assert read_plans(text) == read_plans(printed[form])


def test_colours_and_no_break_spaces(printed):
    for text in printed:
        coloured = text.replace("Seq Scan", "\x1b[1;31mSeq Scan\x1b[0m")
        assert read_plans(coloured) == read_plans(text)
        assert read_plans(text.replace("Seq Scan", "Seq\xa0Scan")) == read_plans(text)


def test_auto_explain_as_psql_shows_it_before_the_result(planned):
    setup = """LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;
               SET client_min_messages = log"""
    command = [planned.cluster.bindir / "psql", "-Xq", "-d", planned.dsn, "-c", setup]
    command += ["-c", "SELECT repeat(s, 9) FROM a WHERE id = 1"]
    shown = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    [plan] = read_plans(shown)
    assert plan["Plan"]["Index Cond"] == "(id = 1)"


def test_several_plans_in_one_paste(planned, printed):
    bare = psql(planned, f"EXPLAIN {JOIN}", "-Pfooter=off")
    assert read_plans(bare * 2) == read_plans(bare) * 2
    for text in printed:
        assert read_plans(text * 2) == read_plans(text) * 2


@pytest.fixture(scope="module")
def logs(bindir):
    """Each log that the server keeps, with JOIN in text and then in JSON."""
    suffixes = {"stderr": "log", "csvlog": "csv", "jsonlog": "json"}
    with Cluster(bindir, start=False) as cluster:
        if cluster.major < 15:
            del suffixes["jsonlog"]
        cluster.server_settings |= {
            "logging_collector": "on",
            "log_destination": ",".join(suffixes),
            "log_filename": "server.log",
            "log_line_prefix": "%m [%p] %q%u@%d ",
        }
        cluster.start()
        with cluster.database() as db:
            db.execute(TABLES)
            expected = as_json(db, "ANALYZE", JOIN)
            db.execute("LOAD 'auto_explain'; SET auto_explain.log_analyze = on")
            db.execute("SET auto_explain.log_min_duration = 0; SET log_statement = 'all'")
            for form in ("text", "json"):
                db.execute(f"SET auto_explain.log_format = {form}")
                db.execute(JOIN)
            db.execute("SELECT 'the end'")
            db.execute("RESET log_statement")
        files = [cluster.data_folder / "log" / f"server.{suffix}" for suffix in suffixes.values()]
        deadline = time.monotonic() + 30
        while not all("RESET log_statement" in file.read_text() for file in files):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return expected, [file.read_text() for file in files]


def test_logs_in_every_format(logs):
    expected, texts = logs
    for text in [*texts, texts[0].replace("\n\t", "\n"), texts[0].expandtabs()]:
        assert is_plan(text)
        *plans, last = read_plans(text)
        assert [outline(plan["Plan"]) for plan in plans] == [outline(expected["Plan"])] * 2
        assert [plan["Query Text"].split() for plan in plans] == [JOIN.split()] * 2
        assert all(plan["Execution Time"] > 0 for plan in plans)
        assert last["Plan"]["Node Type"] == "Result"


def test_a_cut_off_log_names_the_line(logs):
    for text in logs[1]:
        with pytest.raises(UsageError, match=r"at line \d+"):
            read_plans(text[: text.index("rows=")])


def test_a_log_without_plans_says_how_to_get_them(logs):
    for text in logs[1]:
        start = text[: text.index("duration: ")]
        assert is_plan(start)
        with pytest.raises(UsageError, match="Load auto_explain"):
            read_plans(start)


def read_or_refused(text):
    is_plan(text)
    try:
        plans = read_plans(text)
    except UsageError as error:
        message = str(error)
    else:
        assert read_plans(json.dumps(plans)) == plans
        return plans
    assert "secret" not in message
    return None


def test_a_plan_cut_anywhere_before_its_last_node_is_refused(printed):
    text, in_json = printed
    for end in range(0, text.rindex("width="), 3):
        assert read_or_refused(text[:end]) is None
    for end in range(0, in_json.rindex("]"), 101):
        assert read_or_refused(in_json[:end]) is None


def test_a_plan_without_its_top_or_its_indentation_is_refused(printed):
    text = printed[0]
    flat = "\n".join(line.strip() for line in text.split("\n"))
    for broken in (text[text.index("->") :], flat):
        with pytest.raises(UsageError, match="lost its"):
            read_plans(broken)


@seeded
@given(st.data())
def test_any_edit_is_read_or_refused(printed, logs, data):
    text = data.draw(st.sampled_from([*printed, *logs[1]]))
    pieces = st.text(max_size=4) | st.sampled_from(["\n", "'", '"', "->", "(", "{", "9" * 5000])
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + data.draw(pieces) + text[at + data.draw(st.integers(0, 200)) :]
    read_or_refused(text)


@seeded
@given(st.text())
def test_any_text_is_read_or_refused(text):
    read_or_refused(text)


@seeded
@given(
    key=st.sampled_from(sorted(keys.NUMBERS | keys.STRINGS | keys.LISTS | {"Plans"})),
    value=st.sampled_from([None, True, -1, float("nan"), float("inf"), 10**400, "\0", {}, [1]]),
)
def test_a_value_of_the_wrong_type_is_refused(printed, key, value):
    plans = read_plans(printed[1])
    plans[0]["Plan"]["Plans"][0][key] = value
    with pytest.raises(UsageError, match=f"the {key} of node 2 is not valid"):
        read_plans(json.dumps(plans))


@pytest.mark.parametrize(
    ("options", "way_out"),
    [
        ("COSTS OFF", "without COSTS OFF"),
        ("COSTS OFF, ANALYZE", "without COSTS OFF"),
        ("COSTS OFF, FORMAT JSON", "without COSTS OFF"),
        ("FORMAT YAML", "YAML or XML"),
        ("FORMAT XML", "YAML or XML"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["-At"]])
def test_plans_of_no_use_say_what_to_run(planned, options, way_out, flags):
    text = psql(planned, f"EXPLAIN ({options}) {JOIN}", *flags)
    assert is_plan(text)
    with pytest.raises(UsageError, match=way_out):
        read_plans(text)


def test_sql_that_holds_a_plan_is_sql(printed):
    for plan in printed:
        commented = "".join(f"-- {line}\n" for line in plan.split("\n"))
        for sql in (f"/*\n{plan}*/ SELECT 1", f"{commented}SELECT 1", f"SELECT $x$\n{plan}$x$"):
            assert not is_plan(sql)
    assert not is_plan("Select ARRAY\n[1]\nFrom a\nGroup by 1\nLimit\n1")
    assert not is_plan("SELECT doc\n  ->  Key FROM a")


FIGURES = "  (cost=0.00..1.00 rows=1 width=4)\n"


def nested(depth):
    return f"Limit{FIGURES}" + "".join(
        f"{' ' * (6 * level - 4)}->  {'Limit' if level < depth - 1 else 'Result'}{FIGURES}"
        for level in range(1, depth)
    )


def test_the_deepest_plan_is_read_in_both_formats():
    assert read_or_refused(nested(refusals.MOST_DEPTH))


@pytest.mark.parametrize(
    ("make", "unit"),
    [
        (lambda: nested(refusals.MOST_DEPTH + 1), "levels"),
        (lambda: '[{"Plan": ' + '{"Plans": [' * 100_000, "levels"),
        (lambda: f"Append{FIGURES}" + f"  ->  Result{FIGURES}" * refusals.MOST_NODES, "nodes"),
        (lambda: "\n" * (refusals.MOST_LINES + 1), "lines"),
        (lambda: "x" * (refusals.MOST_CHARACTERS + 1), "characters"),
    ],
)
def test_huge_plans_name_the_limit(make, unit):
    with pytest.raises(UsageError, match=rf"the limit is [\d,]+ {unit}"):
        read_plans(make())


@pytest.mark.parametrize("start", ["", "SELECT ", "Sort", f"Result{FIGURES}  Filter: "])
@pytest.mark.parametrize("piece", [" ", "\n", " \n", "'", '"', "(", "[\n", " A", "$a", "/*", "-"])
def test_long_repeats_take_linear_time(start, piece):
    began = time.process_time()
    read_or_refused(start + piece * 50_000 + " (cost=")
    assert time.process_time() - began < 3
