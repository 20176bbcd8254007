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
    "runs",
    "seed",
)
def report(
    table: options.TableArgument,
    dsn: options.DsnOption = None,
    format: Annotated[str, options.format_option("report")] = "text",
    output: options.OutputOption = None,
    fail_over: options.FailOverOption = None,
    baseline: options.BaselineOption = None,
    **keywords: Any,
) -> None:
    """Show which distinct counts of a table are wrong, and why.

    Example: pgsample report orders -d shop
    """
    work = partial(pgsample.report, dsn, table, pictures=format == "html", **keywords)
    emit_watched(work, format, output, dsn, fail_over, baseline)
