from typing import Annotated, Any

import pgsample
from pgsample.cli import options
from pgsample.cli.emit import emit
from pgsample.cli.options import flag, with_flags


@with_flags(
    "columns",
    "groups",
    "truth",
    "pages",
    "seed",
    expressions=flag(
        list[str] | None,
        None,
        "--expression",
        "-e",
        metavar="SQL",
        help="Count an expression's values. Repeatable.",
    ),
)
def distinct(
    table: options.TableArgument,
    dsn: options.ShardsOption = None,
    format: Annotated[str, options.format_option("distinct")] = "text",
    output: options.OutputOption = None,
    **keywords: Any,
) -> None:
    """Count distinct values from a sample of pages, with a 95% interval.

    Example: pgsample distinct orders -d shop -c customer_id -g city,zip -e 'lower(email)'
    """
    emit(lambda: pgsample.distinct(dsn, table, **keywords), format, output)
