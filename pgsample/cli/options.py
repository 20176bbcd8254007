"""The flags that commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pgsample import defaults
from pgsample.cli.progress import progress_display
from pgsample.formats import checked_format, formats_of

TableArgument = Annotated[
    str, Argument(metavar="TABLE", help='As SQL reads it: orders, sales."Order Items".')
]
DsnOption = Annotated[
    str | None,
    Option(
        "--dsn",
        "-d",
        metavar="DSN",
        help="Database name, connection string or URL. Default: libpq's environment, as psql.",
    ),
]
ShardsOption = Annotated[
    list[str] | None,
    Option(
        "--dsn",
        "-d",
        metavar="DSN",
        help="Database name, connection string or URL; one for each shard. Default: as psql.",
    ),
]
ColumnOption = Annotated[
    list[str] | None, Option("--column", "-c", metavar="NAME", help="Only this column. Repeatable.")
]
GroupOption = Annotated[
    list[str] | None,
    Option("--group", "-g", metavar="A,B", help="Count combinations of columns. Repeatable."),
]
TargetOption = Annotated[
    int | None,
    Option(metavar="N", help="Stands in for default_statistics_target; a column's own wins."),
]
SeedOption = Annotated[int | None, Option(metavar="N", help="Repeat an earlier run.")]
RunsOption = Annotated[int, Option(metavar="N", help="Runs of each sampler, in memory.")]
PagesOption = Annotated[
    int, Option(metavar="N", help="The most pages that a distinct estimate may read.")
]
TruthOption = Annotated[
    defaults.Truth,
    Option(help="How to get the real count. sketch and exact read the whole table."),
]
FailOverOption = Annotated[
    float | None,
    Option(metavar="FACTOR", help="Exit with status 1 if a count is off by this factor or more."),
]
BaselineOption = Annotated[
    Path | None,
    Option(metavar="FILE", help="An earlier JSON result. Only new or worse faults then fail."),
]
OutputOption = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here, all or nothing.")
]

_LIMITS: dict[str, tuple[Any, Any, str, str]] = {
    "jobs": (int, defaults.JOBS, "N", "Connections that share the work and one snapshot."),
    "lock_timeout": (float, defaults.LOCK_TIMEOUT, "SECONDS", "Longest wait for a lock."),
    "statement_timeout": (float, defaults.STATEMENT_TIMEOUT, "SECONDS", "Longest single query."),
    "time_limit": (float, defaults.TIME_LIMIT, "SECONDS", "Longest time in all."),
    "page_rate": (float | None, None, "N", "Read at most this many pages a second."),
}


def format_option(command: str, help: str = "Output format.") -> Any:
    """The `--format` flag, with the formats that this command has."""
    return Option(
        "--format",
        metavar=f"<{'|'.join(formats_of(command))}>",
        callback=lambda value: checked_format(command, value),
        help=help,
    )


def with_limits(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the limit flags in place of its `**limits`, which also gets `progress`."""
    signature = inspect.signature(command)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[kind, Option(metavar=metavar, help=text)],
        )
        for name, (kind, default, metavar, text) in _LIMITS.items()
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        with progress_display() as progress:
            command(**arguments, progress=progress)

    run.__signature__ = signature.replace(parameters=[*own, *flags])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in (*own, *flags)}
    return run
