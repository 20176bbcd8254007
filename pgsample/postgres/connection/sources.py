"""From whatever names a database or a table to a psycopg connection and a SQL name."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from pgsample.errors import ServerError, UsageError
from pgsample.option_names import option
from pgsample.postgres.connection.failures import first_line
from pgsample.postgres.quoting import identifier

if TYPE_CHECKING:
    import sqlalchemy

Connection: TypeAlias = psycopg.Connection[Any]
Connect: TypeAlias = Callable[[], Connection]
Source: TypeAlias = (
    "str | Connection | sqlalchemy.URL | sqlalchemy.Engine | sqlalchemy.Connection | None"
)
TableName: TypeAlias = "str | sqlalchemy.Table | type"

CONNECT_TIMEOUT_SECONDS = 10
_IN_TRANSACTION = (
    "The connection is inside a transaction; commit or roll back first, "
    "or pass a connection string."
)
_MALFORMED = (
    "The connection string is not valid (it is not shown, as it may hold a password); use a "
    "database name, 'host=... dbname=...', or postgresql://user:password@host:port/database "
    "with special characters percent-encoded."
)


@contextmanager
def open_source(source: Source) -> Iterator[tuple[Connection, Connect | None]]:
    """An idle autocommit connection and, unless it is lent, a way to open more like it."""
    if source is None or isinstance(source, str):
        connect = partial(_connect, _parameters(source or ""))
        with closing(connect()) as connection:
            yield connection, connect
    elif isinstance(source, psycopg.Connection):
        with _borrowed(source):
            yield source, None
    else:
        with _unwrapped(source) as plain, open_source(plain) as opened:
            yield opened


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


@contextmanager
def _borrowed(connection: Connection) -> Iterator[None]:
    if connection.closed:
        raise UsageError("The connection is closed; pass an open one or a connection string.")
    if connection.info.transaction_status != TransactionStatus.IDLE:
        raise UsageError(_IN_TRANSACTION)
    lent_as = connection.autocommit, connection.prepare_threshold
    connection.autocommit, connection.prepare_threshold = True, None
    try:
        yield
    finally:
        if connection.info.transaction_status == TransactionStatus.IDLE:
            connection.autocommit, connection.prepare_threshold = lent_as


@contextmanager
def _unwrapped(source: object) -> Iterator[str | Connection]:
    """The psycopg connection inside a SQLAlchemy object, or else its address."""
    import sqlalchemy

    if isinstance(source, sqlalchemy.Connection):
        if source.closed:
            raise UsageError("The connection is closed; pass an open one or its Engine.")
        if source.in_transaction():
            raise UsageError(_IN_TRANSACTION)
        driver = source.connection.driver_connection
        yield driver if isinstance(driver, psycopg.Connection) else _address(source.engine.url)
    elif isinstance(source, sqlalchemy.Engine) and source.driver == "psycopg":
        try:
            checked_out = source.connect()
        except sqlalchemy.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise ServerError(f"The Engine cannot connect ({cause}); check its URL.") from None
        with checked_out, _unwrapped(checked_out) as plain:
            yield plain
    elif isinstance(source, sqlalchemy.Engine):
        yield _address(source.url)
    elif isinstance(source, sqlalchemy.URL):
        yield _address(source)
    else:
        raise UsageError(
            f"{option('source')} must be a connection string, a psycopg 3 connection, or a "
            f"SQLAlchemy URL, Engine or Connection, not {type(source).__name__}."
        )


def _address(url: "sqlalchemy.URL") -> str:
    from sqlalchemy.dialects.postgresql.psycopg import dialect

    if url.get_backend_name() != "postgresql":
        raise UsageError(f"pgsample reads PostgreSQL, not {url.get_backend_name()}.")
    _, parameters = dialect().create_connect_args(url)  # type: ignore[no-untyped-call]
    parameters.pop("context", None)
    return psycopg.conninfo.make_conninfo(**parameters)


def table_name(table: TableName) -> str:
    """The table's name as SQL would read it."""
    if isinstance(table, str):
        return table
    import sqlalchemy

    found = getattr(sqlalchemy.inspect(table, raiseerr=False), "local_table", table)
    if not isinstance(found, sqlalchemy.TableClause):
        raise UsageError(
            f"{option('table')} must be a name, a SQLAlchemy Table or a mapped class, "
            f"not {table!r}."
        )
    return identifier(found.schema, found.name) if found.schema else identifier(found.name)
