"""From a connection string, or a lent connection, to an idle psycopg connection."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import PipelineStatus, TransactionStatus

from pgsample.errors import ServerError, UsageError
from pgsample.option_names import option
from pgsample.postgres.connection.failures import first_line

if TYPE_CHECKING:
    import sqlalchemy
    from sqlalchemy import URL, Engine, orm

Connection: TypeAlias = psycopg.Connection[Any]
Connect: TypeAlias = Callable[[], Connection]
PlainSource: TypeAlias = str | Connection | None
Source: TypeAlias = (
    "PlainSource | URL | Engine | sqlalchemy.Connection | orm.Session | orm.scoped_session[Any]"
)

CONNECT_TIMEOUT_SECONDS = 10
IN_TRANSACTION = (
    "The connection is inside a transaction; commit or roll back first, "
    "or pass a connection string."
)
_MALFORMED = (
    "The connection string is not valid (it is not shown, as it may hold a password); use a "
    "database name, 'host=... dbname=...', or postgresql://user:password@host:port/database "
    "with special characters percent-encoded."
)


@contextmanager
def open_source(source: PlainSource) -> Iterator[tuple[Connection, Connect | None]]:
    """An idle autocommit connection and, unless it is lent, a way to open more like it."""
    if source is None or isinstance(source, str):
        connect = partial(_connect, _parameters(source or ""))
        with closing(connect()) as connection:
            yield connection, connect
    else:
        with _borrowed(source):
            yield source, None


def _parameters(text: str) -> dict[str, Any]:
    """libpq's parameters, read as psql reads its database argument."""
    text = re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", text.strip())
    is_url = text.startswith(("postgresql://", "postgres://"))
    try:
        given = conninfo_to_dict(text) if is_url or "=" in text or not text else {"dbname": text}
    except (psycopg.Error, UnicodeError):
        raise UsageError(_MALFORMED) from None
    # An unescaped @ or / spills a password into fields that connection errors quote.
    host, port, database = (str(given.get(key, "")) for key in ("host", "port", "dbname"))
    spilled = "@" in database and (is_url or ":" in database)
    if spilled or "://" in database or "@" in host[1:] or re.search(r"[^\d,]", port):
        raise UsageError(_MALFORMED)
    defaults: dict[str, Any] = {"fallback_application_name": "pgsample"}
    if "PGCONNECT_TIMEOUT" not in os.environ:
        defaults["connect_timeout"] = CONNECT_TIMEOUT_SECONDS
    return defaults | given | {"client_encoding": "UTF8"}


def in_database(source: Source, name: str | None) -> str:
    """The same connection string for another database; for None, its own or else `postgres`."""
    if source is not None and not isinstance(source, str):
        raise UsageError(
            f"A connection or Engine leads to one database; give {option('source')} as a "
            "connection string to reach them all."
        )
    given = dict(sorted(_parameters(source or "").items() - _parameters("").items()))
    if name is None and not given.keys() & {"dbname", "service"}:
        name = None if os.environ.keys() & {"PGDATABASE", "PGSERVICE"} else "postgres"
    return psycopg.conninfo.make_conninfo(**given | ({"dbname": name} if name else {}))


def without_secrets(text: str) -> str:
    """A connection string that means the same but for passwords, and so may be shown."""
    given = _parameters(text).items() - _parameters("").items()
    kept = {
        key: value for key, value in sorted(given) if not re.search("password|secret|scram", key)
    }
    only_database = kept.keys() == {"dbname"} and "=" not in kept["dbname"]
    return str(kept["dbname"]) if only_database else psycopg.conninfo.make_conninfo(**kept)


def _connect(parameters: dict[str, Any]) -> Connection:
    try:
        return psycopg.connect(autocommit=True, prepare_threshold=None, **parameters)
    except psycopg.Error as error:
        cause = first_line(error).removeprefix("connection failed: ")
        cause = cause.removeprefix("connection is bad: ")
        raise ServerError(
            f"Cannot connect to PostgreSQL ({cause}); check {option('source')}, or PGHOST, "
            "PGPORT, PGUSER and PGDATABASE."
        ) from None


def check_idle(connection: Connection) -> None:
    """Refuse a lent connection that is in use, before anything on it is changed."""
    if connection.closed:
        raise UsageError("The connection is closed; pass an open one or a connection string.")
    if connection.pgconn.pipeline_status != PipelineStatus.OFF:
        raise UsageError(
            "The connection is in pipeline mode; call pgsample outside the pipeline's block, "
            "or pass a connection string."
        )
    if connection.info.transaction_status != TransactionStatus.IDLE:
        raise UsageError(IN_TRANSACTION)


@contextmanager
def _borrowed(connection: Connection) -> Iterator[None]:
    check_idle(connection)
    lent_as = connection.autocommit, connection.prepare_threshold
    connection.autocommit, connection.prepare_threshold = True, None
    try:
        yield
    finally:
        if connection.info.transaction_status == TransactionStatus.IDLE:
            connection.autocommit, connection.prepare_threshold = lent_as
