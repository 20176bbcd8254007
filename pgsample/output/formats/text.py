"""Documents for a terminal, or for a pipe."""

import io
from typing import Any

from rich.console import Console
from rich.text import Text

from pgsample.output.document import Code, Command, Grid, Heading, Paragraph, Tone
from pgsample.output.formats._grid import grid_rows, wrapped
from pgsample.output.layout import RenderOptions, document_of
from pgsample.output.wording import visible

_STYLES: dict[Tone, str] = {
    "plain": "",
    "good": "green",
    "bad": "red",
    "doubtful": "yellow",
    "faint": "dim",
}
_WIDEST_PROSE = 100


def write(result: Any, options: RenderOptions) -> str:
    """Prose and grids fitted to the width. A figure or a name always stays whole."""
    if result.command == "fix" and not (result.applied or result.tried):
        from pgsample.output.formats import sql

        return sql.write(result, options)
    buffer = io.StringIO()
    console = Console(
        file=buffer,
        width=min(options.width or _WIDEST_PROSE, _WIDEST_PROSE),
        force_terminal=options.colour,
        color_system="standard" if options.colour else None,
        force_jupyter=False,
    )
    for index, block in enumerate(document_of(result, options)):
        if index:
            console.print()
        match block:
            case Heading():
                title = visible(block.text)
                for part in wrapped(title, options.width) if options.width else [title]:
                    console.print(Text(part, "bold"), soft_wrap=True)
            case Paragraph():
                lead = (visible(block.lead) + " ", "bold") if block.lead else ""
                text = Text.assemble(lead, visible(block.text), style=_STYLES[block.tone])
                for line in text.wrap(console, console.width):
                    line.rstrip()
                    console.print(line)
            case Command():
                lead = (block.lead + " ", "bold")
                console.print(Text.assemble(lead, visible(block.text)), soft_wrap=True)
            case Code():
                for code in block.lines:
                    console.print(Text(f"  {visible(code)}".rstrip()), soft_wrap=True)
            case Grid():
                console.print(_grid(block, options.width), soft_wrap=True)
    return buffer.getvalue()


def _grid(grid: Grid, width: int | None) -> Text:
    styles = ["bold", *(_STYLES[line.tone] for line in grid.lines)]
    rows = zip(grid_rows(grid, width), styles, strict=True)
    return Text("\n").join(Text(line, style) for lines, style in rows for line in lines)
