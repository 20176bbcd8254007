"""Documents as one HTML page that has no script and loads nothing."""

from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import jinja2

from pgsample.output.document import Grid, Heading
from pgsample.output.layout import RenderOptions, document_of, view_module
from pgsample.output.views.faults import stakes_blocks
from pgsample.output.wording import visible


def write(result: Any, options: RenderOptions) -> str:
    """The page: what is at stake, the result with its figures, and then the terms."""
    document, view = document_of(result, options), view_module(result)
    figures = view.figures(result) if hasattr(view, "figures") else []
    first_grid = next((block for block in document if isinstance(block, Grid)), None)
    if has_terms := hasattr(view, "stakes"):
        document[1:1] = stakes_blocks(view.stakes(result))

    def shown(value: Any) -> Any:
        return visible(value) if type(value) is str else value

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pgsample.output.formats"),
        autoescape=True,
        finalize=shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    sections = {name: list(own) for name, own in groupby(figures, lambda figure: figure.section)}
    return environment.get_template("page.html").render(
        title=next((block.text for block in document if isinstance(block, Heading)), "pgsample"),
        blocks=[(type(block).__name__, block) for block in document],
        first_grid=first_grid,
        date=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        has_terms=has_terms,
        overview=sections.pop("", []),
        sections=sections,
    )
