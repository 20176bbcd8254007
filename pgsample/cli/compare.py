from functools import partial
from typing import Annotated, Any

import pgsample
from pgsample.cli import options
from pgsample.cli.options import flag, with_flags
from pgsample.cli.watch import emit_watched


@with_flags(
    "columns",
    "target",
    "runs",
    "seed",
    run_analyze=flag(
        int,
        0,
        metavar="N",
        help="WRITES: also run the native ANALYZE N times and roll each back. The table's row "
        "count and analyze count are updated even so.",
    ),
)
def compare(
    table: options.TableArgument,
    dsn: options.DsnOption = None,
    format: Annotated[str, options.format_option("compare")] = "text",
    output: options.OutputOption = None,
    fail_over: options.FailOverOption = None,
    baseline: options.BaselineOption = None,
    **keywords: Any,
) -> None:
    """Set every stored statistic beside what ANALYZE would give today.

    Example: pgsample compare orders -d shop -c customer_id
    """
    work = partial(pgsample.compare, dsn, table, **keywords)
    emit_watched(work, format, output, dsn, fail_over, baseline)
