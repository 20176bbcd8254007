import os
import socket
import tempfile
from pathlib import Path

import pytest

from pgsample.errors import ServerError
from pgsample.postgres.scratch import binaries, installer
from pgsample.postgres.scratch.binaries import find_binaries, server_version


@pytest.fixture
def bare_machine(bindir, monkeypatch):
    """An empty folder that any user may enter, on a machine with no server and no network."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name, socket.socket() as refuser:
        folder = Path(name).resolve()
        folder.chmod(0o755)
        refuser.bind(("127.0.0.1", 0))
        for variable in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{refuser.getsockname()[1]}")
        for variable in ("NO_PROXY", "no_proxy", "PGSAMPLE_PG_BIN"):
            monkeypatch.delenv(variable, raising=False)
        monkeypatch.setenv("PATH", str(folder / "path"))
        monkeypatch.setenv("PGSAMPLE_CACHE", str(folder / "cache"))
        monkeypatch.setattr(binaries, "PACKAGE_FOLDERS", (f"{str(folder)[1:]}/packages/*/bin",))
        previous_umask = os.umask(0o022)
        yield folder
        os.umask(previous_umask)


def link_programs(bindir, folder, programs=("postgres", "initdb", "pg_ctl")):
    folder.mkdir(parents=True)
    for program in programs:
        (folder / program).symlink_to(bindir / program)
    return folder


def test_version_is_the_running_servers(cluster, db):
    assert server_version(cluster.bindir) == divmod(db.conn.info.server_version, 10_000)


def test_link_on_path_leads_to_the_real_folder(bare_machine, bindir):
    link_programs(bindir, bare_machine / "path", ["postgres"])
    assert find_binaries() == bindir.resolve()


def test_client_only_install_does_not_count(bare_machine, bindir):
    link_programs(bindir, bare_machine / "path", ["psql"])
    link_programs(bindir, bare_machine / "packages/a/bin", ["psql", "pg_ctl", "initdb"])
    server = link_programs(bindir, bare_machine / "packages/b/bin")
    assert find_binaries() == server


def test_setting_wins(bare_machine, bindir, monkeypatch):
    link_programs(bindir, bare_machine / "path")
    chosen = link_programs(bindir, bare_machine / "chosen")
    monkeypatch.setenv("PGSAMPLE_PG_BIN", str(chosen))
    assert find_binaries() == chosen


def test_wrong_setting_is_an_error_not_a_fallback(bare_machine, bindir, monkeypatch):
    link_programs(bindir, bare_machine / "path")
    monkeypatch.setenv("PGSAMPLE_PG_BIN", str(bare_machine))
    with pytest.raises(ServerError, match=r"holds no PostgreSQL server.*unset PGSAMPLE_PG_BIN"):
        find_binaries()


def test_too_old_a_version_is_refused():
    with pytest.raises(ServerError, match="14 or later, not 13"):
        find_binaries(13)


def test_cached_install_counts_only_once_complete(bare_machine, bindir, capsys):
    cached = link_programs(bindir, bare_machine / "cache/postgresql-0/bin")
    with pytest.raises(ServerError, match=r"Could not install.*(apt|brew|dnf) install postgresql"):
        find_binaries()
    assert "Found no PostgreSQL server" in capsys.readouterr().err

    (cached.parent / installer.COMPLETE_MARKER).touch()
    assert find_binaries() == cached


def test_another_version_does_not_stand_in_for_the_one_asked(bare_machine, bindir):
    server = link_programs(bindir, bare_machine / "packages/a/bin")
    major, _ = server_version(bindir)
    assert find_binaries(major) == server
    with pytest.raises(ServerError, match=f"Could not install PostgreSQL {major + 1}"):
        find_binaries(major + 1)


def test_only_root_refuses_a_cache_that_others_can_write(bare_machine, bindir):
    cached = link_programs(bindir, bare_machine / "cache/postgresql-0/bin")
    (cached.parent / installer.COMPLETE_MARKER).touch()
    (bare_machine / "cache").chmod(0o777)
    if os.geteuid() == 0:
        with pytest.raises(ServerError, match="Users other than root can write"):
            find_binaries()
    else:
        assert find_binaries() == cached
