"""One connection, used only in ways that leave nothing behind on it."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg.adapt import Dumper, PyFormat
from psycopg.pq import Format, TransactionStatus
from psycopg.rows import tuple_row

from pgsample.errors import UsageError
from pgsample.postgres.connection.failures import TimeLimitError, explain
from pgsample.postgres.connection.limits import Limits
from pgsample.postgres.connection.sources import Connection

Row = tuple[Any, ...]

# Every setting is local to the transaction: a session setting would leak through a pooler.
_TEXT_SETTINGS = {"client_encoding": "UTF8", "standard_conforming_strings": "on"}
_SETTINGS = _TEXT_SETTINGS | {
    "search_path": "pg_catalog, pg_temp",
    # Fail, rather than filter, should a policy appear after the catalog was read.
    "row_security": "off",
    # Costing would at times read the whole table for a long list of positions.
    "enable_seqscan": "off",
    "enable_tidscan": "on",
    "enable_nestloop": "on",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    # 18 hands each one-page read to an I/O worker and waits for it: 13 times slower.
    "effective_io_concurrency": "0",
    "extra_float_digits": "1",
    "work_mem": "32MB",
}


@dataclass(frozen=True)
class _WireArray:
    """An array parameter that is already in binary wire format."""

    element: str
    data: bytes


class _WireArrayDumper(Dumper):
    format = Format.BINARY

    def get_key(self, obj: _WireArray, format: PyFormat) -> Any:
        return _WireArray, obj.element

    def upgrade(self, obj: _WireArray, format: PyFormat) -> Dumper:
        dumper = _WireArrayDumper(_WireArray)
        dumper.oid = psycopg.postgres.types[obj.element].array_oid
        return dumper

    def dump(self, obj: _WireArray) -> bytes:
        return obj.data


def wire_array(element: str, *fields: tuple[str, NDArray[np.int64]]) -> _WireArray:
    """An array of a built-in type, from the NumPy type and the values of each of its fields."""
    layout = [("length", ">i4"), *((f"f{i}", kind) for i, (kind, _) in enumerate(fields))]
    packed = np.empty(len(fields[0][1]), layout)
    packed["length"] = packed.itemsize - 4
    for i, (_, values) in enumerate(fields):
        packed[f"f{i}"] = values
    header = np.array([1, 0, psycopg.postgres.types[element].oid, len(packed), 1], ">i4")
    return _WireArray(element, header.tobytes() + packed.tobytes())


@dataclass
class Query:
    """One statement with $1-style parameters; `%` in a name is then no placeholder."""

    sql: str = ""
    parameters: list[Any] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    pages: int = 0  # charged to the rate limit

    def bind(self, value: Any) -> str:
        self.parameters.append(value)
        return f"${len(self.parameters)}"


@cache
def packaged_sql(name: str) -> str:
    """The text of a query file: "catalog/columns" is postgres/catalog/queries/columns.sql."""
    folder, stem = name.split("/")
    return (
        files(f"pgsample.postgres.{folder}").joinpath("queries", f"{stem}.sql").read_text("utf-8")
    )


def _milliseconds(seconds: float) -> str:
    return str(math.ceil(seconds * 1000))


class Session:
    """Runs statements within the limits, and turns the driver's errors into ours."""

    def __init__(self, connection: Connection, limits: Limits, deadline: float) -> None:
        self.connection = connection
        self._limits = limits
        self._deadline = deadline
        self._standby = connection.info.parameter_status("in_hot_standby") == "on"
        self._cursor = psycopg.RawCursor(connection, row_factory=tuple_row)
        self._cursor.adapters.register_dumper(_WireArray, _WireArrayDumper)

    def seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeLimitError(
                f"Stopped, incomplete, at the time limit of {self._limits.time_limit:g} s; "
                "raise --time-limit or ask for less."
            )
        return left

    def cancel(self) -> None:
        """From another thread: stop the running statement."""
        with suppress(psycopg.Error):
            self.connection.cancel_safe(timeout=2)

    def interrupt(self) -> None:
        """Cancel, and refuse further queries."""
        self._deadline = 0
        self.cancel()

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """Run exactly one statement: binary results force the extended protocol."""
        with self._explained():
            self._cursor.execute(sql.encode(), parameters or None, binary=True)
            return self._cursor.fetchall() if self._cursor.description is not None else []

    def result_types(self) -> list[int]:
        """The type OIDs of the last statement's columns."""
        return [column.type_code for column in self._cursor.description or ()]

    def script(self, statements: Sequence[str]) -> list[Row]:
        """Run statements of our own in one round trip; returns the rows of all of them."""
        rows: list[Row] = []
        with self._explained():
            self._cursor.execute("; ".join(statements).encode(), binary=False)
            while True:
                if self._cursor.description is not None:
                    rows += self._cursor.fetchall()
                if not self._cursor.nextset():
                    return rows

    def safe_settings(self, *, own: bool = True) -> list[str]:
        """The statements that every transaction starts with.

        Unless it is for our `own` queries, the planner's settings stay as the user has them.
        """
        left = self.seconds_left()
        timeouts = {
            "lock_timeout": _milliseconds(self._limits.lock_timeout),
            "statement_timeout": _milliseconds(min(self._limits.statement_timeout, left)),
            # A suspended client must not hold back vacuum for ever.
            "idle_in_transaction_session_timeout": _milliseconds(left + 1),
        }
        return _set_local((_SETTINGS if own else _TEXT_SETTINGS) | timeouts)

    @contextmanager
    def transaction(self, opening: Sequence[str]) -> Iterator[list[Row]]:
        """Run `opening`, which starts with BEGIN; whatever is not committed is rolled back."""
        try:
            yield self.script(opening)
        finally:
            self._roll_back(b"ROLLBACK")

    def fetch(self, query: Query) -> list[Row]:
        """Run a query after `SAVEPOINT unlocked`, then give back its locks and settings.

        The snapshot outlives the rollback. So DDL waits for one statement at most, and a tree
        of any size never holds more locks than one statement needs.
        """
        settings = dict(query.settings)
        left = self.seconds_left()
        if left < self._limits.statement_timeout:
            settings["statement_timeout"] = _milliseconds(left)
        if settings:
            self.script([_set_config(name, value) for name, value in settings.items()])
        try:
            return self.execute(query.sql, query.parameters)
        finally:
            self._roll_back(b"ROLLBACK TO unlocked")

    def _roll_back(self, statement: bytes) -> None:
        """Through libpq: psycopg would deallocate a lent connection's prepared statements.

        It fails only on a lost connection, which the next statement reports.
        """
        status = self.connection.info.transaction_status
        if status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            with suppress(psycopg.Error):
                self.connection.pgconn.exec_(statement)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError:
            raise UsageError("A name or an expression is not valid UTF-8; retype it.") from None
        except psycopg.Error as error:
            if isinstance(error, psycopg.errors.QueryCanceled):
                self.seconds_left()
            explained = explain(
                error, connection_lost=self.connection.closed, standby=self._standby
            )
            explained.sqlstate = error.sqlstate
            # The driver's own error may quote a data value.
            raise explained from None


def _set_local(settings: dict[str, str]) -> list[str]:
    # SET, unlike set_config, takes no snapshot. A list of schemas must stay unquoted.
    return [
        f"SET LOCAL {name} = {value if name == 'search_path' else repr(value)}"
        for name, value in settings.items()
    ]


def _set_config(name: str, value: str) -> str:
    literal = value.replace("'", "''")
    return f"SELECT pg_catalog.set_config('{name}', '{literal}', true)"
