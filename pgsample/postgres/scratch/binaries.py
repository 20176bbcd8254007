"""Finds PostgreSQL's server programs on this machine, or installs them into a cache."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from pgsample.errors import ServerError
from pgsample.postgres import OLDEST_MAJOR
from pgsample.postgres.scratch import installer, server_account

DEFAULT_MAJOR = 18

BIN_SETTING = "PGSAMPLE_PG_BIN"
CACHE_SETTING = "PGSAMPLE_CACHE"

# Packagers keep the server off PATH. Patterns are relative to the root folder.
PACKAGE_FOLDERS = (
    "usr/lib/postgresql/*/bin",  # Debian and Ubuntu
    "usr/pgsql-*/bin",  # Red Hat
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "usr/local/pgsql/bin",  # built from source
)

_SERVER_PROGRAMS = ("postgres", "initdb", "pg_ctl")


def find_binaries(major: int | None = None) -> Path:
    """The bin folder of a PostgreSQL server, installed first if the machine has none.

    The folder named by PGSAMPLE_PG_BIN wins, unless `major` asks for another version. Otherwise
    take the newest server, of version `major` if given, on PATH, in the usual folders or cached.
    """
    if major is not None and major < OLDEST_MAJOR:
        raise ServerError(f"pgsample needs PostgreSQL {OLDEST_MAJOR} or later, not {major}.")

    if setting := os.environ.get(BIN_SETTING):
        chosen = Path(setting).expanduser().absolute()
        chosen_major = _require_server(chosen, f"Correct or unset {BIN_SETTING}.")
        if major in (None, chosen_major):
            return chosen

    usable = {
        folder: version
        for folder in dict.fromkeys(_candidate_folders())
        if (version := server_version(folder))
        and version[0] >= OLDEST_MAJOR
        and major in (None, version[0])
    }
    if usable:
        return max(usable, key=usable.__getitem__)

    wanted = major or f"{OLDEST_MAJOR} or later"
    print(f"Found no PostgreSQL server of version {wanted}.", file=sys.stderr)
    return install_binaries(major or DEFAULT_MAJOR)


def install_binaries(major: int) -> Path:
    """The bin folder of conda-forge's build of `major`, downloaded unless already cached."""
    prefix = cache_folder() / f"postgresql-{major}"
    if not _is_trusted(prefix.parent):
        raise ServerError(
            f"Users other than root can write to {prefix.parent}, so root will not run programs "
            f"from it. Set {CACHE_SETTING} to a world-readable folder that belongs to root."
        )
    if not installer.is_installed(prefix):
        print(f"Installing PostgreSQL {major} from conda-forge into {prefix} ...", file=sys.stderr)
        command = [sys.executable, "-P", installer.__file__, str(major), str(prefix)]
        child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        # The marker decides, not the exit status: the child may crash after a good install.
        if not installer.is_installed(prefix):
            complaints = child.stderr.strip().splitlines() or [f"exit status {child.returncode}"]
            raise ServerError(
                f"Could not install PostgreSQL {major} from conda-forge ({complaints[-1]}). "
                f"Install it with `{_install_command(major)}`, "
                f"or set {BIN_SETTING} to the bin folder of a server."
            )
    way_out = f"Delete {prefix} to install it afresh, or set {CACHE_SETTING} to another folder."
    _require_server(prefix / "bin", way_out)
    return prefix / "bin"


def cache_folder() -> Path:
    """Where servers are installed. Root's lies outside its home, which nobody else may enter."""
    if setting := os.environ.get(CACHE_SETTING):
        return Path(setting).expanduser().absolute()
    if os.geteuid() == 0:
        return Path("/var/cache/pgsample")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pgsample"


def server_version(folder: Path) -> tuple[int, int] | None:
    """(major, minor) of the server in `folder`; None if the server's account can run none there."""
    if not all(os.access(folder / program, os.X_OK) for program in _SERVER_PROGRAMS):
        return None
    if not server_account.can_enter(folder):
        return None
    try:
        banner = subprocess.run(
            [folder / "postgres", "--version"],
            capture_output=True,
            text=True,
            timeout=30,
            **server_account.process_options(),
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    # Betas have no minor number.
    match = re.search(r"\(PostgreSQL\) (\d+)(?:\.(\d+))?", banner)
    return (int(match[1]), int(match[2] or 0)) if match else None


def _require_server(folder: Path, way_out: str) -> int:
    version = server_version(folder)
    if version is None:
        account = "the user nobody (who stands in for root)" if os.geteuid() == 0 else "you"
        raise ServerError(
            f"{folder} holds no PostgreSQL server ({', '.join(_SERVER_PROGRAMS)}) "
            f"that {account} can run. {way_out}"
        )
    if version[0] < OLDEST_MAJOR:
        raise ServerError(
            f"{folder} holds PostgreSQL {version[0]}, "
            f"but pgsample needs {OLDEST_MAJOR} or later. {way_out}"
        )
    return version[0]


def _candidate_folders() -> Iterator[Path]:
    for entry in os.get_exec_path():
        program = Path(entry) / "postgres"
        if entry and os.access(program, os.X_OK):
            # Often a link, with only some of the other programs linked beside it.
            yield program.resolve().parent
    for pattern in PACKAGE_FOLDERS:
        yield from sorted(Path("/").glob(pattern))
    if _is_trusted(cache := cache_folder()):
        for prefix in sorted(cache.glob("postgresql-*")):
            if installer.is_installed(prefix):
                yield prefix / "bin"


def _is_trusted(cache: Path) -> bool:
    if os.geteuid() != 0 or not cache.exists():
        return True
    status = cache.stat()
    return status.st_uid == 0 and not status.st_mode & 0o022


def _install_command(major: int) -> str:
    if sys.platform == "darwin":
        return f"brew install postgresql@{major}"
    if Path("/etc/redhat-release").exists():
        return "sudo dnf install postgresql-server"
    return "sudo apt install postgresql"
