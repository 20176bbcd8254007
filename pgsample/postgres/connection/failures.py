"""Driver errors as one sentence that holds neither a password nor a data value."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import errors as pg

from pgsample.errors import AccessError, IncompleteError, PgsampleError, ServerError
from pgsample.option_names import option

# undefined_table, undefined_column, invalid_schema_name
_VANISHED_STATES = ("42P01", "42703", "3F000")
_NO_MEMORY = ("out of memory", "cannot allocate memory")


class RecoveryConflictError(IncompleteError):
    """A standby cancelled the read to replay the primary's changes."""


class TimeLimitError(IncompleteError):
    """The command as a whole ran out of time."""


def table_changed() -> IncompleteError:
    return IncompleteError(
        "The table was truncated, rewritten, altered or dropped while it was being read, "
        "so the result would be incomplete; run the command again."
    )


@contextmanager
def vanished_as_changed() -> Iterator[None]:
    """Report a table or column that a query no longer finds as a change to the table."""
    try:
        yield
    except ServerError as error:
        if error.sqlstate in _VANISHED_STATES:
            raise table_changed() from None
        raise


@contextmanager
def naming_shard(index: int, shards: int) -> Iterator[None]:
    """Start a message with the shard's number, if there are several: an address may be secret."""
    try:
        yield
    except PgsampleError as error:
        if shards > 1:
            error.args = (f"Shard {index + 1}: {error}",)
        raise


def first_line(error: psycopg.Error) -> str:
    text = error.diag.message_primary or str(error)
    return " ".join(text.strip().partition("\n")[0].split()).rstrip(".")


def translated_error(
    error: psycopg.Error, *, connection_lost: bool, standby: bool
) -> PgsampleError:
    """What to tell the user about a failed statement."""
    state = error.sqlstate or ""
    # libpq's own errors have no SQLSTATE, and it may drop the connection after this one.
    if not state and any(words in str(error) for words in _NO_MEMORY):
        return IncompleteError(
            "pgsample ran out of memory on this machine, while the server did not fail; "
            f"ask for fewer rows, or choose fewer columns with {option('columns')}."
        )
    # A standby ends a conflicting session, and its last words may not reach us.
    ended = standby and connection_lost
    if ended or isinstance(error, pg.SerializationFailure | pg.DeadlockDetected):
        return RecoveryConflictError(
            f"The server cancelled the read ({first_line(error)}); run the command again or, "
            "on a standby, turn on hot_standby_feedback."
        )
    if connection_lost:
        return IncompleteError(
            f"The connection was lost before the work was complete ({first_line(error)}); "
            "run the command again."
        )
    if isinstance(error, pg.LockNotAvailable):
        return IncompleteError(
            "Another session holds a lock on the table; try again later or raise "
            f"{option('lock_timeout')}."
        )
    if isinstance(error, pg.QueryCanceled):
        return IncompleteError(
            f"The server cancelled a query ({first_line(error)}); if it ran out of time, raise "
            f"{option('statement_timeout')} or {option('time_limit')}, or choose fewer columns "
            f"with {option('columns')}."
        )
    if isinstance(error, pg.InsufficientPrivilege):
        return AccessError(f"The server refused: {first_line(error)}; ask the owner for a grant.")
    if state.startswith(("22", "23", "P0")):
        # These messages quote the offending value.
        return ServerError(
            f"A value in the table made the query fail ({type(error).__name__}, SQLSTATE {state}); "
            "the server's log has the details."
        )
    return ServerError(f"The server failed a query: {first_line(error)}.")
