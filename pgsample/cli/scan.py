from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import pgsample
from pgsample import defaults
from pgsample.cli import options
from pgsample.cli.options import with_limits
from pgsample.cli.watch import emit_watched, tell
from pgsample.errors import UsageError

if TYPE_CHECKING:
    from pgsample.commands.scan import Scan

Patterns = Annotated[
    list[str] | None,
    Argument(metavar="[PATTERN]...", help="As in psql: orders, 'sales.*'. Default: every table."),
]
SchemaOption = Annotated[
    list[str] | None, Option("--schema", "-n", metavar="PATTERN", help="This schema. Repeatable.")
]
ExcludeOption = Annotated[
    list[str] | None, Option("--exclude", metavar="PATTERN", help="Not these tables. Repeatable.")
]
ThoroughOption = Annotated[
    bool, Option("--thorough", help="Read more of each table, and skip only empty ones.")
]
DryRunOption = Annotated[bool, Option("--dry-run", help="Show the expected pages, and stop.")]
BudgetOption = Annotated[int, Option(metavar="N", help="The most pages to read, of all tables.")]


@with_limits
def scan(
    patterns: Patterns = None,
    dsn: options.DsnOption = None,
    schema: SchemaOption = None,
    exclude: ExcludeOption = None,
    thorough: ThoroughOption = False,
    dry_run: DryRunOption = False,
    target: options.TargetOption = None,
    truth: options.TruthOption = defaults.TRUTH,
    pages: BudgetOption = defaults.SCAN_PAGES,
    seed: options.SeedOption = None,
    format: Annotated[str, options.format_option("scan")] = "text",
    output: options.OutputOption = None,
    fail_over: options.FailOverOption = None,
    baseline: options.BaselineOption = None,
    **limits: Any,
) -> None:
    """Find the wrong distinct counts of a database, the most harmful first.

    Example: pgsample scan -d shop --schema sales --fail-over 10
    """
    if dry_run and (baseline or fail_over is not None):
        raise UsageError("A dry run has no findings; leave out --fail-over and --baseline.")

    def announce(planned: "Scan") -> None:
        from pgsample.output.views.scan import intention

        if planned.expected_pages:
            tell(intention(planned))

    def work() -> "Scan":
        return pgsample.scan(
            dsn,
            patterns or (),
            schemas=schema or (),
            exclude=exclude or (),
            thorough=thorough,
            dry_run=dry_run,
            target=target,
            truth=truth,
            pages=pages,
            seed=seed,
            pictures=format == "html",
            # Under cron, any line on standard error is a mail.
            announce=announce if limits["progress"] or (format == "text" and not output) else None,
            **limits,
        )

    emit_watched(work, format, output, dsn, fail_over, baseline)
