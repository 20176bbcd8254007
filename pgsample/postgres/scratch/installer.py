"""Installs conda-forge's PostgreSQL. Run as a program: installer.py MAJOR PREFIX.

It has a process to itself because py-rattler now and then crashes at interpreter exit.
"""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

# Conda packages have their prefix written into them, so an install cannot be built elsewhere and
# renamed into place. This file, written last, tells a whole install from an interrupted one.
COMPLETE_MARKER = ".complete"


def is_installed(prefix: Path) -> bool:
    return os.access(prefix / COMPLETE_MARKER, os.F_OK)


def _install_once(major: int, prefix: Path) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(prefix):
            return
        # Files are hard-linked from here, so a shared conda cache would lend them its own modes.
        downloads = prefix.with_suffix(".downloads")
        for leftover in (prefix, downloads):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            asyncio.run(_solve_and_install(major, prefix, downloads))
        finally:
            shutil.rmtree(downloads, ignore_errors=True)
        (prefix / COMPLETE_MARKER).touch()


async def _solve_and_install(major: int, prefix: Path, downloads: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {major}.*"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


def _main(major: str, prefix: str) -> int:
    # What root installs, the user nobody must be able to run.
    os.umask(0o022)
    try:
        _install_once(int(major), Path(prefix))
    except Exception as error:  # py-rattler's errors share no base class
        print(" ".join(str(error).split()) or type(error).__name__, file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(_main(*sys.argv[1:]))
