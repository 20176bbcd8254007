"""`sample --table` on more rows than should be held at once."""

import json
import resource
import time

import pytest

import pgsample
from pgsample.commands.sample import sample_in_parts
from pgsample.output.sample_parts import render_part
from pgsample.postgres.connection.failures import RecoveryConflictError
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.heap import values
from scripts.measuring import run_command
from tests.command import assert_refused, run


@pytest.fixture(scope="module")
def tables(module_db):
    module_db.execute("""
        CREATE TABLE notes AS
        SELECT n, CASE WHEN n % 3 > 0 THEN E'="a",\\n\\u2028' || n END AS note
        FROM generate_series(1, 300) n;
        CREATE TABLE long AS SELECT n, repeat(md5(n::text), 320) AS body
        FROM generate_series(1, 30000) n
    """)
    return module_db


def in_parts(db, receive, **limits):
    return sample_in_parts(
        db.dsn, "notes", 100, receive, None, "uniform", True, 1, Limits(**limits)
    )


@pytest.mark.parametrize("at_once", [0, 10**9])
def test_the_parts_add_up_to_the_sample(tables, monkeypatch, at_once):
    whole = pgsample.sample_table(tables.dsn, "notes", 100, seed=1)
    monkeypatch.setattr(values, "_PART_BYTES", 2000)
    monkeypatch.setattr(values, "_MOST_BYTES_AT_ONCE", at_once)
    parts = []
    parts.append(in_parts(tables, parts.append))
    assert len(parts) > 5

    def text(format):
        return "".join(render_part(part, format) for part in parts)

    assert text("copy") == pgsample.render(whole, "copy")
    assert text("csv") == pgsample.render(whole, "csv")
    assert json.loads(text("json")) == json.loads(pgsample.render(whole, "json"))
    assert text("text").count("of 100 rows") == len(parts)
    assert text("markdown").count("Seed 1") == 1


@pytest.mark.parametrize("at_once", [0, 10**9])
def test_a_slow_reader_holds_no_snapshot(tables, monkeypatch, at_once):
    monkeypatch.setattr(values, "_PART_BYTES", 2000)
    monkeypatch.setattr(values, "_MOST_BYTES_AT_ONCE", at_once)
    whole, rows = pgsample.sample_table(tables.dsn, "notes", 100, seed=1), []

    def receive(part):
        assert not tables.value("""
            SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND state = 'idle in transaction'
        """)
        if part.is_first:
            tables.execute("VACUUM FULL notes")
            time.sleep(1.1 * (not at_once))
        rows.extend(part.sample.rows)

    last = in_parts(tables, receive, time_limit=60 if at_once else 1)
    assert rows
    assert (*rows, *last.sample.rows) == whole.rows


def test_a_cancelled_read_starts_again_and_gives_each_row_once(tables, monkeypatch):
    whole = pgsample.sample_table(tables.dsn, "notes", 100, seed=1)
    monkeypatch.setattr(values, "_PART_BYTES", 2000)
    monkeypatch.setattr(values, "_MOST_BYTES_AT_ONCE", 0)
    read, calls = values.read_text_rows, []

    def cancelled_once(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise RecoveryConflictError("cancelled")
        return read(*arguments)

    monkeypatch.setattr(values, "read_text_rows", cancelled_once)
    parts = []
    parts.append(in_parts(tables, parts.append))
    assert len(calls) == len(parts) + 3
    assert tuple(row for part in parts for row in part.sample.rows) == whole.rows


def test_no_room_for_the_temporary_file_is_explained(tables):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20,) * 2)

    result = run("sample", "--table", "long", "-d", tables.dsn, "-n", 30_000, preexec_fn=limit)
    assert_refused(result, 3, "set TMPDIR")


def test_memory_does_not_grow_with_the_sample(tables):
    arguments = ["sample", "--table", "long", "-d", tables.dsn, "-n", 30_000, "--format", "copy"]
    _, megabytes = run_command(arguments)
    assert megabytes < 250  # the rows take 307


def test_running_out_of_memory_is_not_blamed_on_the_server(tables):
    tables.execute("CREATE TABLE huge AS SELECT repeat('x', 300000000) AS body")

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20,) * 2)

    result = run("sample", "--table", "huge", "-d", tables.dsn, "-n", 1, preexec_fn=limit)
    assert_refused(result, 3, "ran out of memory on this machine")
