"""Real clusters, and fresh databases in them."""

import itertools
import shutil
import subprocess
from contextlib import contextmanager
from functools import cached_property

import psycopg
import psycopg.sql
import testing.postgresql
from psycopg.conninfo import make_conninfo

from pgsample.postgres.scratch import server as scratch
from pgsample.postgres.scratch import server_account
from pgsample.postgres.scratch.binaries import server_version
from tests.fix_seed import build_seed_library

# Autovacuum would replace the statistics that a test is looking at.
DEFAULT_SETTINGS = scratch.DISPOSABLE_SETTINGS | {"autovacuum": "off"}


class Cluster(testing.postgresql.Postgresql):
    """A running server, removed by `stop()` or at the end of a `with` block.

    `settings` are server settings, kept in `.server_settings` and read again by `restart()`.
    `tcp` also listens on 127.0.0.1. `standby_of` streams from another Cluster. With `start=False`
    the data folder is ready but the server waits for `start()`, so files can be added first.

    testing.postgresql cannot change user, so the steps that run a program are the scratch server's.
    """

    DEFAULT_KILL_TIMEOUT = 60.0

    def __init__(
        self, bindir, *, settings=None, initdb_args=(), tcp=False, standby_of=None, start=True
    ):
        self.bindir = bindir
        self.major = server_version(bindir)[0]
        listening = {"listen_addresses": "127.0.0.1" if tcp else ""}
        # A standby refuses to start with lower limits than its primary's.
        inherited = standby_of.server_settings if standby_of else DEFAULT_SETTINGS
        self.server_settings = inherited | listening | (settings or {})
        self._initdb_args = initdb_args
        self._primary = standby_of
        self._database_numbers = itertools.count(1)
        self.folder = scratch.make_private_folder()
        self.data_folder = self.folder / "data"
        self._cleanup_process = scratch.start_cleanup_process(bindir, self.folder)
        super().__init__(
            base_dir=str(self.folder),
            initdb=str(bindir / "initdb"),
            postgres=str(bindir / "postgres"),
            auto_start=0,
        )
        try:
            self.prestart()
            self.initialize_database()
            if start:
                self.start()
        except BaseException:
            self.stop()
            raise

    @property
    def port(self):
        return self.settings["port"]

    def dsn(self, dbname="postgres", **overrides):
        """A connection string for the Unix socket. Pass host="127.0.0.1" for TCP."""
        defaults = {"host": str(self.folder), "port": self.port, "user": scratch.SUPERUSER}
        return make_conninfo(dbname=dbname, **defaults | overrides)

    @contextmanager
    def database(self, options=""):
        """A fresh database, dropped afterwards. `options` follow CREATE DATABASE name."""
        name = f"test_{next(self._database_numbers)}"
        self._administer(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        database = Database(self, name)
        try:
            yield database
        finally:
            database.conn.close()
            self._administer(f"DROP DATABASE {name} WITH (FORCE)")

    def write_file(self, name, text):
        """Put a private file of the server's, such as a key or pg_hba.conf, in the data folder."""
        path = self.data_folder / name
        path.write_text(text)
        path.chmod(0o600)
        server_account.hand_over(path)
        return path

    def restart(self):
        self.terminate()
        self.start()

    @cached_property
    def has_icu(self):
        """conda-forge builds 14, 15 and 16 without ICU."""
        with psycopg.connect(self.dsn()) as conn:
            query = "SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu')"
            return conn.execute(query).fetchone()[0]

    @cached_property
    def seed_library(self):
        return build_seed_library(self.bindir, self.folder)

    def initialize_database(self):
        if self._primary is None:
            scratch.initialize_cluster(self.bindir, self.folder, self._initdb_args)
            return
        command = [self.bindir / "pg_basebackup", "-d", self._primary.dsn(), "-D", self.data_folder]
        command += ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        subprocess.run(command, check=True, **server_account.process_options())

    def start(self):
        if self.child_process is None:
            settings = self.server_settings | {"port": self.port}
            self.child_process = scratch.start_server(self.bindir, self.folder, settings)
            scratch.wait_until_ready(self.child_process, self.folder)

    def read_bootlog(self):
        return scratch.log_file(self.folder).read_text(errors="replace")

    def cleanup(self):
        if self.child_process is None and self._cleanup_process.returncode is None:
            shutil.rmtree(self.folder, ignore_errors=True)
            scratch.stop_cleanup_process(self._cleanup_process)

    def _administer(self, statement):
        with psycopg.connect(self.dsn(), autocommit=True) as conn:
            conn.execute(statement)


class Database:
    """One database, with an autocommit superuser connection to it."""

    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name
        self.major = cluster.major
        self.has_icu = cluster.has_icu
        self.dsn = cluster.dsn(name)
        self.conn = psycopg.connect(self.dsn, autocommit=True, prepare_threshold=None)

    def execute(self, sql, params=None):
        return self.conn.execute(sql, params)

    def rows(self, sql, params=None):
        return self.execute(sql, params).fetchall()

    def value(self, sql, params=None):
        [(value,)] = self.rows(sql, params)
        return value

    def native_analyze(self, seed, table_sql):
        """ANALYZE with the server's global generator seeded. Mark the test `seeded`."""
        if self.value("SELECT to_regprocedure('public.seed_backend(bigint)')") is None:
            library = psycopg.sql.quote(str(self.cluster.seed_library))
            self.execute(
                "CREATE FUNCTION public.seed_backend(bigint) RETURNS void"
                f" AS {library} LANGUAGE C STRICT"
            )
        # The generator takes 64 unsigned bits, and bigint is signed.
        signed_seed = (int(seed) + 2**63) % 2**64 - 2**63
        self.execute("SELECT public.seed_backend(%s::bigint)", [signed_seed])
        self.execute(f"ANALYZE {table_sql}")
