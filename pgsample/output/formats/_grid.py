"""A grid as lines of text in even columns."""

from rich.cells import cell_len

from pgsample.output.document import Grid
from pgsample.output.wording import visible

_GAP = "  "


def grid_lines(grid: Grid) -> list[str]:
    rows = [list(map(visible, cells)) for cells in (grid.headers, *(x.cells for x in grid.lines))]
    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]

    def padded(index: int, cell: str) -> str:
        padding = " " * (widths[index] - cell_len(cell))
        return padding + cell if index in grid.numeric else cell + padding

    return [_GAP.join(map(padded, range(len(cells)), cells)).rstrip() for cells in rows]
