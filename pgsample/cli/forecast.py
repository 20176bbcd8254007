from typing import Annotated, Any

import pgsample
from pgsample import defaults
from pgsample.cli import options
from pgsample.cli.options import with_limits
from pgsample.cli.watch import emit_watched


@with_limits
def forecast(
    table: options.TableArgument,
    dsn: options.DsnOption = None,
    column: options.ColumnOption = None,
    group: options.GroupOption = None,
    target: options.TargetOption = None,
    truth: options.TruthOption = defaults.TRUTH,
    pages: options.PagesOption = defaults.PAGES,
    seed: options.SeedOption = None,
    format: Annotated[str, options.format_option("forecast")] = "text",
    output: options.OutputOption = None,
    fail_over: options.FailOverOption = None,
    baseline: options.BaselineOption = None,
    **limits: Any,
) -> None:
    """Predict ANALYZE's error and cost at each statistics target.

    Example: pgsample forecast orders -d shop -c customer_id
    """

    def work() -> object:
        return pgsample.forecast(
            dsn,
            table,
            columns=column,
            groups=group or (),
            target=target,
            truth=truth,
            pages=pages,
            seed=seed,
            pictures=format == "html",
            **limits,
        )

    emit_watched(work, format, output, dsn, fail_over, baseline)
