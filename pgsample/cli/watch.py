"""Output for the commands that CI and cron run: a baseline, and an exit status for findings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from pgsample.cli import FAILED, FINDING
from pgsample.cli.emit import emit
from pgsample.errors import UsageError


def emit_watched(
    work: Callable[[], Any],
    format: str,
    path: Path | None,
    dsn: str | None,
    fail_over: float | None,
    baseline: Path | None,
) -> None:
    from pgsample.diagnosis.database.baseline import changes_since, fails, read_baseline

    if fail_over is not None and not fail_over >= 1:
        raise UsageError(
            f"--fail-over is a factor of 1 or more, such as 2 or 10, not {fail_over:g}."
        )
    earlier = read_baseline(baseline) if baseline else None

    def shown(result: Any) -> dict[str, Any]:
        return {"dsn": dsn, "changes": earlier and changes_since(result, earlier)}

    result = emit(work, format, path, shown)
    if not getattr(result, "complete", True):
        tell(f"Incomplete: {_not_checked(result)} could not be checked.")
        raise typer.Exit(FAILED)
    if fail_over is not None and fails(changes_since(result, earlier), fail_over):
        since = ", and is new or worse since the baseline" if earlier else ""
        tell(f"An estimate is off by {fail_over:g}x or more{since}.")
        raise typer.Exit(FINDING)


def _not_checked(result: Any) -> str:
    if not hasattr(result, "databases"):
        return f"{len(result.not_checked):,} of the tables"
    tables = sum(len(scan.not_checked) for scan in result.databases)
    counts = {"databases": len(result.not_checked), "tables": tables}
    return " and ".join(f"{count:,} of the {kind}" for kind, count in counts.items() if count)


def tell(text: str) -> None:
    from pgsample.output.wording import visible

    typer.echo(f"pgsample: {visible(text)}", err=True)
