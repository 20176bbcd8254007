"""Builds seed_backend.c for one server."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from pgsample.postgres.scratch import server_account

SOURCE = Path(__file__).with_name("seed_backend.c")


def server_headers(bindir):
    """The server's include folder, or None: distributions package the headers separately."""
    if not (bindir / "pg_config").exists():
        return None
    answer = subprocess.check_output([bindir / "pg_config", "--includedir-server"], text=True)
    headers = Path(answer.strip())
    return headers if (headers / "postgres.h").exists() else None


def build_seed_library(bindir, folder):
    """Compile into `folder`, which the server must be able to read."""
    headers = server_headers(bindir)
    library = folder / "seed_backend.so"
    command = [*shlex.split(os.environ.get("CC", "cc")), "-shared", "-fPIC", "-o", library, SOURCE]
    command += ["-I", headers, "-I", bindir.parent / "include"]
    if sys.platform == "darwin":
        command += ["-undefined", "dynamic_lookup"]
    else:
        # conda-forge builds against a glibc that still had this header.
        (folder / "xlocale.h").write_text("#include <locale.h>\n")
        command += ["-I", folder]
    compiler = subprocess.run(command, capture_output=True, text=True)
    if compiler.returncode != 0:
        raise RuntimeError(f"Could not compile {SOURCE.name}:\n{compiler.stderr}")
    server_account.hand_over(library)
    return library
