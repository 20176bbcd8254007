"""A fix as SQL to review and run, with the reasons in comments."""

import textwrap
from collections.abc import Callable, Iterator

from pgsample.commands.fix import Fix
from pgsample.output.document import Block, Command, Heading, Paragraph
from pgsample.output.views.fix import next_steps, reasons
from pgsample.output.wording import visible

_WIDTH = 97


def comment_lines(blocks: list[Block], mark: str) -> Iterator[str]:
    """A line break in a name is spelled out, so nothing can leave its comment."""
    for index, block in enumerate(blocks):
        if index:
            yield mark
        lines = []
        match block:
            case Heading():
                lines = [visible(block.text)]
            case Paragraph():
                text = visible(f"{block.lead} {block.text}".strip())
                lines = textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
            case Command():
                lines = [visible(f"{block.lead} {block.text}")]
        yield from (f"{mark} {line}" for line in lines)


def as_sql(fix: Fix, on_database: Callable[[Block], Block]) -> str:
    before, after = (
        "".join(f"{line}\n" for line in comment_lines(list(map(on_database, blocks)), "--"))
        for blocks in (reasons(fix), next_steps(fix))
    )
    return "\n".join(filter(None, (before, fix.script, after)))
