from typing import Annotated, Any

from typer import Option

import pgsample
from pgsample import defaults
from pgsample.cli import options
from pgsample.cli.emit import emit
from pgsample.cli.options import with_limits

ExpressionOption = Annotated[
    list[str] | None,
    Option("--expression", "-e", metavar="SQL", help="Count an expression's values. Repeatable."),
]


@with_limits
def distinct(
    table: options.TableArgument,
    dsn: options.ShardsOption = None,
    column: options.ColumnOption = None,
    group: options.GroupOption = None,
    expression: ExpressionOption = None,
    truth: options.TruthOption = defaults.TRUTH,
    pages: options.PagesOption = defaults.PAGES,
    seed: options.SeedOption = None,
    format: Annotated[str, options.format_option("distinct")] = "text",
    output: options.OutputOption = None,
    **limits: Any,
) -> None:
    """Count distinct values from a sample of pages, with a 95% interval.

    Example: pgsample distinct orders -d shop -c customer_id -g city,zip -e 'lower(email)'
    """
    emit(
        lambda: pgsample.distinct(
            dsn,
            table,
            columns=column,
            groups=group or (),
            expressions=expression or (),
            truth=truth,
            pages=pages,
            seed=seed,
            **limits,
        ),
        format,
        output,
    )
