"""Documents for a terminal, or for a pipe."""

import io
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from pgsample.output.document import Code, Command, Grid, Heading, Paragraph, Tone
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
_GAP = "  "


def write(result: Any, options: RenderOptions) -> str:
    """Prose wrapped to the width, and grids uncut: a figure or a name must stay whole."""
    if result.command == "fix" and not (result.applied or result.tried):
        from pgsample.output.formats import sql

        return sql.write(result, options)
    buffer = io.StringIO()
    console = Console(
        file=buffer,
        width=min(options.width, _WIDEST_PROSE),
        force_terminal=options.colour,
        color_system="standard" if options.colour else None,
        force_jupyter=False,
    )
    for index, block in enumerate(document_of(result, options)):
        if index:
            console.print()
        match block:
            case Heading():
                console.print(Text(visible(block.text), "bold"), soft_wrap=True)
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
                console.print(_grid(block), soft_wrap=True)
    return buffer.getvalue()


def _grid(grid: Grid) -> Text:
    rows = [[visible(cell) for cell in line.cells] for line in grid.lines]
    rows.insert(0, [visible(header) for header in grid.headers])
    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]
    styles = ["bold", *(_STYLES[line.tone] for line in grid.lines)]
    lines = []
    for cells, style in zip(rows, styles, strict=True):
        padded = []
        for index, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            padded.append(padding + cell if index in grid.numeric else cell + padding)
        lines.append(Text(_GAP.join(padded).rstrip(), style))
    return Text("\n").join(lines)
