from typing import Annotated, Any

from typer import Option

import pgsample
from pgsample import defaults
from pgsample.cli import options
from pgsample.cli.options import with_limits
from pgsample.cli.watch import emit_watched

RunAnalyzeOption = Annotated[
    int,
    Option(
        metavar="N",
        help="WRITES: also run the native ANALYZE N times and roll each back. The table's row "
        "count and analyze count are updated even so.",
    ),
]


@with_limits
def compare(
    table: options.TableArgument,
    dsn: options.DsnOption = None,
    column: options.ColumnOption = None,
    target: options.TargetOption = None,
    runs: options.RunsOption = defaults.RUNS,
    run_analyze: RunAnalyzeOption = 0,
    seed: options.SeedOption = None,
    format: Annotated[str, options.format_option("compare")] = "text",
    output: options.OutputOption = None,
    fail_over: options.FailOverOption = None,
    baseline: options.BaselineOption = None,
    **limits: Any,
) -> None:
    """Set every stored statistic beside what ANALYZE would give today.

    Example: pgsample compare orders -d shop -c customer_id
    """
    emit_watched(
        lambda: pgsample.compare(
            dsn,
            table,
            columns=column,
            target=target,
            runs=runs,
            run_analyze=run_analyze,
            seed=seed,
            **limits,
        ),
        format,
        output,
        dsn,
        fail_over,
        baseline,
    )
