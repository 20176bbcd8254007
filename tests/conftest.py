"""Command-line options, and the fixtures that give a test a real server."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from pgsample.errors import ServerError
from pgsample.postgres.scratch.binaries import find_binaries, install_binaries, server_version
from pgsample.postgres.scratch.server import hidden_libpq_variables
from tests.fix_seed import server_headers
from tests.fix_server import Cluster

BINDIR = pytest.StashKey[Path | ServerError]()
# Markers of the tests that need more than Python, each with a flag of the same name.
OPT_IN = {
    "seeded": "seed the server's generator, which takes a C compiler",
    "production": "are slow, or need PgBouncer, pgbench, openssl, ActiveRecord or PostgreSQL 13",
    "browser": "open the HTML page in Chromium",
}


def pytest_addoption(parser):
    parser.addoption(
        "--pg",
        type=int,
        metavar="MAJOR",
        help="the PostgreSQL version to test against, installed if need be (default: newest found)",
    )
    for marker, needs in OPT_IN.items():
        parser.addoption(
            f"--{marker}", action="store_true", help=f"also run the tests that {needs}"
        )


def pytest_configure(config):
    for marker, needs in OPT_IN.items():
        config.addinivalue_line("markers", f"{marker}: tests that {needs}; run with --{marker}")
    # The developer's own PGHOST or PGSERVICE must never lead a test to a real database.
    environment = ExitStack()
    environment.enter_context(hidden_libpq_variables())
    config.add_cleanup(environment.close)
    # Tables are fitted to COLUMNS, which readline exports without telling os.environ.
    os.environ.pop("COLUMNS", None)
    os.unsetenv("COLUMNS")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    config = session.config
    try:
        bindir = find_binaries(config.getoption("pg"))
        if config.getoption("seeded") and server_headers(bindir) is None:
            bindir = install_binaries(server_version(bindir)[0])
        config.stash[BINDIR] = bindir
    except ServerError as error:
        # Only the tests that need a server fail.
        config.stash[BINDIR] = error


def pytest_report_header(config):
    bindir = config.stash[BINDIR]
    if isinstance(bindir, ServerError):
        return f"PostgreSQL: none. {bindir}"
    major, minor = server_version(bindir)
    return f"PostgreSQL: {major}.{minor} in {bindir}"


def pytest_collection_modifyitems(config, items):
    left_out = {marker for marker in OPT_IN if not config.getoption(marker)}
    unwanted = [item for item in items if any(map(item.get_closest_marker, left_out))]
    config.hook.pytest_deselected(items=unwanted)
    items[:] = [item for item in items if item not in unwanted]


@pytest.fixture(scope="session")
def bindir(pytestconfig):
    """The server programs under test. `with Cluster(bindir, ...)` starts a further cluster."""
    found = pytestconfig.stash[BINDIR]
    if isinstance(found, ServerError):
        pytest.fail(str(found), pytrace=False)
    return found


@pytest.fixture(scope="session")
def cluster(bindir):
    with Cluster(bindir) as running:
        yield running


@pytest.fixture
def db(cluster):
    with cluster.database() as database:
        yield database


@pytest.fixture(scope="module")
def module_db(cluster):
    with cluster.database() as database:
        yield database
