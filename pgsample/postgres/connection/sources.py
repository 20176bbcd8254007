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

from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.passwords import holds_connection_string, may_hold_password
from pgsample.postgres.connection.login import log_in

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
_URLS = {"oauth_issuer", "oauth_scope"}  # parameters whose values are URLs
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
        connect = partial(log_in, _parameters(source or ""))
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
    # So does an empty value, which takes the next pair for its own: dbname= password=x.
    if any(
        holds_connection_string(str(given[key]))
        for key in given.keys() - _URLS
        if not _is_secret(key)
    ):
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
    given = _given(source or "")
    if name is None and not given.keys() & {"dbname", "service"}:
        name = None if os.environ.keys() & {"PGDATABASE", "PGSERVICE"} else "postgres"
    return psycopg.conninfo.make_conninfo(**given | ({"dbname": name} if name else {}))


def _is_secret(key: str) -> bool:
    return bool(re.search("password|secret|scram", key))


def _given(text: str) -> dict[str, Any]:
    return dict(sorted(_parameters(text).items() - _parameters("").items()))


def with_defaults(text: str, **defaults: str) -> str:
    """The connection string, with those of these parameters that it does not set itself."""
    try:
        return psycopg.conninfo.make_conninfo(**defaults | _given(text))
    except UnicodeError:
        raise UsageError("The host, user or password is not valid UTF-8; retype it.") from None


def connection_flags(text: str) -> list[str]:
    """psql's arguments for the same database, without passwords, and so fit to be shown."""
    kept = {key: str(value) for key, value in _given(text).items() if not _is_secret(key)}
    flags = {"host": "-h", "port": "-p", "user": "-U", "dbname": "-d"}
    is_odd = any(not value or "=" in value or may_hold_password(value) for value in kept.values())
    if is_odd or kept.keys() - flags.keys():
        return ["-d", psycopg.conninfo.make_conninfo(**kept)]
    return [word for key, flag in flags.items() if key in kept for word in (flag, kept[key])]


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
