from typing import Annotated, Any

import pgsample
from pgsample.cli import options
from pgsample.cli.emit import emit
from pgsample.cli.options import with_flags


@with_flags(
    "columns",
    "target",
    "seed",
)
def analyze(
    table: options.TableArgument,
    dsn: options.DsnOption = None,
    format: Annotated[str, options.format_option("analyze")] = "text",
    output: options.OutputOption = None,
    **keywords: Any,
) -> None:
    """Compute the pg_stats rows that ANALYZE would, without writing them.

    Example: pgsample analyze orders -d shop --seed 42 --format json
    """
    emit(lambda: pgsample.analyze(dsn, table, **keywords), format, output)
