from typing import Annotated, Any

import pgsample
from pgsample import defaults
from pgsample.cli import options
from pgsample.cli.options import with_limits
from pgsample.cli.watch import emit_watched


@with_limits
def report(
    table: options.TableArgument,
    dsn: options.DsnOption = None,
    column: options.ColumnOption = None,
    group: options.GroupOption = None,
    target: options.TargetOption = None,
    truth: options.TruthOption = defaults.TRUTH,
    pages: options.PagesOption = defaults.PAGES,
    runs: options.RunsOption = defaults.RUNS,
    seed: options.SeedOption = None,
    format: Annotated[str, options.format_option("report")] = "text",
    output: options.OutputOption = None,
    fail_over: options.FailOverOption = None,
    baseline: options.BaselineOption = None,
    **limits: Any,
) -> None:
    """Show which distinct counts of a table are wrong, and why.

    Example: pgsample report orders -d shop
    """
    emit_watched(
        lambda: pgsample.report(
            dsn,
            table,
            columns=column,
            groups=group or (),
            target=target,
            truth=truth,
            pages=pages,
            runs=runs,
            seed=seed,
            pictures=format == "html",
            **limits,
        ),
        format,
        output,
        dsn,
        fail_over,
        baseline,
    )
