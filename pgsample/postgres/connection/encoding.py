"""How text gets from the server to the client, whatever bytes the database holds."""

from pgsample.postgres.connection.server import Server


def transfer_encoding(server: Server) -> str:
    """The encoding to fetch text in. SQL_ASCII may hold any bytes, which are not always UTF-8."""
    return "SQL_ASCII" if server.encoding == "SQL_ASCII" else "UTF8"


def decoded(data: bytes) -> str:
    return data.decode(errors="backslashreplace")
