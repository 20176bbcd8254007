"""A grid as lines of text in even columns, fitted to a width without breaking a word."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len

from pgsample.output.document import Grid
from pgsample.output.wording import visible

_GAP = "  "
# Narrower than this, a sentence is harder to read in its column than in a list.
_NARROWEST_TEXT = 16

Rows = Sequence[Sequence[str]]


def grid_rows(grid: Grid, width: int | None = None) -> list[list[str]]:
    """The lines of the headers, and then those of each row.

    To fit, headers and text wrap at spaces. If that is too little, the names in front get a line
    of their own, and failing that each row becomes a list of its cells.
    """
    rows = [list(map(visible, cells)) for cells in (grid.headers, *(x.cells for x in grid.lines))]
    names = min([*grid.numeric, max(len(grid.headers) - 1, 0), 2])
    if lines := _in_columns(rows, grid.numeric, names, width):
        return lines
    assert width is not None
    numeric = [index - names for index in grid.numeric]
    rest = [row[names:] for row in rows]
    if names and rest[0] and (lines := _in_columns(rest, numeric, 0, width - len(_GAP))):
        return [
            [*wrapped(_GAP.join(row[:names]).strip(), width), *(_GAP + line for line in own)]
            for row, own in zip(rows, lines, strict=True)
        ]
    return [[], *([*[""] * bool(i), *_listed(rows[0], r, width)] for i, r in enumerate(rows[1:]))]


def _in_columns(
    rows: Rows, numeric: Sequence[int], names: int, width: int | None
) -> list[list[str]] | None:
    """None if they cannot fit. Figures and the first `names` columns never wrap."""
    columns = list(zip(*rows, strict=True))
    widths = [max(map(cell_len, cells)) for cells in columns]
    if width is not None:
        room = width - len(_GAP) * (len(columns) - 1)
        for wraps_text in (False, True):
            least = [
                _narrowest(cells, wraps_text and index >= names and index not in numeric)
                for index, cells in enumerate(columns)
            ]
            while sum(widths) > room and widths != least:
                widths[max(range(len(widths)), key=lambda i: widths[i] - least[i])] -= 1
        if sum(widths) > room:
            return None

    def padded(index: int, cell: str) -> str:
        padding = " " * (widths[index] - cell_len(cell))
        return padding + cell if index in numeric else cell + padding

    return [
        [
            _GAP.join(map(padded, range(len(parts)), parts)).rstrip()
            for parts in zip_longest(*map(wrapped, row, widths), fillvalue="")
        ]
        or [""]
        for row in rows
    ]


def _narrowest(column: Sequence[str], wraps: bool) -> int:
    header, *cells = column
    whole = max(map(cell_len, cells), default=0)
    words = " ".join(column if wraps else [header]).split(" ")
    return max(min(whole, _NARROWEST_TEXT) if wraps else whole, *map(cell_len, words))


def wrapped(text: str, width: int) -> list[str]:
    """Lines that break only at spaces. textwrap counts characters, and some take two cells."""
    first, *words = text.split(" ")
    lines = [first]
    for word in words:
        if cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _listed(headers: Sequence[str], cells: Sequence[str], width: int) -> list[str]:
    indent = max(map(cell_len, headers)) + len(_GAP)
    lines = []
    for header, cell in zip(headers, cells, strict=True):
        parts = wrapped(cell, width - indent)
        if indent + max(map(cell_len, parts)) > width:
            lines += [header, *(_GAP + part for part in wrapped(cell, width - len(_GAP)))]
        else:
            labels = [header + " " * (indent - cell_len(header))]
            lines += map("".join, zip_longest(labels, parts, fillvalue=" " * indent))
    return [line.rstrip() for line in lines]
