"""Things that stand between the client and a test cluster."""

import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import psycopg.conninfo

from pgsample.postgres.scratch import server_account
from tests.production.helpers import wait_for


@contextmanager
def pgbouncer(db, pool_size):
    """A real PgBouncer in transaction mode. Yields a connection string."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "install PgBouncer, for example with: apt-get install pgbouncer"
    cluster, user = db.cluster, db.conn.info.user
    port = cluster.port - 1  # only part of a socket's name
    users = cluster.write_file("bouncer_users.txt", f'"{user}" ""\n')
    settings = cluster.write_file(
        "bouncer.ini",
        f"[databases]\n* = host={cluster.folder} port={cluster.port}\n"
        f"[pgbouncer]\nunix_socket_dir = {cluster.folder}\nlisten_port = {port}\n"
        f"auth_type = trust\nauth_file = {users}\n"
        f"pool_mode = transaction\ndefault_pool_size = {pool_size}\n",
    )
    process = subprocess.Popen([program, "-q", settings], **server_account.process_options())
    socket_file = cluster.folder / f".s.PGSQL.{port}"
    try:
        wait_for(socket_file.exists)
        yield cluster.dsn(db.name, port=port)
    finally:
        process.kill()
        process.wait()
        socket_file.unlink(missing_ok=True)
        socket_file.with_name(socket_file.name + ".lock").unlink(missing_ok=True)


class SlowLink:
    """Relays a Unix socket with a delay, and counts how often a client waits for an answer."""

    def __init__(self, db, folder, round_trip_seconds):
        self.round_trips = 0
        self.dsn = psycopg.conninfo.make_conninfo(db.dsn, host=str(folder))
        self._delay = round_trip_seconds / 2
        name = f".s.PGSQL.{db.cluster.port}"
        self._upstream = str(db.cluster.folder / name)
        self._listener = socket.create_server(str(folder / name), family=socket.AF_UNIX)
        _in_background(self._accept)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            server = socket.socket(socket.AF_UNIX)
            server.connect(self._upstream)
            last_speaker = [None]
            for source, sink in ((client, server), (server, client)):
                in_flight = queue.SimpleQueue()
                _in_background(self._receive, source, in_flight, source is server, last_speaker)
                _in_background(self._deliver, in_flight, sink)

    def _receive(self, source, in_flight, is_server, last_speaker):
        try:
            while data := source.recv(1 << 20):
                self.round_trips += is_server and last_speaker[0] is not source
                last_speaker[0] = source
                in_flight.put((time.monotonic() + self._delay, data))
        finally:
            in_flight.put(None)

    def _deliver(self, in_flight, sink):
        with sink:
            while packet := in_flight.get():
                time.sleep(max(0, packet[0] - time.monotonic()))
                sink.sendall(packet[1])


def _in_background(function, *arguments):
    def run():
        with suppress(OSError):  # the other end has closed
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()
