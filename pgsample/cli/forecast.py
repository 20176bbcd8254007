from functools import partial
from typing import Annotated, Any

import pgsample
from pgsample.cli import options
from pgsample.cli.options import with_flags
from pgsample.cli.watch import emit_watched


@with_flags(
    "columns",
    "groups",
    "target",
    "truth",
    "pages",
    "seed",
)
def forecast(
    table: options.TableArgument,
    dsn: options.DsnOption = None,
    format: Annotated[str, options.format_option("forecast")] = "text",
    output: options.OutputOption = None,
    fail_over: options.FailOverOption = None,
    baseline: options.BaselineOption = None,
    **keywords: Any,
) -> None:
    """Predict ANALYZE's error and cost at each statistics target.

    Example: pgsample forecast orders -d shop -c customer_id
    """
    work = partial(pgsample.forecast, dsn, table, pictures=format == "html", **keywords)
    emit_watched(work, format, output, dsn, fail_over, baseline)
