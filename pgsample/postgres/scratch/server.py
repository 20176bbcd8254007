"""A throwaway PostgreSQL server that only this user can reach and that leaves nothing behind."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType

from pgsample.errors import ServerError
from pgsample.postgres.scratch import server_account
from pgsample.postgres.scratch.binaries import BIN_SETTING, find_binaries

SUPERUSER = "postgres"

# The data is thrown away, so durability would only cost time.
DISPOSABLE_SETTINGS = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}

_PORT = 5432  # only names the socket
_START_SECONDS = 60
_STOP_SECONDS = 10

# A socket's whole path must fit in 103 bytes on macOS, and libpq splits a host at commas.
_FIT_FOR_SOCKET = re.compile(r"[\w/.+-]{1,64}", re.ASCII)

# Standard input ends when the process holding the pipe dies, however it dies.
_CLEANUP_SCRIPT = 'read _; "$1/pg_ctl" stop -m immediate -D "$2/data"; rm -rf "$2"'


@contextmanager
def scratch_server(major: int | None = None) -> Iterator[str]:
    """Run an empty server for the length of the block, and give its connection string.

    Inside the block, libpq's PG* variables are absent from `os.environ`: some of them, such as
    PGSERVICE, cannot be overridden by any connection string.
    """
    bindir = find_binaries(major)
    with _exit_on_termination(), hidden_libpq_variables(), ExitStack() as cleanup:
        folder = make_private_folder()
        # Callbacks run last first, so the cleanup process lasts until the folder is gone.
        cleanup_process = cleanup.enter_context(ExitStack())
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        cleanup_process.callback(stop_cleanup_process, start_cleanup_process(bindir, folder))

        initialize_cluster(bindir, folder)
        settings = DISPOSABLE_SETTINGS | {
            "listen_addresses": "",
            "port": str(_PORT),
            "wal_level": "minimal",
            "max_wal_senders": "0",
        }
        server = start_server(bindir, folder, settings)
        cleanup.callback(_stop, server)
        wait_until_ready(server, folder)
        yield f"host={folder} port={_PORT} user={SUPERUSER} dbname=postgres"


def make_private_folder() -> Path:
    """A new 0700 folder of the server's account, with a path that can hold its socket."""
    for parent in (tempfile.gettempdir(), "/tmp", "/var/tmp"):
        if _FIT_FOR_SOCKET.fullmatch(parent) and server_account.can_enter(Path(parent)):
            with suppress(OSError):
                folder = Path(tempfile.mkdtemp(prefix="pgsample-", dir=parent))
                server_account.hand_over(folder)
                return folder
    raise ServerError(
        "Found no temporary folder for a scratch server. "
        "Set TMPDIR to a writable folder that has a short, plain path and that any user may enter."
    )


def initialize_cluster(bindir: Path, folder: Path, initdb_args: Sequence[str] = ()) -> None:
    """Create a UTF8 cluster in `folder`/data. Later arguments override the defaults."""
    command = [str(bindir / "initdb"), "-D", str(folder / "data"), "-U", SUPERUSER]
    command += ["--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync", *initdb_args]
    initdb = _spawn(command, folder)
    try:
        failed = initdb.wait() != 0
    except BaseException:
        # The whole group, or its bootstrap backend would go on writing to the folder.
        _kill_group(initdb)
        raise
    if failed:
        raise _failure("initdb could not create a scratch cluster", folder)


def start_server(
    bindir: Path, folder: Path, settings: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """Launch the cluster in `folder`/data, with its socket in `folder`, and return at once."""
    command = [str(bindir / "postgres"), "-D", str(folder / "data"), "-k", str(folder)]
    for name, value in settings.items():
        command += ["-c", f"{name}={value}"]
    return _spawn(command, folder)


def wait_until_ready(server: subprocess.Popen[bytes], folder: Path) -> None:
    """Watch the status line of postmaster.pid, as pg_ctl does."""
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None:
        with suppress(FileNotFoundError):
            lines = (folder / "data" / "postmaster.pid").read_text().splitlines()
            is_current = len(lines) >= 8 and lines[0] == str(server.pid)
            if is_current and lines[7].strip() in ("ready", "standby"):
                return
        if time.monotonic() > deadline:
            raise _failure(f"The scratch server did not start in {_START_SECONDS} s", folder)
        time.sleep(0.01)
    raise _failure("The scratch server stopped while starting", folder)


def start_cleanup_process(bindir: Path, folder: Path) -> subprocess.Popen[bytes]:
    """A process that removes the server and its folder should this one be killed outright."""
    options = server_account.process_options()
    options["stdin"] = subprocess.PIPE
    return subprocess.Popen(
        ["/bin/sh", "-c", _CLEANUP_SCRIPT, "pgsample-cleanup", str(bindir), str(folder)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        **options,
    )


def stop_cleanup_process(cleanup_process: subprocess.Popen[bytes]) -> None:
    cleanup_process.kill()
    cleanup_process.communicate()


@contextmanager
def hidden_libpq_variables() -> Iterator[None]:
    """Keep settings meant for the user's own server away from connections made in the block."""
    names = [name for name in os.environ if re.match(r"PG(?!SAMPLE_)", name)]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


def log_file(folder: Path) -> Path:
    return folder / "server.log"


def _spawn(command: Sequence[str], folder: Path) -> subprocess.Popen[bytes]:
    try:
        # The folder is another account's when we are root, so follow no link found in it.
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
        with os.fdopen(os.open(log_file(folder), flags, 0o600), "ab") as log:
            # Out of the terminal's reach: on Ctrl-C the client must wind down before its server.
            return subprocess.Popen(
                command,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **server_account.process_options(),
            )
    except OSError as error:
        raise ServerError(
            f"Could not run {command[0]}: {error.strerror}. "
            f"Set {BIN_SETTING} to the bin folder of a working server."
        ) from error


def _stop(server: subprocess.Popen[bytes]) -> None:
    # Immediate shutdown: it ends every backend and frees shared memory, but writes no checkpoint.
    server.send_signal(signal.SIGQUIT)
    try:
        server.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        _kill_group(server)


def _kill_group(leader: subprocess.Popen[bytes]) -> None:
    # SIGTERM first, so that a backend can release its shared memory.
    for signum in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(leader.pid, signum)
        with suppress(subprocess.TimeoutExpired):
            leader.wait(_STOP_SECONDS)
            return


def _failure(what: str, folder: Path) -> ServerError:
    lines = log_file(folder).read_text(errors="replace").strip().splitlines()
    complaints = [line for line in lines if re.search(r"FATAL:|PANIC:|error:", line)]
    cause = complaints[0] if complaints else lines[-1] if lines else "it gave no reason"
    return ServerError(
        f"{what} ({cause.strip()}). Check that {folder.parent} has free space (TMPDIR names "
        f"another folder), or set {BIN_SETTING} to the bin folder of another server."
    )


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into SystemExit: by default they skip every `finally`."""
    # Only the main thread may set handlers; elsewhere the cleanup process does it. A handler of the
    # caller's own, or nohup's order to ignore the signal, is left alone.
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [
        signum
        for signum in (signal.SIGTERM, signal.SIGHUP)
        if in_main_thread and signal.getsignal(signum) is signal.SIG_DFL
    ]

    def leave(signum: int, _frame: FrameType | None) -> None:
        for repeat in taken:
            signal.signal(repeat, signal.SIG_IGN)
        raise SystemExit(128 + signum)

    for signum in taken:
        signal.signal(signum, leave)
    try:
        yield
    finally:
        for signum in taken:
            signal.signal(signum, signal.SIG_DFL)
