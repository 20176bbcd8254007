"""Grids fit a width, and lose or break nothing."""

import random

from rich.cells import cell_len

from pgsample.output.document import Grid, Line
from pgsample.output.formats._grid import grid_rows


def test_any_grid_fits_with_every_word_and_figure_whole():
    rng = random.Random(1)

    def words(most):
        count = rng.randint(1, most)
        return " ".join(rng.choice("a漢") * rng.randint(1, 14) for _ in range(count))

    for _ in range(300):
        columns = range(rng.randint(1, 9))
        numeric = [index for index in columns if rng.random() < 0.5]
        lines = [
            Line([f"{rng.randrange(10**9):,}" if i in numeric else words(6) for i in columns])
            for _ in range(3)
        ]
        rows = grid_rows(Grid([words(2) for _ in columns], lines, numeric), 80)
        assert max(cell_len(text) for row in rows for text in row) <= 80
        for line, row in zip(lines, rows[1:], strict=True):
            assert set(" ".join(line.cells).split()) <= set(" ".join(row).split())


def test_headers_wrap_first_and_then_names_get_their_own_line():
    grid = Grid(("column", "real count", "cause"), [Line(("customer_id", "1,234", "skew"))], (1,))
    assert grid_rows(grid) == [
        ["column       real count  cause"],
        ["customer_id       1,234  skew"],
    ]
    assert grid_rows(grid, 25)[1] == ["customer_id  1,234  skew"]
    assert grid_rows(grid, 20)[1] == ["customer_id", "       1,234  skew"]
