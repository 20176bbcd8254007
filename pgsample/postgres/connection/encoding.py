"""How text gets from the server to the client, whatever bytes the database holds."""

from pgsample.postgres.connection.snapshot import Server


def transfer_encoding(server: Server) -> str:
    """A SQL_ASCII database may hold any bytes, and the server refuses to call those UTF-8."""
    return "SQL_ASCII" if server.encoding == "SQL_ASCII" else "UTF8"


def decoded(data: bytes) -> str:
    return data.decode(errors="backslashreplace")
