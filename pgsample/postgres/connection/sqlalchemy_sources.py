"""From a SQLAlchemy source to the psycopg connection that it would use itself, or a refusal."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import psycopg
import sqlalchemy
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row
from sqlalchemy import orm
from sqlalchemy.dialects.postgresql.psycopg import dialect as psycopg_dialect

from pgsample.errors import PgsampleError, ServerError, UsageError
from pgsample.option_names import option
from pgsample.postgres.connection.login import failure_cause
from pgsample.postgres.connection.names import SchemaMap, TableName, table_of
from pgsample.postgres.connection.sources import (
    IN_TRANSACTION,
    Connection,
    PlainSource,
    check_idle,
)

_ROLE_AND_PATH = "SELECT current_user, pg_catalog.current_setting('search_path')"
_ASYNC = (
    "pgsample cannot use an async engine, session or connection; pass a synchronous one on "
    "psycopg 3, or a URL, and from async code call it through asyncio.to_thread."
)


@contextmanager
def unwrapped(
    source: object, tables: Sequence[TableName]
) -> Iterator[tuple[PlainSource, SchemaMap]]:
    """The connection inside `source`, or a URL's address, and the schemas that it translates."""
    if isinstance(source, sqlalchemy.URL):
        yield _address(source), {}
        return
    session_options: Mapping[str, Any] = {}
    if isinstance(source, orm.scoped_session):
        source = source()
    if isinstance(source, orm.Session):
        session_options = getattr(source, "execution_options", {})  # from SQLAlchemy 2.1
        source = _bind_of(source, tables)
    if not isinstance(source, sqlalchemy.Engine | sqlalchemy.Connection):
        raise _not_a_source(source)
    _check_dialect(source.dialect)
    with ExitStack() as stack:
        if isinstance(source, sqlalchemy.Engine):
            source = stack.enter_context(_checked_out(source))
            _check_fresh(source)
        driver = _driver_connection(source)
        if session_options.get("postgresql_readonly"):
            stack.enter_context(_read_only(driver))
        options = {**source.get_execution_options(), **session_options}
        yield driver, _schema_map(options, source.dialect)


@contextmanager
def _read_only(driver: Connection) -> Iterator[None]:
    lent_as, driver.read_only = driver.read_only, True
    try:
        yield
    finally:
        if driver.info.transaction_status == TransactionStatus.IDLE:
            driver.read_only = lent_as


def _not_a_source(source: object) -> UsageError:
    if any(
        inspect.iscoroutinefunction(getattr(type(source), name, None))
        for name in ("close", "dispose")
    ):
        return UsageError(_ASYNC)
    kind = type(source)
    return UsageError(
        f"{option('source')} must be a connection string, a psycopg 3 connection, or a SQLAlchemy "
        f"URL, Engine, Connection or Session, not {kind.__module__}.{kind.__name__}."
    )


def _check_backend(name: str) -> None:
    if name != "postgresql":
        raise UsageError(f"pgsample reads PostgreSQL, not {name}.")


def _check_dialect(dialect: sqlalchemy.Dialect) -> None:
    _check_backend(dialect.name)
    if dialect.is_async:
        raise UsageError(_ASYNC)
    if dialect.driver != "psycopg":
        # Nothing shows whether the URL is all: even trying it could skip the TLS in connect_args.
        raise UsageError(
            f"pgsample cannot use connections of {dialect.driver}, and its own would lack the "
            "Engine's creator, connect_args and events; pass an Engine on postgresql+psycopg://, "
            "or engine.url if that alone gives the right database, role and search path."
        )


def _bind_of(session: orm.Session, tables: Sequence[TableName]) -> object:
    """The Engine or Connection on which the session would read these tables."""
    if session.in_transaction():
        raise UsageError("The Session is inside a transaction; commit or roll back first.")
    if session.dispatch.do_orm_execute or session.dispatch.after_begin:
        raise UsageError(
            "The Session has do_orm_execute or after_begin listeners, which may choose the "
            "database, schema or role, and would not run; pass an Engine that leads to the table."
        )
    # Before SQLAlchemy 2.1 the attribute is private.
    has_binds = getattr(session, "binds", None) or getattr(session, "_Session__binds", None)
    is_routing = has_binds or type(session).get_bind is not orm.Session.get_bind
    is_ambiguous = is_routing and (not tables or any(isinstance(table, str) for table in tables))
    try:
        binds = {_bind_for(session, table) for table in ([] if is_ambiguous else tables or [""])}
    except sqlalchemy.exc.UnboundExecutionError:
        binds = set()
    if len(binds) != 1:
        raise UsageError(
            "The Session's binds do not lead to one database for this call; pass mapped classes "
            "of one bind, or that bind's Engine."
        )
    return binds.pop()


def _bind_for(session: orm.Session, table: TableName) -> object:
    if isinstance(table, str):
        return session.get_bind()
    clause, found = sqlalchemy.select(table_of(table)), sqlalchemy.inspect(table)
    return session.get_bind(mapper=found if isinstance(found, orm.Mapper) else None, clause=clause)


def _checked_out(engine: sqlalchemy.Engine) -> sqlalchemy.Connection:
    try:
        if isinstance(engine.pool, sqlalchemy.StaticPool):
            # Its one connection may be in use, and giving it back would roll that work back.
            shared = engine.pool.connection.driver_connection
            if isinstance(shared, psycopg.Connection) and not shared.closed:
                check_idle(shared)
        return engine.connect()
    except PgsampleError:
        raise
    except sqlalchemy.exc.TimeoutError:
        raise ServerError(
            "The Engine's pool has no free connection; close one, or pass one that you hold."
        ) from None
    except Exception as error:
        # A creator or a listener can raise anything, and its text may hold a password.
        failure = getattr(error, "orig", error)
        is_plain = isinstance(failure, psycopg.OperationalError)
        address = engine.url.translate_connect_args(username="user", database="dbname")
        parameters = {**address, **engine.url.query}
        cause = failure_cause(failure, parameters) if is_plain else type(failure).__name__
        raise ServerError(
            f"The Engine cannot connect ({cause}); check its URL and arguments."
        ) from None


def _check_fresh(connection: sqlalchemy.Connection) -> None:
    driver = connection.connection.driver_connection
    if (
        isinstance(driver, psycopg.Connection)
        and driver.info.transaction_status != TransactionStatus.IDLE
    ):
        raise UsageError(
            "The Engine's connections come inside a transaction, and what a listener set there "
            "would be lost; let the listener commit."
        )


def _driver_connection(connection: sqlalchemy.Connection) -> Connection:
    if connection.closed or connection.invalidated:
        raise UsageError("The connection is closed; pass an open one or its Engine.")
    if connection.in_transaction():
        raise UsageError(IN_TRANSACTION)
    driver = connection.connection.driver_connection
    if not isinstance(driver, psycopg.Connection):
        raise _not_a_source(driver)
    check_idle(driver)
    events = connection.dispatch
    in_dialect = connection.dialect.dispatch.do_execute
    if events.begin or events.before_execute or events.before_cursor_execute or in_dialect:
        _check_listeners(connection, driver)
    return driver


def _check_listeners(connection: sqlalchemy.Connection, driver: Connection) -> None:
    """Our statements bypass the listeners, so these must not choose the role or the schema."""
    try:
        try:
            meant = tuple(connection.execute(sqlalchemy.text(_ROLE_AND_PATH)).one())
        finally:
            connection.rollback()
        with driver.transaction(), driver.cursor(row_factory=tuple_row) as cursor:
            actual = cursor.execute(_ROLE_AND_PATH, prepare=False).fetchone()
    except (sqlalchemy.exc.SQLAlchemyError, psycopg.Error) as error:
        raise ServerError(
            f"A query through the Engine fails ({type(error).__name__}); check its listeners."
        ) from None
    if meant != actual:
        raise UsageError(
            "A listener sets the role or the search path in each transaction, and would not run "
            "for pgsample; set them when the Engine connects, or pass a connection that has them."
        )


def _schema_map(options: Mapping[str, Any], dialect: sqlalchemy.Dialect) -> SchemaMap:
    given = options.get("schema_translate_map") or {}
    # SQLAlchemy writes the default schema's name for None.
    translated = {key: schema or dialect.default_schema_name for key, schema in given.items()}
    return {key: schema for key, schema in translated.items() if schema and schema != key}


def _address(url: sqlalchemy.URL) -> str:
    _check_backend(url.get_backend_name())
    try:
        _, parameters = psycopg_dialect().create_connect_args(url)  # type: ignore[no-untyped-call]
        parameters.pop("context", None)
        return psycopg.conninfo.make_conninfo(**parameters)
    except (sqlalchemy.exc.ArgumentError, psycopg.Error, TypeError, ValueError):
        raise UsageError(
            "The URL has an option that libpq does not accept (it is not shown, as it may hold a "
            "password); use libpq's own, such as sslmode for asyncpg's ssl."
        ) from None
