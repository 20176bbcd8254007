"""Renderers: results in, text out."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pgsample.errors import UsageError
from pgsample.output.document import Block, Command, Document, Footer
from pgsample.output.wording import shell_word

if TYPE_CHECKING:
    from pgsample.diagnosis.database.baseline import BaselineChange

FORMATS = ("text", "json", "markdown", "csv", "html", "prometheus", "sql", "alembic")


def view_part(result: Any, name: str) -> Any:
    """A command's result is laid out by `output.views.<command>`.

    That has `view`, and may have `records` for CSV, `figures` for HTML, `as_sql` and `as_copy`.
    """
    return getattr(import_module(f"pgsample.output.views.{result.command}"), name, None)


def render(
    result: Any,
    format: str = "text",
    *,
    colour: bool = False,
    width: int = 100,
    dsn: str | None = None,
    changes: "Sequence[BaselineChange] | None" = None,
    down_revision: str | None = None,
) -> str:
    """What the command of the same name would print. `colour` and `width` apply to text.

    `dsn`, less its password, goes into the commands that are suggested. `changes` come from
    `changes_since`, and `down_revision` is the one that an Alembic migration follows.
    """
    if format in ("sql", "copy") and (own := view_part(result, f"as_{format}")):
        return str(own(result))
    if format not in FORMATS:
        raise UsageError(f"format must be one of {', '.join(FORMATS)}, not {format!r}.")
    is_fix = result.command == "fix"
    if format in ("sql", "alembic") and not is_fix:
        raise UsageError(
            f"The result of {result.command} has no {format} form; choose text or json."
        )
    if format == "json":
        from pgsample.output.formats.json import as_json

        return as_json(result, changes)
    if format == "prometheus":
        from pgsample.output.formats.prometheus import as_prometheus

        return as_prometheus(result)
    if format == "alembic":
        from pgsample.output.formats.alembic import as_migration

        return as_migration(result, down_revision)
    if format == "sql" or (format == "text" and is_fix and not (result.applied or result.tried)):
        from pgsample.output.formats.sql import as_sql

        return as_sql(result, lambda block: _on_database(block, dsn))

    document: Document = view_part(result, "view")(result)
    if changes is not None:
        from pgsample.output.views.baseline import view

        at = next((i for i, block in enumerate(document) if isinstance(block, Footer)), -1)
        document[at:at] = view(changes)
    document = [_on_database(block, dsn) for block in document]
    if format == "markdown":
        from pgsample.output.formats.markdown import as_markdown

        return as_markdown(document)
    if format == "csv":
        from pgsample.output.formats.csv import as_csv
        from pgsample.output.records import records_of

        records = view_part(result, "records")
        return as_csv(*(records(result) if records else records_of(document)))
    if format == "html":
        from pgsample.output.formats.html import as_html

        figures = view_part(result, "figures")
        return as_html(document, figures(result) if figures else [])
    from pgsample.output.formats.text import as_text

    return as_text(document, colour=colour, width=width)


def _on_database(block: Block, dsn: str | None) -> Block:
    if not (dsn and isinstance(block, Command)):
        return block
    from pgsample.postgres.connection.sources import without_secrets

    shown = without_secrets(dsn)
    return replace(block, text=f"{block.text} -d {shell_word(shown)}") if shown else block
