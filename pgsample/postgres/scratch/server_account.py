"""How PostgreSQL's own programs are started: never as root, and blind to the caller's settings."""

import os
import pwd
import subprocess
from pathlib import Path
from typing import Any

from pgsample.errors import ServerError

_INHERITED_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


def process_options() -> dict[str, Any]:
    """Keyword arguments with which `subprocess` starts a program as the server's account."""
    environment = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    options: dict[str, Any] = {
        "env": environment | {"LC_ALL": "C", "TZ": "UTC"},
        # The account may have no right to enter the caller's working folder.
        "cwd": "/",
        "stdin": subprocess.DEVNULL,
    }
    if os.geteuid() == 0:
        nobody = _nobody()
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return options


def hand_over(path: Path) -> None:
    """Make a file or folder that this process has just created belong to the server's account."""
    if os.geteuid() == 0:
        nobody = _nobody()
        os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)


def can_enter(folder: Path) -> bool:
    """Whether the server's account can reach `folder`. Trying it honours ACLs, unlike mode bits."""
    command = ["/bin/sh", "-c", 'cd "$1"', "sh", str(folder)]
    try:
        return subprocess.run(command, capture_output=True, **process_options()).returncode == 0
    except PermissionError as error:
        raise ServerError(
            "PostgreSQL refuses to run as root, and this process may not switch to the user "
            "nobody. Run pgsample as an ordinary user."
        ) from error


def _nobody() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("nobody")
    except KeyError:
        raise ServerError(
            "PostgreSQL refuses to run as root, and this machine has no user named nobody. "
            "Run pgsample as an ordinary user."
        ) from None
