"""psql's connection flags, folded into the connection string."""

import getpass
import logging
import re
import sys
from typing import Any

from pgsample.cli.progress import clear_progress
from pgsample.errors import UsageError


def prepare_connections(
    dsn: str | list[str] | None,
    *,
    host: str | None,
    port: str | None,
    username: str | None,
    password: bool | None,
    echo_queries: bool,
) -> str | list[str] | None:
    """Set up the prompt and the echo, and give `dsn` with the flags. As in psql, its own win."""
    if port and not re.fullmatch(r"[\d,]+", port):
        # Not repeated: to mysql, -p is the password.
        raise UsageError("-p must be a port number; to be asked for a password, give -W.")
    if echo_queries:
        _echo_queries()
    has_terminal = any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    if password and not has_terminal:
        raise UsageError("-W needs a terminal; put the password in ~/.pgpass or PGPASSWORD.")
    if has_terminal and password is None:
        from pgsample.postgres.connection.login import ask_for_passwords

        ask_for_passwords(_ask)
    flags = {"host": host, "port": port, "user": username, "password": password and _ask()}
    given: dict[str, Any] = {key: value for key, value in flags.items() if value}
    if not given:
        return dsn
    from pgsample.postgres.connection.sources import with_defaults

    if isinstance(dsn, list):
        return [with_defaults(shard, **given) for shard in dsn]
    return with_defaults(dsn or "", **given)


def _ask(user: str = "") -> str:
    from pgsample.output.wording import visible

    clear_progress()
    try:
        return getpass.getpass(f"Password for user {visible(user)}: " if user else "Password: ")
    except EOFError:
        return ""


class _QueryFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        from pgsample.output.wording import visible

        lines = record.getMessage().strip().removesuffix(";").split("\n")
        return "\n".join(map(visible, lines)) + ";"


def _echo_queries() -> None:
    from pgsample.postgres.connection.session import sql_logger

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_QueryFormatter())
    sql_logger.addHandler(handler)
    sql_logger.setLevel(logging.DEBUG)
