"""What the migration formats share."""

import textwrap
from collections.abc import Iterable

from pgsample.commands.fix import Fix
from pgsample.output.formats.sql import comment_lines
from pgsample.output.views.fix_reasons import reasons


def comments(fix: Fix, mark: str) -> str:
    return "\n".join(comment_lines(reasons(fix), mark))


def indented(lines: Iterable[str], spaces: int) -> str:
    """SQL may be indented too: none of its names or strings spans lines."""
    return textwrap.indent("\n".join(lines), " " * spaces)


def python_string(sql: str) -> str:
    escaped = sql.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return f'"""\n{escaped}\n"""'
