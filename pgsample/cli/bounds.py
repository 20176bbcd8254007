from typing import Annotated, Any

from typer import Option

import pgsample
from pgsample.cli import options
from pgsample.cli.emit import emit
from pgsample.cli.options import with_flags
from pgsample.errors import UsageError


@with_flags(
    "seed",
)
def bounds(
    table: options.TableArgument,
    column: Annotated[
        list[str], Option("--column", "-c", metavar="NAME", help="The partition key.")
    ],
    partitions: Annotated[int, Option(metavar="N", help="How many ranges to make.")],
    dsn: options.DsnOption = None,
    rows: Annotated[
        int | None,
        Option("--rows", "-n", metavar="N", help="Rows to sample. Default: 1,000 a partition."),
    ] = None,
    format: Annotated[str, options.format_option("bounds")] = "text",
    output: options.OutputOption = None,
    **keywords: Any,
) -> None:
    """Print balanced PARTITION BY RANGE bounds, from a sample.

    Example: pgsample bounds orders -d shop -c created_at --partitions 12
    """
    if len(column) > 1:
        raise UsageError("The partition key is one column; give -c once.")
    emit(
        lambda: pgsample.bounds(dsn, table, column[0], partitions, sample_rows=rows, **keywords),
        format,
        output,
    )
