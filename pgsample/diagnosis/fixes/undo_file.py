"""Saving the undo of a fix, before anything changes."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from pgsample.diagnosis.fixes.proposal import Proposal
from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.postgres.connection.server import Server
from pgsample.postgres.maintenance.changes import as_script, run_settings, undo_statements

_UNDO_HEADER = (
    "-- Undoes a pgsample fix: restores the column options and targets, and analyzes again.\n"
    "-- Run it with: psql -v ON_ERROR_STOP=1 -f FILE\n"
)
_NOTHING_TO_UNDO = "-- There is nothing to undo.\n"
_LOCK_TIMEOUT = re.compile(rb"^SET (LOCAL )?lock_timeout = .*\n", re.MULTILINE)


@dataclass
class Undo:
    """The undo of a proposal as it last stood, and the file that holds it."""

    server: Server
    found: Proposal
    wanted_file: str | os.PathLike[str] | None
    apply: bool  # then it is saved even if no file is named
    atomic: bool
    statements: tuple[str, ...] = ()
    file: str | None = None

    def save(self, if_rolled_back: ExitStack | None = None) -> None:
        self.forget()
        server, wanted = self.server, self.wanted_file
        self.statements = tuple(undo_statements(server, self.found.changes(), atomic=self.atomic))
        if wanted is None and not (self.statements and self.apply):
            return
        path = default_undo_file() if wanted is None else Path(wanted)
        script = undo_script(self.statements, server.limits.lock_timeout, atomic=self.atomic)
        restore = restorer(path, script)
        if save_undo(path, script):
            self.file = str(path)
        if if_rolled_back is not None:
            # The undo of a fix that never happened would stand in the next one's way.
            if_rolled_back.callback(restore)

    def forget(self) -> None:
        self.statements, self.file = (), None


def undo_script(statements: Sequence[str], lock_timeout: float, *, atomic: bool) -> str:
    return as_script(statements, run_settings(lock_timeout), atomic=atomic)


def default_undo_file() -> Path:
    return Path(f"pgsample-undo-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3] + "Z.sql")


def save_undo(path: Path, script: str) -> bool:
    """Write the undo and sync it. An earlier undo may be the only way back, so it stays.

    False if there is nothing to undo and the file holds something else.
    """
    content = (_UNDO_HEADER + (script or _NOTHING_TO_UNDO)).encode()
    replaceable = b"", _LOCK_TIMEOUT.sub(b"", content), (_UNDO_HEADER + _NOTHING_TO_UNDO).encode()
    try:
        if path.is_file():
            with path.open("rb") as earlier:
                held = _LOCK_TIMEOUT.sub(b"", earlier.read(2 * len(content)))
            if held not in replaceable:
                if not script:
                    return False
                raise UsageError(
                    f"{path} already exists, and may be the only way back from an earlier fix; "
                    f"choose another {option('undo_file')} or remove it."
                )
        with path.open("wb", buffering=0) as file:
            try:
                while content:
                    content = content[file.write(content) :]
                if path.is_file():
                    os.fsync(file.fileno())
            except BaseException:
                if path.is_file():
                    path.unlink()
                raise
    except OSError as error:
        raise UsageError(
            f"Cannot save the undo to {path} ({error.strerror}), so nothing was changed; "
            f"choose another {option('undo_file')}."
        ) from None
    return True


def restorer(path: Path, script: str) -> Callable[[], object]:
    """What puts the file back as it is now, should the fix that `script` undoes never happen."""
    if not os.path.lexists(path):
        return partial(path.unlink, missing_ok=True)
    with suppress(OSError):  # `save_undo` reports it
        # A longer file is never overwritten.
        if path.is_file() and path.stat().st_size <= 2 * len((_UNDO_HEADER + script).encode()):
            return partial(path.write_bytes, path.read_bytes())
    return lambda: None
