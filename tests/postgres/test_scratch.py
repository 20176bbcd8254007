import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from pgsample.errors import ServerError
from pgsample.postgres.scratch import server as scratch
from pgsample.postgres.scratch.server import scratch_server

# Prints the connection string, then keeps a backend busy.
HOLDER = """
import signal, psycopg
from pgsample.postgres.scratch.server import scratch_server
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
with scratch_server() as dsn, psycopg.connect(dsn) as conn:
    print(dsn, flush=True)
    conn.execute("SELECT pg_sleep(60)")
"""


@pytest.fixture(autouse=True)
def _binaries_under_test(bindir, monkeypatch):
    monkeypatch.setenv("PGSAMPLE_PG_BIN", str(bindir))


def folder_of(dsn):
    return Path(conninfo_to_dict(dsn)["host"])


def traces_of(folder):
    """The folder, and the processes that name it."""
    commands = subprocess.check_output(["ps", "-A", "-ww", "-o", "args="], text=True).splitlines()
    return [line for line in commands if str(folder) in line] + [folder] * folder.exists()


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def test_server_is_private_utf8_and_not_root():
    with scratch_server() as dsn, psycopg.connect(dsn) as conn:
        settings = dict(conn.execute("SELECT name, setting FROM pg_settings"))
        folder = folder_of(dsn)
        assert settings["listen_addresses"] == ""
        assert settings["unix_socket_directories"] == str(folder)
        assert settings["server_encoding"] == "UTF8"
        assert settings["fsync"] == "off"
        assert folder.stat().st_mode & 0o777 == 0o700
        assert (folder / "data" / "postmaster.pid").stat().st_uid != 0
        assert len(traces_of(folder)) >= 2
    assert traces_of(folder) == []
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_error_passes_through_and_leaves_nothing():
    with (
        pytest.raises(psycopg.errors.DivisionByZero),
        scratch_server() as dsn,
        psycopg.connect(dsn) as conn,
    ):
        conn.execute("SELECT 1 / 0")
    assert traces_of(folder_of(dsn)) == []


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_signal_leaves_nothing(name):
    with subprocess.Popen([sys.executable, "-c", HOLDER], stdout=subprocess.PIPE) as holder:
        dsn = holder.stdout.readline().decode()
        folder = folder_of(dsn)
        with psycopg.connect(dsn, autocommit=True) as conn:
            sleepers = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
            wait_for(lambda: conn.execute(sleepers).fetchall())
        holder.send_signal(getattr(signal, name))
        assert holder.wait(30) != 0
    if name == "SIGKILL":
        wait_for(lambda: not traces_of(folder))
    assert traces_of(folder) == []


def test_signal_during_initdb_leaves_nothing():
    with tempfile.TemporaryDirectory(dir="/tmp") as parent:
        Path(parent).chmod(0o755)
        environment = os.environ | {"TMPDIR": parent}
        with subprocess.Popen([sys.executable, "-c", HOLDER], env=environment) as holder:
            [control_file] = wait_for(lambda: list(Path(parent).glob("*/data/global/pg_control")))
            holder.terminate()
            assert holder.wait(30) == 128 + signal.SIGTERM
        assert traces_of(control_file.parents[2]) == []


def test_libpq_variables_are_ignored_then_restored(monkeypatch, tmp_path):
    variables = {
        "PGHOST": str(tmp_path),
        "PGPORT": "not a port",
        "PGSERVICE": "undefined",
        "PGOPTIONS": "-c default_transaction_read_only=on",
        "PGDATA": str(tmp_path),
        "PGUSER": "stranger",
        "PGDATABASE": "missing",
        "PGSSLMODE": "verify-full",
        "PGTZ": "Nowhere/Never",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with scratch_server() as dsn, psycopg.connect(dsn) as conn:
        conn.execute("CREATE TABLE t ()")
    assert {name: os.environ[name] for name in variables} == variables


@pytest.mark.parametrize("name", ["x" * 120, "a, b", "closed"], ids=["long", "comma", "closed"])
def test_awkward_temporary_folder_is_no_obstacle_and_keeps_its_mode(name, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as parent:
        Path(parent).chmod(0o755)
        awkward = Path(parent) / name
        awkward.mkdir(mode=0o700 if name == "closed" else 0o755)
        mode = awkward.stat().st_mode
        monkeypatch.setattr(tempfile, "tempdir", str(awkward))
        with scratch_server() as dsn:
            psycopg.connect(dsn).close()
        assert awkward.stat().st_mode == mode


def test_failed_start_quotes_the_server_and_leaves_nothing(monkeypatch):
    monkeypatch.setitem(scratch.DISPOSABLE_SETTINGS, "fsync", "perhaps")
    with tempfile.TemporaryDirectory(dir="/tmp") as parent:
        Path(parent).chmod(0o755)
        monkeypatch.setattr(tempfile, "tempdir", parent)
        with pytest.raises(ServerError, match=r'"fsync" requires a Boolean'), scratch_server():
            pass
        assert traces_of(Path(parent)) == [Path(parent)]
        assert list(Path(parent).iterdir()) == []
