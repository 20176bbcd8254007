"""Driver errors as one sentence that holds neither a password nor a data value."""

import psycopg
from psycopg import errors as pg

from pgsample.errors import AccessError, IncompleteError, PgsampleError, ServerError


class RecoveryConflictError(IncompleteError):
    """A standby cancelled the read to replay the primary's changes."""


class TimeLimitError(IncompleteError):
    """The command as a whole ran out of time."""


def table_changed() -> IncompleteError:
    return IncompleteError(
        "The table was truncated, rewritten, altered or dropped while it was being read, "
        "so the result would be incomplete; run the command again."
    )


def first_line(error: psycopg.Error) -> str:
    text = error.diag.message_primary or str(error)
    return " ".join(text.strip().partition("\n")[0].split()).rstrip(".")


def explain(error: psycopg.Error, *, connection_lost: bool, standby: bool) -> PgsampleError:
    """What to tell the user about a failed statement."""
    state = error.sqlstate or ""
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
            "Another session holds a lock on the table; try again later or raise --lock-timeout."
        )
    if isinstance(error, pg.QueryCanceled):
        return IncompleteError(
            f"The server cancelled a query ({first_line(error)}); if it ran out of time, raise "
            "--statement-timeout or --time-limit, or choose fewer columns with -c."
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
