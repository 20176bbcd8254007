from typing import Annotated

import pgsample
from pgsample.cli import options
from pgsample.cli.emit import emit
from pgsample.cli.progress import progress_display


def demo(
    seed: options.SeedOption = None,
    format: Annotated[str, options.format_option("demo")] = "text",
    output: options.OutputOption = None,
) -> None:
    """See a report and a fix on a scratch server, which is removed afterwards.

    Example: pgsample demo
    """
    with progress_display() as progress:
        emit(
            lambda: pgsample.demo(seed=seed, pictures=format == "html", progress=progress),
            format,
            output,
        )
