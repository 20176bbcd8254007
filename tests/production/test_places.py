"""Where it runs: roles, poolers, standbys, TLS, encodings and slow links."""

import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import pgsample
from pgsample.postgres.scratch.binaries import cache_folder, install_binaries
from tests.command import assert_refused, run
from tests.fix_server import Cluster
from tests.native import native_rows
from tests.production.fix_network import SlowLink, pgbouncer
from tests.production.helpers import COUNTS, TABLE, counts, exercise, midway, wait_for


def test_a_role_with_only_select_and_one_connection(loaded):
    loaded.execute("""
        DROP ROLE IF EXISTS reader;
        CREATE ROLE reader LOGIN;
        GRANT SELECT ON t TO reader;
        ALTER ROLE reader SET enable_tidscan = off;
        ALTER ROLE reader SET extra_float_digits = -5
    """)
    if loaded.major < 19:  # from then on it cannot be off
        loaded.execute("ALTER ROLE reader SET standard_conforming_strings = off")
    exercise(loaded.cluster.dsn(loaded.name, user="reader"))
    loaded.execute("ALTER ROLE reader CONNECTION LIMIT 1")
    wait_for(lambda: not loaded.rows("SELECT FROM pg_stat_activity WHERE usename = 'reader'"))
    report = pgsample.report(loaded.cluster.dsn(loaded.name, user="reader"), "t", runs=3, jobs=4)
    assert counts(report) == COUNTS


def test_functions_on_the_search_path_cannot_stand_in_for_ours(loaded):
    loaded.execute(f"""
        CREATE FUNCTION public.hashtextextended(text, int) RETURNS int8 LANGUAGE sql AS 'SELECT 1';
        ALTER DATABASE {loaded.name} SET search_path = public, pg_catalog
    """)
    exercise(loaded.dsn)


@pytest.mark.production
@pytest.mark.parametrize("pool_size", [1, 2])
def test_pgbouncer_in_transaction_mode_is_left_as_it_was(loaded, pool_size):
    def server_states(dsn):
        """Open transactions hold a server connection each, so this sees all of the pool."""
        clients = [psycopg.connect(dsn, prepare_threshold=None) for _ in range(pool_size)]
        state = """
            SELECT name, setting FROM pg_settings WHERE name <> 'application_name'
            UNION ALL SELECT name, statement FROM pg_prepared_statements
            UNION ALL SELECT 'pid', pg_backend_pid()::text
        """
        states = sorted(client.execute(state).fetchall() for client in clients)
        for client in clients:
            client.rollback()
            client.close()
        return states

    with pgbouncer(loaded, pool_size) as dsn:
        before = server_states(dsn)
        exercise(dsn)
        assert server_states(dsn) == before


@pytest.mark.production
def test_a_hot_standby_and_its_recovery_conflicts(bindir, loaded):
    replicating = {"wal_level": "replica", "max_wal_senders": "4"}
    loaded.execute("TRUNCATE t; INSERT INTO t (key) VALUES (-1)")
    with Cluster(bindir, settings=replicating) as primary, primary.database() as db:
        db.execute(TABLE + "; CREATE TABLE churn (n int); CREATE UNLOGGED TABLE scratch (n int)")
        impatient = {"max_standby_streaming_delay": "0"}
        with Cluster(bindir, standby_of=primary, settings=impatient) as standby:
            dsn = standby.dsn(db.name)

            def on_standby(sql):
                with psycopg.connect(standby.dsn()) as connection:
                    return connection.execute(sql).fetchone()[0]

            def vacuum_away_what_the_snapshot_needs():
                db.execute("INSERT INTO churn VALUES (1)")
                db.execute("DELETE FROM churn")
                db.execute("VACUUM churn")
                db.execute("INSERT INTO churn VALUES (2)")
                written = db.value("SELECT pg_switch_wal()::text")
                wait_for(lambda: on_standby(f"SELECT pg_last_wal_replay_lsn() >= '{written}'"))

            exercise(dsn)
            assert pgsample.analyze(dsn, "t", seed=1) == pgsample.analyze(db.dsn, "t", seed=1)
            for jobs in (1, 2):
                logged = standby.read_bootlog().count("conflict with recovery")
                conflict = midway(vacuum_away_what_the_snapshot_needs)
                report = pgsample.report(dsn, "t", runs=3, jobs=jobs, progress=conflict)
                assert counts(report) == COUNTS
                assert standby.read_bootlog().count("conflict with recovery") > logged

                logged = standby.read_bootlog().count("conflict with recovery")
                conflict = midway(vacuum_away_what_the_snapshot_needs)
                options = {"columns": "key", "truth": "sketch", "jobs": jobs, "progress": conflict}
                union = pgsample.distinct([loaded.dsn, dsn], "t", **options)
                assert counts(union) == {"key": COUNTS["key"] + 1}
                assert standby.read_bootlog().count("conflict with recovery") > logged
            with pytest.raises(pgsample.UnsupportedError, match="unlogged"):
                pgsample.report(dsn, "scratch")
            with pytest.raises(pgsample.UsageError, match="standby"):
                pgsample.compare(dsn, "t", run_analyze=1)


@pytest.mark.production
def test_passwords_tls_and_libpq_files(bindir, tmp_path, monkeypatch):
    key, certificate = tmp_path / "server.key", tmp_path / "server.crt"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with Cluster(bindir, tcp=True, settings={"ssl": "on"}, start=False) as cluster:
        for file in (key, certificate):
            cluster.write_file(file.name, file.read_text())
        rules = "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
        cluster.write_file("pg_hba.conf", rules)
        cluster.start()
        with cluster.database() as db:
            db.execute(
                TABLE + "; CREATE ROLE dba LOGIN PASSWORD 'p@ss:w/d'; GRANT SELECT ON t TO dba"
            )
            address = f"127.0.0.1:{cluster.port}/{db.name}"
            verified = f"sslmode=verify-full&sslrootcert={certificate}"
            exercise(f"postgresql://dba:p%40ss%3Aw%2Fd@{address}?{verified}")
            refused = run("distinct", "t", "-d", f"postgresql://dba:hunter2@{address}")
            assert_refused(refused, 3, "password authentication failed")
            assert "hunter2" not in refused.stderr

            services, passwords = tmp_path / "services", tmp_path / "passwords"
            services.write_text(
                f"[shop]\nhost=127.0.0.1\nport={cluster.port}\ndbname={db.name}\nuser=dba\n"
            )
            passwords.write_text("*:*:*:dba:p@ss\\:w/d\n")
            passwords.chmod(0o600)
            monkeypatch.setenv("PGSERVICEFILE", str(services))
            monkeypatch.setenv("PGPASSFILE", str(passwords))
            assert counts(pgsample.report("service=shop", "t", runs=3)) == COUNTS
            monkeypatch.setenv("PGSERVICE", "shop")
            assert counts(pgsample.report(None, "t", runs=3)) == COUNTS
            monkeypatch.delenv("PGSERVICE")


@pytest.mark.production
def test_a_server_that_is_too_old():
    with pytest.raises(pgsample.ServerError, match="holds PostgreSQL 13"):
        install_binaries(13)
    with Cluster(cache_folder() / "postgresql-13" / "bin") as cluster:
        assert_refused(run("report", "t", "-d", cluster.dsn()), 3, "PostgreSQL 13", "14 or later")


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_other_encodings(cluster, encoding):
    with cluster.database(f"ENCODING '{encoding}'") as db:
        db.execute("SET client_encoding = UTF8")
        # 700 characters are too wide to compare at two bytes each, and not at one.
        db.execute("""
            CREATE TABLE "café" AS SELECT 'é' || n % 50 AS "größe", repeat('é', 700) AS long
            FROM generate_series(1, 2000) n;
            ANALYZE "café"
        """)
        native = native_rows(db, '"café"')
        for row in pgsample.analyze(db.dsn, '"café"').columns:
            assert vars(row) == native[row.name, False]
        assert counts(pgsample.report(db.dsn, '"café"', runs=3)) == {"größe": 50, "long": 1}
        with pytest.raises(pgsample.NotFoundError):
            pgsample.report(db.dsn, "表")


def test_bytes_of_no_encoding_in_sql_ascii(cluster):
    with cluster.database("ENCODING 'SQL_ASCII'") as db:
        db.execute("CREATE TABLE t AS SELECT chr(200 + n % 2) AS v FROM generate_series(1, 9) n")
        db.execute("ANALYZE t")
        assert counts(pgsample.report(db.dsn, "t", runs=3)) == {"v": 2}
        assert "xc9" in pgsample.analyze(db.dsn, "t").columns[0].most_common_vals
        assert pgsample.compare(db.dsn, "t", runs=3).columns[0].statistics[2].within


@pytest.mark.production
def test_round_trips_grow_with_chunks_and_not_with_pages(loaded):
    loaded.execute("CREATE TABLE large AS SELECT t.* FROM t, generate_series(1, 10)")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(SlowLink(loaded, Path(folder), round_trip_seconds=0.02)) as link,
    ):
        for command in (pgsample.distinct, pgsample.analyze, pgsample.report):
            trips = {}
            for table in ("t", "large"):
                link.round_trips = 0
                pages = command(link.dsn, table, seed=1).pages
                trips[table] = link.round_trips
            assert pages > 18_000
            assert 0 < trips["large"] < min(150, 2 * trips["t"]), command.__name__


@pytest.mark.parametrize("scheme", ["RANGE", "HASH"])
def test_a_grant_on_the_parent_alone(db, scheme):
    db.execute(f"CREATE TABLE t (day int, word text, pad text) PARTITION BY {scheme} (day)")
    for i in range(4):
        bounds = f"FROM ({i}00000) TO ({i + 1}00000)"
        bounds = bounds if scheme == "RANGE" else f"WITH (MODULUS 4, REMAINDER {i})"
        db.execute(f"CREATE TABLE t{i} PARTITION OF t FOR VALUES {bounds}")
    db.execute("""
        CREATE INDEX ON t (day);
        INSERT INTO t SELECT n + n * 7919 % 2000, nullif(n % 50, 7), repeat('x', 100)
        FROM generate_series(1, 200000) n;
        ANALYZE t;
        DROP ROLE IF EXISTS analyst; CREATE ROLE analyst LOGIN; GRANT SELECT ON t TO analyst
    """)
    analyst = db.cluster.dsn(db.name, user="analyst")
    through_parent, direct = (pgsample.analyze(dsn, "t", seed=1) for dsn in (analyst, db.dsn))
    assert through_parent.columns == direct.columns
    assert 100 < pgsample.distinct(analyst, "t", columns="day", pages=400, seed=1).pages_read <= 400
